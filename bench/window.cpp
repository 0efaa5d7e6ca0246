#include <QElapsedTimer>
#include <QTest>
#include <QTimer>

#include <fmt/core.h>

#include "bench/stopwatch.h"
#include "engine/model/model_file.h"
#include "engine/support/text.h"
#include "tests/support/models.h"
#include "tests/ui/driver.h"

// Prints the figures of docs/window.md. It judges none of them.

using namespace tidemark;
using namespace tidemark::testing;

namespace {

void print_spread(std::string_view what, std::vector<double> times) {
    std::ranges::sort(times);
    fmt::print("{:<44} median {:6.1f} ms, 99% {:6.1f} ms, most {:6.1f} ms ({} times)\n", what,
               times[times.size() / 2], times[times.size() * 99 / 100], times.back(), times.size());
}

void measure_large_graph() {
    Driver user;
    user.window().resize(1920, 1080);
    user.document().reset({residual_chain(1000)});
    user.settle();
    std::vector<double> times;

    ui::Canvas& canvas = user.canvas();
    for (const double zoom : {canvas.zoom(), 0.21, 0.35, 0.56, 1.0}) {
        canvas.zoom_by(zoom / canvas.zoom());
        times.clear();
        for (int frame = 0; frame < 200; ++frame) {
            times.push_back(milliseconds_of([&] {
                canvas.pan_by(QPoint(3, 2) * (frame < 100 ? 1 : -1));
                canvas.repaint();
            }));
        }
        print_spread(fmt::format("pan a frame at {:.0f}%", 100 * zoom), times);
    }

    times.clear();
    user.document().select({"conv100"});
    for (int edit = 0; edit < 20; ++edit) {
        times.push_back(milliseconds_of([&] {
            user.trigger("Bypass");
            user.window().repaint();
        }));
        user.settle();
    }
    print_spread("edit a block", times);
}

/// A network so small that a million real steps take a minute or two.
void measure_long_run() {
    const Scratch scratch;
    scratch.write("data.npz", stripes_npz(20'000));
    Driver user(open_model(scratch.write(
        "m.json", model_text("{'id': 'x', 'type': 'input'}, {'id': 'flat', 'type': 'flatten'}, "
                             "{'id': 'logits', 'type': 'dense', 'features': 'auto'}, {'id': 'out', "
                             "'type': 'output', 'loss': 'cross_entropy'}",
                             "'data': {'path': 'data.npz', 'validation': 0}, 'training': {'batch': "
                             "1, 'epochs': 60}"))));
    user.window().resize(1920, 1080);
    user.settle();
    std::int64_t step = 0;
    std::array<std::vector<double>, 2> gaps;
    QElapsedTimer since_tick;
    QTimer ticks;
    QEventLoop loop;
    QObject::connect(&ticks, &QTimer::timeout, [&] {
        gaps.at(step >= 1'000'000 ? 1 : 0)
            .push_back(static_cast<double>(since_tick.nsecsElapsed()) / 1e6);
        since_tick.start();
    });
    const ui::RunController& runs = user.window().runs();
    QObject::connect(&runs, &ui::RunController::stepped, &loop,
                     [&](const std::vector<StepReport>& reports) { step = reports.back().step; });
    QObject::connect(&runs, &ui::RunController::finished, &loop, &QEventLoop::quit);
    QObject::connect(&runs, &ui::RunController::failed, &loop, [] { qFatal("the run failed"); });
    since_tick.start();
    ticks.start(1);
    user.press_button("train");
    loop.exec();
    print_spread("a 1 ms timer's gaps, up to a million steps", gaps[0]);
    print_spread("and from there to " + format_count(step), gaps[1]);
}

}  // namespace

int main(int argc, char** argv) {
    const QApplication application(argc, argv);
    try {
        fmt::print("platform: {}\n", QApplication::platformName().toStdString());
        measure_large_graph();
        measure_long_run();
    } catch (const std::exception& error) {
        qFatal("%s", error.what());
    }
}
