#include "engine/infer/evaluation.h"

#include "engine/infer/forward_session.h"
#include "engine/infer/postprocessor.h"
#include "engine/infer/prediction_files.h"
#include "engine/infer/reporter.h"
#include "engine/io/csv/csv.h"
#include "engine/support/files.h"
#include "engine/support/text.h"

namespace tidemark {

namespace {

std::string format_scans(const Evaluation& evaluation, const Dataset& data) {
    std::string text = "name,class,dice,hd95,assd\n";
    for (const auto& [sample, label, dice, hd95, assd] : evaluation.report.scans) {
        text +=
            fmt::format("{},{},{},{},{}\n", format_text_cell(data.name(evaluation.split, sample)),
                        format_text_cell(evaluation.classes.at(label)), dice, hd95, assd);
    }
    return text;
}

}  // namespace

Coverage coverage_of(const Dataset& data, Split split) {
    return {data.absent_classes(split), data.trained_on(split)};
}

Evaluation evaluate(const RunConfig& config, const Dataset& data, Split split,
                    const Backend& backend, const Monitor& monitor,
                    const EvaluationRequest& request) {
    if (data.size(split) == 0) {
        reject("the data has no {} split", name_of(split));
    }
    if (data.settings().head.is_flow && !request.out.empty()) {
        reject("--out: a flow has no truth to write beside its outputs; predict writes those");
    }
    // A report on each token would need the logits, which are huge for text.
    const TargetSpec* target = data.spec().targets.contains(data.settings().target_name())
                                   ? &data.spec().targets.at(data.settings().target_name())
                                   : nullptr;
    const bool reports = request.reports && target != nullptr && !target->follows_tokens;
    const SampleRange range(data, split);
    const Postprocessor postprocessor(config.model, data.spec().description);
    OutputCopies copies = reports ? Reporter::copies_for(postprocessor) : OutputCopies{};
    if (!request.out.empty()) {
        const OutputCopies written = copies_to_write(request.out, data, split);
        copies.per_joined_value += written.per_joined_value;
        copies.per_joined_position += written.per_joined_position;
    }
    Session session = open_forward_session(
        config, sized_by_weights(config), data.spec(),
        {Mode::evaluation, range.examples(data), reports || !request.out.empty(), copies}, backend,
        monitor);
    const StepPlan& step = session.plan().steps.front();
    const Shape output =
        without_batch(step.program.shape(step.signature.outputs.front().prediction));
    std::optional<Reporter> reporter;
    if (reports) {
        reporter.emplace(data, split, step, postprocessor).compare_with_baseline(monitor);
    }

    Evaluation evaluation{.split = split, .coverage = coverage_of(data, split)};
    const auto run = [&](const InferenceSink& write) {
        const auto take = [&](const Inference& sample) {
            if (reporter) {
                reporter->add(sample);
            }
            if (write) {
                write(sample);
            }
        };
        const std::vector<Scorer> scorers =
            score(session, data, range, monitor, reporter || write ? take : InferenceSink());
        const Scorer& scorer = scorers.front();
        evaluation.metrics = metrics_of(scorers, data);
        evaluation.confusion = scorer.confusion();
        evaluation.f1_by_class = scorer.f1_by_class();
        evaluation.mistakes = scorer.mistakes();
    };
    const bool lists_scans = lower_case(request.out.extension().string()) == ".csv" &&
                             element_count(output) > output.front() &&
                             postprocessor.targets != Targets::values;
    if (request.out.empty() || lists_scans) {
        run({});
    } else {
        write_predictions({request.out, data, split, output, postprocessor, true}, run);
    }
    (postprocessor.targets == Targets::values ? evaluation.targets : evaluation.classes) =
        postprocessor.names(output);
    if (reporter) {
        evaluation.report = reporter->report(request.resamples, monitor);
    }
    if (lists_scans) {
        write_file_atomically(request.out, format_scans(evaluation, data));
    }
    return evaluation;
}

}  // namespace tidemark
