#include "ui/runs/run_controller.h"

#include <QDateTime>
#include <QRegularExpression>
#include <QStandardPaths>

#include "engine/model/model_file.h"
#include "ui/document/analyzer.h"
#include "ui/theme/text.h"

namespace tidemark::ui {
namespace {

constexpr std::chrono::milliseconds drain_interval{33};

/// In runs/ beside the model's file, or among the application's data while it has none.
std::filesystem::path new_run_folder(const Document& document) {
    const std::filesystem::path home =
        document.file().empty()
            ? to_path(QStandardPaths::writableLocation(QStandardPaths::GenericDataLocation)) /
                  "tidemark"
            : document.file().parent_path();
    const QString name =
        document.title().remove(".json").replace(QRegularExpression("[^\\w-]+"), "-").left(80) +
        QDateTime::currentDateTime().toString("-yyyyMMdd-HHmmss");
    std::filesystem::path folder = home / "runs" / to_path(name);
    std::error_code ignored;
    for (int number = 2; std::filesystem::exists(folder, ignored); ++number) {
        folder.replace_filename(to_path(name + "-" + QString::number(number)));
    }
    return folder;
}

}  // namespace

RunController::RunController(const Document& document, const Analyzer& analyzer)
    : document_(document), analyzer_(analyzer) {
    connect(&timer_, &QTimer::timeout, this, &RunController::drain);
    connect(&analyzer_, &Analyzer::updated, this, [this] {
        if (state_ == State::awaiting_data && !analyzer_.is_loading()) {
            set_state(State::idle);
            train();
        }
    });
}

void RunController::train() {
    if (state_ != State::idle) {
        set_paused(false);
    } else if (analyzer_.is_loading()) {
        set_state(State::awaiting_data);
    } else if (!analyzer_.data()) {
        Q_EMIT blocked_by_missing_data();
    } else if (has_errors(analyzer_.problems())) {
        Q_EMIT blocked_by_problems();
    } else {
        start();
    }
}

void RunController::set_paused(bool paused) {
    if (state_ == State::running || state_ == State::paused) {
        engine_->set_paused(paused);
        set_state(paused ? State::paused : State::running);
    }
}

void RunController::stop() {
    if (engine_) {
        engine_->stop();
    }
    set_state(engine_ ? State::stopping : State::idle);
}

void RunController::start() {
    TrainingJob job{.recipe = {document_.anchored_model(), document_.title().toStdString(),
                               document_.weights()},
                    .source = format_model(document_.model()),
                    .data = analyzer_.data(),
                    .folder = new_run_folder(document_)};
    engine_ = std::make_unique<EngineThread>(std::move(job), analyzer_.device());
    timer_.start(drain_interval);
    set_state(State::running);
}

void RunController::drain() {
    std::vector<StepReport> reports;
    const auto flush = [&] {
        if (!reports.empty()) {
            Q_EMIT stepped(std::exchange(reports, {}));
        }
    };
    const auto end = [&] {
        flush();
        timer_.stop();
        engine_.reset();
        set_state(State::idle);
    };
    for (const RunEvent& event : engine_->take_events()) {
        if (const auto* report = std::get_if<StepReport>(&event)) {
            reports.push_back(*report);
        } else if (const auto* start = std::get_if<RunStart>(&event)) {
            Q_EMIT started(*start);
        } else if (const auto* notice = std::get_if<RunNotice>(&event)) {
            Q_EMIT noticed(qt(notice->text));
        } else if (const auto* summary = std::get_if<RunSummary>(&event)) {
            end();
            Q_EMIT finished(*summary);
        } else {
            end();
            Q_EMIT failed(qt(std::get<RunFailure>(event).message));
        }
    }
    flush();
}

void RunController::set_state(State state) {
    if (std::exchange(state_, state) != state) {
        Q_EMIT state_changed();
    }
}

}  // namespace tidemark::ui
