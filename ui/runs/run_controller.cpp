#include "ui/runs/run_controller.h"

#include "engine/model/memory_settings.h"
#include "engine/model/model_file.h"
#include "engine/runs/run_data.h"
#include "engine/runs/run_info.h"
#include "engine/support/statistics.h"
#include "engine/support/text.h"
#include "ui/document/analyzer.h"
#include "ui/document/folders.h"
#include "ui/theme/text.h"

namespace tidemark::ui {
namespace {

constexpr std::chrono::milliseconds drain_interval{33};

}  // namespace

RunController::RunController(Document& document, Analyzer& analyzer)
    : document_(document), analyzer_(analyzer) {
    connect(&timer_, &QTimer::timeout, this, &RunController::drain);
    connect(&document_, &Document::selection_changed, this, &RunController::send_watch);
    connect(&analyzer_, &Analyzer::device_changed, this, [this] {
        if (!engine_) {
            pool_->clear_cache();  // the other device has no use for it
        }
    });
    connect(&preparing_, &Job::failed, this, [this](const QString& reason) {
        set_state(State::idle);
        note_failure({reason.toStdString()});
    });
    // Other weights, or another model, are not this run's to replace when it ends.
    connect(&document_, &Document::weights_changed, this, [this] { folder_.clear(); });
    connect(&document_, &Document::renamed, this,
            [this](const Renames& renames) { renames_ = chained(std::move(renames_), renames); });
    connect(&document_, &Document::changed, this, &RunController::bring_runs_along);
    connect(&document_, &Document::changed, this, &RunController::follow_edit);
    connect(&document_, &Document::replaced, this, [this] {
        stray_runs_.clear();
        if (state_ == State::awaiting_data && !preparing_.is_running()) {
            set_state(State::idle);
        }
    });
    connect(&analyzer_, &Analyzer::updated, this, [this] {
        if (state_ == State::awaiting_data && !analyzer_.is_loading() && !preparing_.is_running()) {
            set_state(State::idle);
            start_when_ready();
        }
    });
}

void RunController::train() {
    if (state_ != State::idle) {
        set_paused(false);
        return;
    }
    goes_further_ = false;
    start_when_ready();
}

void RunController::train_further() {
    if (state_ == State::idle) {
        goes_further_ = true;
        start_when_ready();
    }
}

bool RunController::check_trainable() {
    if (state_ == State::idle) {
        analyzer_.set_run_findings({});  // the last run's failure does not bar this one
    }
    if (!analyzer_.data()) {
        Q_EMIT blocked_by_missing_data();
    } else if (has_errors(analyzer_.problems())) {
        Q_EMIT blocked_by_problems();
    } else {
        return true;
    }
    return false;
}

void RunController::start_when_ready() {
    if (analyzer_.is_loading()) {
        set_state(State::awaiting_data);
    } else if (check_trainable()) {
        start();
    }
}

void RunController::resume(const std::filesystem::path& run) {
    if (state_ != State::idle) {
        return;
    }
    folder_ = run == document_.run() ? run : std::filesystem::path();
    renames_ = document_.latest().renames;
    findings_ = {};
    const auto prepare = [run](const Monitor& monitor) { return job_to_resume(run, monitor); };
    preparing_.start(tr("Reading the run's data"), prepare,
                     [this](const TrainingJob& job) { launch(job); });
    set_state(State::awaiting_data);
}

void RunController::set_paused(bool paused) {
    if (state_ == State::running || state_ == State::paused) {
        engine_->set_paused(paused);
        set_state(paused ? State::paused : State::running);
    }
}

void RunController::stop() {
    preparing_.drop();
    if (engine_) {
        engine_->stop();
    }
    set_state(engine_ ? State::stopping : State::idle);
}

void RunController::clear_cache() {
    if (engine_) {
        engine_->clear_cache();
        Q_EMIT noticed(tr("The cache is released, and the run builds it anew."));
        return;
    }
    const Bytes held = pool_->cached_bytes();
    pool_->clear_cache();
    Q_EMIT noticed(held == 0 ? tr("The cache is empty.")
                             : tr("Released %1.").arg(qt(format_bytes(held))));
}

void RunController::set_watching_gradients(bool watching) {
    watches_gradients_ = watching;
    send_watch();
}

void RunController::send_watch() {
    if (engine_) {
        engine_->set_watch(
            {folder_.empty() ? "" : document_.selected_path(), watches_gradients_, true});
    }
}

double RunController::step_milliseconds() const {
    return median(recent_milliseconds_);
}

bool RunController::matches_document() const {
    return !folder_.empty() && task_.model == requested_ &&
           with_memory_settings(document_at_launch_, document_.model()) == document_.model();
}

void RunController::follow_edit() {
    if (state_ != State::running && state_ != State::paused) {
        return;
    }
    Model wanted = with_memory_settings(requested_, document_.model());
    if (!trains_open_model() || wanted == requested_) {
        Q_EMIT noticed(tr("This run goes on unchanged. Edits apply to the next run."));
        return;
    }
    requested_ = std::move(wanted);
    engine_->set_memory_settings(requested_);
    Q_EMIT noticed(tr("The run changes its plan before its next step."));
}

void RunController::note_plan(const PlanChange& change, const Model& model) {
    task_.model = with_memory_settings(std::move(task_.model), model);
    recent_milliseconds_.clear();
    Q_EMIT replanned(change);
    Q_EMIT noticed(tr("From step %1: %2. The peak is %3.")
                       .arg(qt(format_count(change.step)), qt(change.description),
                            qt(format_bytes(change.planned_peak_bytes))));
}

void RunController::start() {
    folder_ = new_run_folder(document_, document_.stem());
    if (document_.file().empty()) {
        stray_runs_.push_back(folder_);
    }
    renames_.clear();
    findings_ = {};

    const WeightSource weights = goes_further_ ? document_.latest() : document_.start();
    Model source = document_.model();
    source.weights = goes_further_ ? weights : source.weights;
    TrainingJob job{.config = RunConfig{.model = document_.anchored_model(),
                                        .origin = document_.title().toStdString(),
                                        .weights = weights.file,
                                        .keeps_what_fits = true,
                                        .renames = weights.renames},
                    .source = format_model(source),
                    .data = analyzer_.data(),
                    .folder = folder_};
    if (weights.file.empty()) {
        launch(std::move(job));
        return;
    }
    // The weights know how their samples were prepared, and which of them they were trained on.
    const auto prepare = [first = std::move(job)](const Monitor& monitor) {
        TrainingJob whole = first;
        RunConfig& config = whole.config;
        config.weights = weights_at(config.weights);
        config.model = with_description(std::move(config.model), config.weights);
        whole.data =
            std::make_shared<Dataset>(load_for_training(config.model, config.weights, monitor));
        return whole;
    };
    preparing_.start(tr("Reading the data"), prepare,
                     [this](const TrainingJob& whole) { launch(whole); });
    set_state(State::awaiting_data);
}

void RunController::launch(TrainingJob job) {
    job.config.pool = pool_;
    // Data that was read anew for this run is not in the forecast's figure.
    ProcessMemory process = measure_process();
    process.resident =
        std::max(process.resident + window_allowance, analyzer_.task().process.resident);
    process.available -= process.resident - resident_memory();
    job.config.process = process;
    task_ = {job.config.model, std::make_shared<DataSpec>(job.data->spec()), analyzer_.device(),
             process};
    requested_ = with_memory_settings(task_.model, document_.model());
    engine_ = std::make_unique<EngineThread>(std::move(job), analyzer_.device());
    document_at_launch_ = document_.model();
    recent_milliseconds_.clear();
    if (trains_open_model() && requested_ != task_.model) {
        engine_->set_memory_settings(requested_);  // a resumed run has its own until now
    }
    send_watch();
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
            note_findings(*report);
        } else if (const auto* start = std::get_if<RunStart>(&event)) {
            Q_EMIT started(*start);
        } else if (const auto* replan = std::get_if<RunReplanned>(&event)) {
            flush();
            note_plan(replan->change, replan->model);
        } else if (const auto* notice = std::get_if<RunNotice>(&event)) {
            Q_EMIT noticed(qt(notice->text));
        } else if (const auto* summary = std::get_if<RunSummary>(&event)) {
            end();
            keep_results(*summary);
            Q_EMIT finished(*summary);
            bring_runs_along();
        } else {
            end();
            note_failure(std::get<RunFailure>(event));
        }
    }
    flush();
}

