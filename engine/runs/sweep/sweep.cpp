#include "engine/runs/sweep/sweep.h"

#include <algorithm>
#include <cmath>

#include "engine/infer/reporter.h"
#include "engine/model/model_file.h"
#include "engine/runs/metrics_file.h"
#include "engine/runs/run_data.h"
#include "engine/runs/run_record.h"
#include "engine/runs/training_run.h"
#include "engine/runtime/weights.h"
#include "engine/support/text.h"

namespace tidemark {
namespace fs = std::filesystem;
namespace {

using Status = Trial::Status;

SweepRequest with_folds(SweepRequest request) {
    if (const std::optional<std::int64_t> folds = request.space.folds) {
        request.base.model.data["folds"] = *folds;
        request.settings.push_back(fmt::format("data.folds={}", *folds));
    }
    return request;
}

void fail(Trial& trial, std::string reason) {
    trial.status = Status::failed;
    trial.reason = std::move(reason);
}

/// From the run's log, as it may have gone on since. One that ended earlier has its last.
std::optional<Metrics> validation_at(const Trial& trial, std::int64_t step) {
    MetricsReader reader(RunFolder::metrics_in(trial.folder));
    for (auto rows = reader.read(1000).reports; !rows.empty(); rows = reader.read(1000).reports) {
        if (const auto row = std::ranges::find(rows, step, &StepReport::step);
            row != rows.end() && row->validation) {
            return row->validation;
        }
    }
    return trial.metrics;
}

}  // namespace

Sweep::Sweep(SweepRequest request)
    : request_(with_folds(std::move(request))),
      data_(request_.base.model, request_.base.file.parent_path(),
            weights_on_record(request_.base)) {
    for (const Variant& variant : list_variants(request_.space, request_.base.model)) {
        within(variant.name(), [&] { data_.model_of(variant); });
        trials_.push_back({variant, request_.folder / variant.name()});
    }
    if (const auto wanted = request_.space.trials;
        wanted && std::ssize(group_folds(trials_)) < *wanted) {
        notices_.push_back(
            fmt::format("The search has only {}.",
                        counted(std::ssize(group_folds(trials_)), "different variant")));
    }
    const Variant first = trials_.front().variant.without_fold();
    for (const Variant::Value& value : first.values) {
        if (SharedSplit::decides_split(value.key)) {
            notices_.push_back(fmt::format("Each value of {} has a split of its own.", value.key));
        }
    }
    if (const std::optional<std::int64_t> only = request_.only) {
        if (*only > std::ssize(trials_) || request_.halving) {
            reject("run {} cannot be taken alone: the sweep {}", *only,
                   request_.halving ? "compares its runs to halve them"
                                    : "has " + counted(std::ssize(trials_), "run"));
        }
        trials_ = {trials_[*only - 1]};
    }
    check_folder();
}

// Memory settings change no result, so a later call may have others.
std::string Sweep::identity() const {
    const auto from_folder = [this](const fs::path& path) {
        return path.empty() || is_synthetic(path.native())
                   ? path.string()
                   : fs::proximate(path, fs::absolute(request_.folder)).string();
    };
    Model model = request_.base.model;
    model.memory.clear();
    if (model.data.contains("path")) {
        model.data["path"] = from_folder(data_path(model));
    }
    if (model.data.contains("tokenizer")) {
        model.data["tokenizer"] = from_folder(tokenizer_path(model));
    }
    model.weights = {from_folder(request_.base.weights), request_.base.renames};
    return format_model(model);
}

void Sweep::check_folder() const {
    const fs::path& folder = request_.folder;
    const fs::path file = sweep_file_in(folder);
    std::error_code ignored;
    if (fs::exists(file, ignored)) {
        if (within(file.string(), [&] { return parse_model(read_model_text(file)); }) !=
            parse_model(identity())) {
            reject(
                "{}: holds a sweep of another model, or with other settings or weights; choose a "
                "new folder",
                folder.string());
        }
        return;
    }
    const auto is_draft = [](const fs::path& entry) { return entry.extension() == ".part"; };
    if (fs::exists(folder, ignored) &&
        !(fs::is_directory(folder) && std::all_of(fs::directory_iterator(folder), {}, is_draft))) {
        reject("{}: already exists, and holds no sweep; choose a new folder", folder.string());
    }
}

void Sweep::plan(const Backend& backend, const Monitor& monitor) {
    for (Trial& trial : trials_) {
        monitor.report(&trial - trials_.data(), std::ssize(trials_));
        try {
            if (RunFolder::holds_run(trial.folder)) {
                read_progress(trial, 0);
            } else {
                plan_trial(trial, backend, {monitor.stop});
            }
        } catch (const InputError& error) {
            fail(trial, error.what());
        }
    }
    monitor.report(std::ssize(trials_), std::ssize(trials_));
    if (request_.halving && count_rungs() == 0) {
        notices_.emplace_back("There are too few variants to halve, so all train to the end.");
    }
}

void Sweep::plan_trial(Trial& trial, const Backend& backend, const Monitor& monitor) {
    RunConfig config = config_of(request_.base);
    config.model = data_.model_of(trial.variant);
    if (data_path(config.model).empty()) {
        reject("the model names no data");
    }
    const std::shared_ptr<const Dataset> data = data_.data_of(trial.variant, monitor);
    if (data_notes_.empty()) {
        data_notes_ = data->notes();
        for (const std::string& line : data->unreadable().lines()) {
            data_notes_.push_back("  " + line);
        }
    }
    const MemoryLimit limit = limit_of(config, &data->spec(), backend);
    const Plan plan = compile(config.model, &data->spec(), backend, limit, monitor.stop);
    const TrainingSettings settings(config.model);
    trial.peak_bytes = plan.peak_bytes;
    trial.steps_per_epoch = count_steps_per_epoch(plan, data->spec().training_samples);
    trial.last_step =
        std::min(trial.steps_per_epoch * settings.epochs, request_.step_limit.value_or(INT64_MAX));
    limit.check(plan);
    check_budget(config.model, plan);
    if (const Bytes available = backend.available_bytes(); plan.peak_bytes > available) {
        reject("training needs {}, but only {} of memory is available",
               format_bytes(plan.peak_bytes), format_bytes(available));
    }
    if (!config.weights.empty() && !config.keeps_what_fits) {
        check_weights(open_weights(config), plan.persistent_tensors);
    }
    if (!settings.monitor.empty()) {
        check_has_metric(plan.steps.front(), settings.monitor);
    }
    if (request_.halving && data->spec().validation_samples == 0) {
        reject("halving needs a validation split");
    }
}

bool Sweep::read_progress(Trial& trial, std::int64_t step) const {
    const RunRecord record = read_run_record(trial.folder);
    const RunState& state = record.state;
    trial.peak_bytes = state.planned_peak_bytes;
    trial.step_milliseconds = state.median_milliseconds;
    trial.steps = state.last.step;
    trial.steps_per_epoch = state.scheduled_steps / TrainingSettings(record.model).epochs;
    trial.last_step = std::min(state.scheduled_steps, request_.step_limit.value_or(INT64_MAX));
    trial.metrics = state.standing_metrics();
    if (!record.failure.empty()) {
        fail(trial, record.failure);
        return false;
    }
    const bool lacks_score =
        trial.steps > 0 && state.validation_samples > 0 && !state.last.validation;
    const auto has_work_before = [&](std::int64_t end) {
        return !state.ran_out_of_patience &&
               (trial.steps < end || (trial.steps == end && lacks_score));
    };
    trial.status = has_work_before(trial.last_step) ? Status::stopped : Status::finished;
    return has_work_before(step);
}

bool Sweep::train(const Backend& backend, RunObserver& observer, const TrialHook& hook) {
    fs::create_directories(request_.folder);
    if (!fs::exists(sweep_file_in(request_.folder))) {
        write_file_atomically(sweep_file_in(request_.folder), identity());
    }
    for (std::int64_t rungs_left = count_rungs(); rungs_left >= 0 && !is_stopped_; --rungs_left) {
        for (Trial& trial : trials_) {
            if (trial.reason.empty() && !is_stopped_) {
                advance(trial, step_of_rung(trial, rungs_left), backend, observer, hook);
            }
        }
        if (rungs_left > 0 && !is_stopped_) {
            drop_laggards(rungs_left);
        }
    }
    return !is_stopped_;
}

void Sweep::advance(Trial& trial, std::int64_t step, const Backend& backend, RunObserver& observer,
                    const TrialHook& hook) {
    const auto tell = [&](bool is_over) {
        if (hook) {
            hook(trial, is_over);
        }
    };
    const Monitor monitor{.progress = [&](std::int64_t, std::int64_t) {
        if (!observer.proceed()) {
            throw Stopped();
        }
    }};
    try {
        const bool resumes = RunFolder::holds_run(trial.folder);
        if (resumes && !read_progress(trial, step)) {
            return;
        }
        monitor.report(0, 1);
        tell(false);
        const Model model = data_.model_of(trial.variant);
        TrainingJob job{.config = config_of(request_.base),
                        .source = request_.base.text,
                        .settings = request_.settings};
        if (resumes) {
            data_.release();
            job = job_to_resume(trial.folder, monitor, &model);
        } else {
            job.config.model = model;
            std::ranges::transform(trial.variant.values, std::back_inserter(job.settings),
                                   &Variant::Value::assignment);
            job.data = data_.data_of(trial.variant, monitor);
            job.folder = trial.folder;
        }
        job.step_limit = step;
        job.scores_test = false;
        is_stopped_ = run_training(job, backend, observer).stopped;
        read_progress(trial, step);
    } catch (const Stopped&) {
        is_stopped_ = true;
    } catch (const std::exception& error) {
        fail(trial, error.what());
    }
    tell(true);
}

std::int64_t Sweep::count_rungs() const {
    std::int64_t rungs = 0;
    for (std::int64_t variants = std::ssize(group_folds(trials_));
         request_.halving && variants >= *request_.halving; variants /= *request_.halving) {
        ++rungs;
    }
    return rungs;
}

// In whole epochs, once it is that far.
std::int64_t Sweep::step_of_rung(const Trial& trial, std::int64_t rungs_left) const {
    if (rungs_left == 0) {
        return trial.last_step;
    }
    const double steps =
        static_cast<double>(trial.last_step) / std::pow(request_.halving.value_or(1), rungs_left);
    const std::int64_t unit = steps >= static_cast<double>(trial.steps_per_epoch)
                                  ? std::max<std::int64_t>(trial.steps_per_epoch, 1)
                                  : 1;
    return std::min(
        std::max<std::int64_t>(std::llround(steps / static_cast<double>(unit)), 1) * unit,
        trial.last_step);
}

// A run that diverges later must count here as it did at first, or a second call would keep others.
void Sweep::drop_laggards(std::int64_t rungs_left) {
    const std::vector<Folds> groups = group_folds(trials_);
    std::vector<std::pair<std::pair<double, double>, const Folds*>> ranked;
    for (const Folds& folds : groups) {
        std::vector<Metrics> scores;
        for (const Trial* trial : folds) {
            const std::int64_t step = step_of_rung(*trial, rungs_left);
            const bool is_in =
                trial->status == Status::failed ? trial->steps >= step : trial->reason.empty();
            if (const std::optional<Metrics> score =
                    is_in ? validation_at(*trial, step) : std::nullopt) {
                scores.push_back(*score);
            }
        }
        if (scores.size() == folds.size()) {
            ranked.emplace_back(mean_rank(scores, monitor()), &folds);
        }
    }
    std::ranges::stable_sort(ranked, std::greater{}, [](const auto& entry) { return entry.first; });
    const auto kept = static_cast<std::size_t>(
        std::ceil(static_cast<double>(groups.size()) /
                  std::pow(request_.halving.value_or(1), count_rungs() - rungs_left + 1)));
    for (std::size_t place = kept; place < ranked.size(); ++place) {
        for (const Trial* laggard : *ranked[place].second) {
            Trial& trial = trials_[laggard - trials_.data()];
            if (trial.status == Status::stopped) {
                trial.reason = fmt::format("it lagged at step {}",
                                           format_count(step_of_rung(trial, rungs_left)));
            }
        }
    }
}

}  // namespace tidemark
