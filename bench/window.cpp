#include <QElapsedTimer>
#include <QTest>
#include <QTimer>
#include <QTreeWidget>

#include <fmt/core.h>

#include "bench/stopwatch.h"
#include "engine/backends/cpu/cpu_backend.h"
#include "engine/model/model_file.h"
#include "engine/runs/run_data.h"
#include "engine/runs/training_run.h"
#include "engine/support/statistics.h"
#include "engine/support/text.h"
#include "engine/train/benchmark.h"
#include "tests/support/models.h"
#include "tests/ui/driver.h"
#include "ui/document/selection_commands.h"

// Prints the figures of docs/window.md. It judges none of them.

using namespace tidemark;
using namespace tidemark::testing;

namespace {

void print_spread(std::string_view what, const std::vector<double>& times) {
    fmt::print("{:<44} median {:6.1f} ms, 99% {:6.1f} ms, most {:6.1f} ms ({} times)\n", what,
               median(times), quantile(times, 0.99), quantile(times, 1), times.size());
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
}

/// Each until the window has drawn the new shapes.
void measure_edits() {
    Driver user;
    user.window().resize(1920, 1080);
    user.document().reset({residual_chain(500)});
    const auto time_edit = [&](const std::function<void()>& edit) {
        user.settle();
        return milliseconds_of([&] {
            edit();
            user.window().repaint();
        });
    };
    std::vector<double> times(20);
    user.document().select({"conv100"});
    std::ranges::generate(times, [&] { return time_edit([&] { user.trigger("Bypass"); }); });
    print_spread("edit one of 500 blocks", times);

    for (const int count : {200, 800, 3200}) {
        const QString copied = QString::fromStdString(format_model(residual_chain(count)));
        std::vector<double> pastes;
        std::vector<double> deletions;
        for (int round = 0; round < 5; ++round) {
            pastes.push_back(time_edit([&] { ui::commands::paste(user.document(), copied, {}); }));
            deletions.push_back(time_edit([&] { ui::commands::remove(user.document()); }));
        }
        print_spread(fmt::format("paste {} among them", count), pastes);
        print_spread("and delete those", deletions);
    }
}

/// The time of steps that are watched as the window watches them, over that of steps that are not.
void measure_profiling(std::string_view name) {
    const CpuBackend cpu;
    Trainer trainer({workload(name)}, nullptr, cpu);
    const Batch batch = random_batch(trainer.plan(), 0);
    std::vector<double> ratios;
    for (int round = 0; round < 101; ++round) {
        // A change of the watch has the next step profiled; the one after it is not.
        const Watch watch{.block = round % 2 == 0 ? "" : "none", .times = true};
        const StepReport profiled = trainer.train(batch, 1, watch);
        const StepReport plain = trainer.train(batch, 1, watch);
        if (!plain.profile) {
            ratios.push_back(profiled.milliseconds / plain.milliseconds);
        }
    }
    fmt::print("a profiled step of {} takes {:.3f} times as long as the next ({} pairs)\n", name,
               median(ratios), ratios.size());
}

/// The gaps between a 1 ms timer's ticks, each of which is a frame or other work of the window's.
void measure_frames(std::string_view name) {
    Model model = workload(name);
    model.graph.nodes.front().properties.erase("shape");
    model.data["path"] = "/usr/share/datasets/fashion-mnist";
    model.training["batch"] = 32;
    Driver user({model});
    user.window().resize(1920, 1080);
    user.settle();
    user.press_button("train");
    QTest::qWait(5'000);
    std::vector<double> gaps;
    QElapsedTimer since_tick;
    QTimer ticks;
    QEventLoop loop;
    QObject::connect(&ticks, &QTimer::timeout, [&] {
        gaps.push_back(static_cast<double>(since_tick.nsecsElapsed()) / 1e6);
        since_tick.start();
    });
    QTimer::singleShot(15'000, &loop, &QEventLoop::quit);
    since_tick.start();
    ticks.start(1);
    loop.exec();
    print_spread(fmt::format("a 1 ms timer's gaps, training {}", name), gaps);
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

/// From the click on the workspace's tab until its table is drawn.
void measure_run_list(std::string_view name) {
    constexpr int count = 1000;
    const Scratch scratch;
    Model model = workload(name);
    model.graph.nodes.front().properties.erase("shape");
    model.data["path"] = std::string(fashion_mnist);
    RunObserver silent;
    run_training({.config = RunConfig{model},
                  .data = std::make_shared<Dataset>(load_for_training(model, {})),
                  .folder = scratch / "first/run",
                  .step_limit = 2},
                 CpuBackend(0), silent);
    model = open_model(scratch / "first/run").model;
    for (int number = 0; number < count; ++number) {
        const std::string folder = fmt::format("runs/{}", number);
        std::filesystem::create_directories(scratch / folder);
        std::filesystem::copy(scratch / "first/run", scratch / folder,
                              std::filesystem::copy_options::recursive |
                                  std::filesystem::copy_options::create_hard_links);
        std::filesystem::remove(RunFolder::model_in(scratch / folder));
        model.training["lr"] = 1e-5 * (number + 1);
        scratch.write(folder + "/model.json", format_model(model));
    }
    std::vector<double> times;
    for (int round = 0; round < 5; ++round) {
        Driver user({.file = scratch / "model.json"});
        times.push_back(milliseconds_of([&] {
            user.window().workspaces().enter(ui::Workspace::runs);
            user.window().repaint();
        }));
        if (user.shown<QTreeWidget>("runs").topLevelItemCount() != count) {
            qFatal("not every run is listed");
        }
    }
    print_spread(fmt::format("list {} runs of {}", format_count(count), name), times);
}

}  // namespace

int main(int argc, char** argv) {
    const QApplication application(argc, argv);
    try {
        fmt::print("platform: {}\n", QApplication::platformName().toStdString());
        measure_run_list("small-cnn");
        measure_run_list("resnet-32");
        measure_large_graph();
        measure_edits();
        measure_profiling("mlp");
        measure_profiling("small-cnn");
        measure_frames("resnet-110");
        measure_long_run();
    } catch (const std::exception& error) {
        qFatal("%s", error.what());
    }
}