void RunController::note_findings(const StepReport& report) {
    findings_.reconstruction_errors = report.reconstruction_errors;
    const bool was_watched = !report.block_milliseconds.empty();
    if (was_watched) {
        findings_.block_milliseconds = report.block_milliseconds;
        findings_.gradient_squares = report.gradient_squares;
    }
    if (report.profile && report.profile->is_full) {
        relative_time_ = report.profile->relative_time;
        recent_milliseconds_.push_front(report.milliseconds);
        recent_milliseconds_.resize(std::min<std::size_t>(recent_milliseconds_.size(), 15));
        Q_EMIT profiled(*report.profile);
    }
    if (report.view) {
        Q_EMIT viewed(report.view);
    }
    for (const Diagnostic& warning : report.warnings) {
        findings_.problems.push_back(warning);
        Q_EMIT noticed(
            tr("Block '%1' stores its inputs from now on: see Problems.").arg(qt(warning.block)));
    }
    // Every card follows these, which is slow in a large model.
    if (!folder_.empty() && ((was_watched && (next_findings_.hasExpired() || report.step <= 2)) ||
                             !report.warnings.empty())) {
        next_findings_.setRemainingTime(std::chrono::seconds(1));
        analyzer_.set_run_findings(findings_);
    }
}

void RunController::note_failure(const RunFailure& failure) {
    Diagnostic problem{Severity::error, "", failure.message};
    if (folder_.empty()) {
        findings_ = {};  // they are of another model
    } else if (!failure.block.empty()) {
        problem.block = failure.block;
        problem.message = qt(failure.message)
                              .remove(qt(to_string(Diagnostic{Severity::error, failure.block, ""})))
                              .toStdString();
    }
    findings_.problems.push_back(problem);
    analyzer_.set_run_findings(findings_);
    Q_EMIT failed();
}

