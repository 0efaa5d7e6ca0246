#include "engine/infer/evaluation.h"

#include "engine/infer/forward_session.h"
#include "engine/infer/postprocessor.h"

namespace tidemark {

Coverage coverage_of(const Dataset& data, Split split) {
    return {data.absent_classes(split), data.trained_on(split)};
}

Evaluation evaluate(const RunConfig& config, const Dataset& data, Split split,
                    const Backend& backend, const Monitor& monitor) {
    if (data.size(split) == 0) {
        reject("the data has no {} split", name_of(split));
    }
    const SampleRange range(data, split);
    Session session = open_forward_session(config, sized_by_weights(config), data.spec(),
                                           Mode::evaluation, range.examples(data), backend);
    const Postprocessor postprocessor(config.model, data.spec().description);
    const Scorer scorer = score(session, data, range, monitor).front();

    Evaluation evaluation{.split = split,
                          .metrics = scorer.metrics(),
                          .coverage = coverage_of(data, split),
                          .confusion = scorer.confusion(),
                          .f1_by_class = scorer.f1_by_class(),
                          .mistakes = scorer.mistakes()};
    if (const StepPlan& step = session.plan().steps.front();
        postprocessor.targets != Targets::values) {
        evaluation.classes = postprocessor.names(
            without_batch(step.program.shape(step.signature.only_output().prediction)));
    }
    return evaluation;
}

}  // namespace tidemark
