#include <QTest>

#include "engine/model/model_file.h"
#include "tests/ui/driver.h"
#include "ui/theme/text.h"
#include "ui/theme/theme.h"

// Trains a model in the window, and takes a picture of each workspace at two sizes, in both themes.

using namespace tidemark;
using namespace tidemark::testing;

namespace {

void train_for(Driver& user, std::int64_t steps) {
    std::int64_t step = 0;
    const QObject listener;
    const ui::RunController& runs = user.window().runs();
    QObject::connect(&runs, &ui::RunController::stepped, &listener,
                     [&](const std::vector<StepReport>& reports) { step = reports.back().step; });
    user.press_button("train");
    if (!QTest::qWaitFor(
            [&] { return step >= steps || runs.state() == ui::RunController::State::idle; },
            3'600'000)) {
        throw std::runtime_error("the run did not get there");
    }
}

void take_pictures(Driver& user, const QString& folder,
                   const std::vector<ui::Workspace>& workspaces) {
    for (const QSize size : {QSize(1280, 720), QSize(1920, 1080)}) {
        user.window().resize(size);
        for (const ui::Theme* theme : {&ui::Theme::light(), &ui::Theme::dark()}) {
            theme->apply();
            for (const ui::Workspace workspace : workspaces) {
                user.window().workspaces().enter(workspace);
                user.window().workspaces().reset();
                QTest::qWait(workspace == ui::Workspace::results && !theme->is_dark ? 4'000
                                                                                    : 1'000);
                const QString id =
                    user.window().workspaces().all().at(static_cast<std::size_t>(workspace)).id;
                user.window().grab().save(QString("%1/%2-%3-%4.png")
                                              .arg(folder, id, QString::number(size.width()),
                                                   theme->is_dark ? "dark" : "light"));
            }
        }
    }
}

}  // namespace

int main(int argc, char** argv) {
    const QApplication application(argc, argv);
    const QStringList arguments = QApplication::arguments();
    if (arguments.size() != 4) {
        qFatal("usage: bench_screenshots MODEL STEPS FOLDER");
    }
    try {
        using enum ui::Workspace;
        // As an unsaved copy, so that the run goes with the scratch folder.
        OpenedModel opened = open_model(ui::to_path(arguments[1]));
        opened.model = config_of(opened).model;
        opened.file.clear();
        Driver user(opened);
        user.settle();
        train_for(user, arguments[2].toLongLong());
        take_pictures(user, arguments[3], {train});
        user.press_button("stop");
        user.wait_until_idle();
        take_pictures(user, arguments[3], {data, build, runs, results});
    } catch (const std::exception& error) {
        qFatal("%s", error.what());
    }
}
