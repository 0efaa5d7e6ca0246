#include "app/verbs/loading.h"
#include "app/verbs/run_report.h"
#include "app/verbs/terminal.h"
#include "app/verbs/verbs.h"
#include "engine/compiler/compile.h"
#include "engine/runtime/run_data.h"
#include "engine/runtime/training_run.h"
#include "engine/support/error.h"

namespace tidemark::verbs {
namespace {

/// The run's own model with the flags applied. MODEL must be the run, or the file that it began
/// with.
OpenedModel open_to_resume(Options options) {
    const std::filesystem::path source = RunFolder::source_in(options.out);
    if (std::error_code ignored;
        !std::filesystem::equivalent(options.model, options.out, ignored) &&
        open_model(options.model).model != open_model(source).model) {
        reject(
            "{0}: is not the model that {1} began with, or has changed since; to go on with that "
            "one, use 'tidemark train {1} --resume'",
            options.model, options.out);
    }
    options.model = options.out;
    OpenedModel opened = open_model(options.model);
    apply_overrides(opened, options);
    opened.model = anchored(std::move(opened.model), opened.file.parent_path());
    opened.weights.clear();  // the checkpoint has them
    return opened;
}

/// With --resume, a run that never got under way starts now, so that one command serves either way.
TrainingJob prepare_job(const Options& options) {
    TrainingJob job{.folder = options.out,
                    .step_limit = options.steps,
                    .resumes = options.resume && RunFolder::holds_run(options.out)};
    const OpenedModel opened = job.resumes ? open_to_resume(options) : open_with_overrides(options);
    const DataSettings settings(opened.model);
    check_names_data(settings, opened.file);
    if (!job.resumes) {
        if (options.resume) {
            RunFolder::clear_false_start(options.out);
        }
        RunFolder::check_vacant(options.out);  // before the wait for the data
    }
    job.recipe = recipe_of(opened);
    job.recipe.keeps_what_fits = options.partial_weights;
    job.source = opened.text;
    job.data = std::make_shared<Dataset>(announced(
        job.resumes
            ? load_for_resuming(opened.model, options.out, counter("reading"))
            : load_for_training(opened.model, weights_on_record(opened), counter("reading"))));
    announce_weights(opened, options);
    return job;
}

}  // namespace

void train(const Options& options) {
    if (options.out.empty()) {
        if (!options.resume || !RunFolder::holds_run(options.model)) {
            reject("--out is required, unless MODEL is a run to --resume; see 'tidemark --help'");
        }
        Options in_place = options;
        in_place.out = options.model;
        train(in_place);
        return;
    }
    const auto backend = open_device(options.device);
    const TrainingJob job = prepare_job(options);
    print_warnings(job.recipe.origin, analyze(job.recipe.model, &job.data->facts()).diagnostics);
    run_and_report(options, [&](RunObserver& bar) { return run_training(job, *backend, bar); });
}

}  // namespace tidemark::verbs
