#include "app/cli/loading.h"
#include "app/cli/run_report.h"
#include "app/cli/terminal.h"
#include "app/commands/commands.h"
#include "engine/compiler/compile.h"
#include "engine/runs/run_data.h"
#include "engine/runs/training_run.h"
#include "engine/support/error.h"

namespace tidemark::commands {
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
    job.config = config_of(opened);
    job.config.keeps_what_fits = options.partial_weights;
    job.source = opened.text;
    job.data = std::make_shared<Dataset>(announced(
        job.resumes
            ? load_for_resuming(opened.model, options.out, counter("reading"))
            : load_for_training(opened.model, weights_on_record(opened), counter("reading"))));
    announce_weights(opened, options);
    return job;
}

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
    check_trace_file(options);
    const auto backend = open_device(options.device);
    const TrainingJob job = prepare_job(options);
    print_warnings(job.config.origin, analyze(job.config.model, &job.data->spec()).diagnostics);
    run_and_report(options, [&](RunObserver& bar) { return run_training(job, *backend, bar); });
}

}  // namespace

void add_train(CLI::App& app, Options& options) {
    CLI::App& verb = add_verb(app, "train", "Train, and write a run folder", options, train);
    add_text(verb, "--out", options.out, "RUN",
             "The folder to make; an existing run is never replaced");
    verb.add_flag("--resume", options.resume, "Go on from the run's checkpoint, if it has begun");
    verb.add_flag("--partial-weights", options.partial_weights,
                  "Take the weights that fit by name and shape, and seed the rest");
    add_text(verb, "--trace", options.trace, "FILE", "Write one measured step, for Perfetto");
    add_count(verb, "--epochs", options.epochs, "Passes over the training split");
    add_count(verb, "--steps", options.steps, "Stop after this many steps", 0);
    add_count(verb, "--seed", options.seed, "Decides the first weights, the split and the order",
              0);
}

}  // namespace tidemark::commands