void RunController::keep_results(const RunSummary& summary) {
    if (!folder_.empty() && summary.last.step > 0) {
        // A block that has stopped rebuilding shows the error that made it stop.
        findings_.reconstruction_errors.insert(summary.reconstruction_errors.begin(),
                                               summary.reconstruction_errors.end());
        analyzer_.set_run_findings(findings_);
        document_.set_latest({summary.ran_out_of_patience ? RunFolder::best_in(folder_)
                                                          : RunFolder::weights_in(folder_),
                              renames_});
    }
}

void RunController::bring_runs_along() {
    if (document_.file().empty() || state_ != State::idle || stray_runs_.empty()) {
        return;
    }
    WeightSource latest = document_.latest();
    std::filesystem::path start = document_.start().file;
    for (const std::filesystem::path& run : std::exchange(stray_runs_, {})) {
        const std::filesystem::path place = runs_folder(document_) / run.filename();
        try {
            if (RunFolder::holds_run(run) && !is_locked(RunFolder::metrics_in(run)) &&
                !std::filesystem::exists(place)) {
                move_run(run, place);
                for (std::filesystem::path* file : {&latest.file, &start}) {
                    if (*file == run || file->parent_path() == run) {
                        *file = *file == run ? place : place / file->filename();
                    }
                }
            }
        } catch (const std::exception& error) {
            Q_EMIT noticed(tr("The run stays in %1: %2").arg(path_text(run), error.what()));
        }
    }
    document_.set_latest(latest);
    if (start != document_.start().file) {
        document_.start_from(start);
    }
}

void RunController::set_state(State state) {
    analyzer_.set_measures_process(engine_ == nullptr);
    if (std::exchange(state_, state) != state) {
        Q_EMIT state_changed();
    }
}

}  // namespace tidemark::ui
