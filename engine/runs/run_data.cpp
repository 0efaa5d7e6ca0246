#include "engine/runs/run_data.h"

#include <cmath>
#include <ranges>

#include "engine/runs/provenance.h"
#include "engine/runs/run_folder.h"
#include "engine/runs/run_state.h"
#include "engine/support/text.h"

namespace tidemark {

namespace {

using Purpose = DataUse::Purpose;

/// Trained under format version 1, which kept no ledger.
bool is_of_version_1(const std::filesystem::path& run) {
    std::error_code ignored;
    return !run.empty() && std::filesystem::exists(RunFolder::best_in(run), ignored) &&
           !std::filesystem::exists(RunFolder::info_in(run), ignored);
}

/// The means of a training split tell whether it is the one that a normalisation was measured on.
bool has_other_means(const Dataset& data) {
    const Normalization& recorded = data.spec().description.normalization;
    SampleMoments moments;
    for (std::int64_t index = 0; index < data.size(Split::training); ++index) {
        moments.include(data.sample(Split::training, index));
    }
    return !std::ranges::equal(moments.input, std::views::iota(0U, recorded.mean.size()),
                               [&](const Moments& now, std::size_t channel) {
                                   const double mean = recorded.mean[channel];
                                   return std::abs(now.mean - mean) <=
                                          1e-4 * recorded.deviation[channel] +
                                              1e-6 * std::abs(mean);
                               });
}

/// Whether the data, split by row, fits what a run of format version 1 recorded of it.
bool fits_version_1(const Dataset& data, const std::filesystem::path& run) {
    std::error_code ignored;
    const bool has_other_count =
        std::filesystem::exists(RunFolder::checkpoint_in(run), ignored) &&
        read_run_state(WeightFile(RunFolder::checkpoint_in(run))).training_samples !=
            data.spec().training_samples;
    const bool has_measured = !data.spec().description.normalization.mean.empty() &&
                              data.is_in_memory() &&
                              !open_model(RunFolder::source_in(run)).model.frozen;
    return !has_other_count && !(has_measured && has_other_means(data));
}

/// Splits such a run's data as it did. It may have trained on a table's totals, but for the last
/// row.
Dataset load_as_version_1(const Model& model, const std::filesystem::path& run,
                          const Monitor& monitor) {
    DataSettings settings(model);
    for (const std::optional<std::int64_t> footer : {settings.table.footer, {0}, {1}}) {
        settings.table.footer = footer;
        Dataset data = load_dataset(settings, monitor, {.is_by_row = true});
        if (fits_version_1(data, run)) {
            return data;
        }
        if (data.spec().description.columns.empty()) {
            break;
        }
    }
    reject(
        "{}: its data has changed: {} has other samples now, or another order, and the run knows "
        "those that it held out only by their place",
        run.string(), settings.path.string());
}

/// Empty if nothing has changed that a resumed run would notice.
std::string describe_change(const SampleLedger& then, const SampleLedger& now) {
    if (now.training.samples != then.training.samples ||
        now.validation.samples != then.validation.samples) {
        return fmt::format(
            "it had {} for training and {} for validation, and now has {} and {}",
            counted(then.training.samples, "sample"), format_count(then.validation.samples),
            format_count(now.training.samples), format_count(now.validation.samples));
    }
    if (now.training.inputs != then.training.inputs ||
        now.validation.inputs != then.validation.inputs) {
        return "some samples have other inputs";
    }
    if (now.training.targets != then.training.targets ||
        now.validation.targets != then.validation.targets) {
        return "some samples have other labels or targets";
    }
    return now.training.order == then.training.order
               ? ""
               : "its samples are in another order, which this run follows";
}

}  // namespace

SampleLedger ledger_of(const std::filesystem::path& weights, const Monitor& monitor) {
    if (weights.empty()) {
        return {};
    }
    const std::filesystem::path run = run_of(weights);
    Provenance provenance = read_provenance(weights);
    if (provenance.ledger.empty() && is_of_version_1(run)) {
        if (const Model model = config_of(open_model(run)).model; DataSettings(model).exists()) {
            return load_as_version_1(model, run, monitor).ledger();
        }
    }
    return std::move(provenance.ledger);
}

std::filesystem::path weights_on_record(const OpenedModel& opened) {
    const std::filesystem::path own = RunFolder::weights_in(opened.file.parent_path());
    std::error_code ignored;
    const bool is_foreign = !opened.weights.empty() && !read_provenance(opened.weights).description;
    return is_foreign && opened.model.frozen && std::filesystem::exists(own, ignored) &&
                   !run_of(own).empty()
               ? own
               : opened.weights;
}

Model with_description(Model model, const std::filesystem::path& weights, bool are_partial) {
    if (weights.empty() || (model.frozen && are_partial)) {
        return model;
    }
    if (std::optional<DataDescription> description = read_provenance(weights).description) {
        model.description = std::move(description);
    } else if (!model.frozen && !are_partial) {
        // Another tool's weights give their outputs in the targets' own units.
        model.data.try_emplace("normalize_targets", false);
    }
    return model;
}

OpenedModel with_description(OpenedModel opened) {
    opened.weights = weights_at(opened.weights);
    opened.model = with_description(std::move(opened.model), opened.weights);
    return opened;
}

Dataset load_for_training(const Model& model, const std::filesystem::path& weights,
                          const Monitor& monitor, Indices held_out) {
    return load_dataset(DataSettings(model, DataSettings::Use::fine_tuning), monitor,
                        {.ledger = ledger_of(weights, monitor), .held_out = std::move(held_out)});
}

Dataset load_for_resuming(const Model& model, const std::filesystem::path& run,
                          const Monitor& monitor) {
    SampleLedger ledger = read_ledger(run);
    if (ledger.empty() && is_of_version_1(run)) {
        return load_as_version_1(model, run, monitor);
    }
    if (std::error_code ignored;
        ledger.empty() && std::filesystem::exists(RunFolder::weights_in(run), ignored)) {
        ledger = read_provenance(RunFolder::weights_in(run)).ledger;
    }
    Dataset data = ledger.is_by_row
                       ? load_as_version_1(model, run, monitor)
                       : load_dataset(DataSettings(model), monitor, {.ledger = ledger});
    if (const std::string change = ledger.empty() ? "" : describe_change(ledger, data.ledger());
        !change.empty()) {
        reject(
            "{0}: its data has changed: {1}. To go on with {2} as it is now, start a run from "
            "these "
            "weights, in which each sample keeps its side of the split: tidemark train {0} --out "
            "NEW",
            run.string(), change, data.settings().path.string());
    }
    return data;
}

Dataset load_for_scoring(const Model& model, const std::filesystem::path& weights, Purpose purpose,
                         const Monitor& monitor) {
    DataUse use{purpose, ledger_of(weights, monitor)};
    // Nothing is on record, so a score is of the share that training would hold out, or would have.
    if (use.ledger.empty() && purpose != Purpose::whole &&
        (purpose == Purpose::scoring_own_data || weights.empty())) {
        use = {.is_by_row = !weights.empty()};
    }
    Dataset data = load_dataset(DataSettings(model), monitor, use);
    // A training sample that was edited, or only rounded, would pass for a new one.
    if (const std::int64_t gone = use.ledger.training.samples - data.size(Split::training);
        use.purpose == Purpose::scoring_own_data && model.frozen && gone > 0 &&
        data.split_to_score() == Split::test && !data.brings(Split::test)) {
        reject(
            "{}: has changed since training: it lacks {} and all that was held out, and has {} "
            "that "
            "may be those, edited. --split all scores them all the same",
            data.settings().path.string(), counted(gone, "training sample"),
            counted(data.size(Split::test), "other"));
    }
    return data;
}

}  // namespace tidemark
