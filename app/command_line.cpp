#include "app/command_line.h"

#include <limits>

#include <CLI/CLI.hpp>

#include "app/exchange_verbs.h"
#include "app/flags.h"
#include "app/verbs/verbs.h"
#include "app/window.h"
#include "engine/support/error.h"
#include "engine/support/text.h"

namespace tidemark {
namespace {

void add_verbs(CLI::App& app, Options& options) {
    CLI::App& plan = add_verb(app, "plan", "Show shapes and peak memory, without training", options,
                              verbs::plan);
    plan.add_flag("--largest-batch", options.largest_batch,
                  "Plan for the largest batch that fits the budget");
    plan.add_flag("--trade-offs", options.trade_offs,
                  "Also list the peaks that budgets can reach, with their cost in time");

    CLI::App& train =
        add_verb(app, "train", "Train, and write a run folder", options, verbs::train);
    add_text(train, "--out", options.out, "RUN",
             "The folder to make; an existing run is never replaced");
    train.add_flag("--resume", options.resume, "Go on from the run's checkpoint, if it has begun");
    train.add_flag("--partial-weights", options.partial_weights,
                   "Take the weights that fit by name and shape, and seed the rest");
    add_count(train, "--epochs", options.epochs, "Passes over the training split");
    add_count(train, "--steps", options.steps, "Stop after this many steps", 0);
    add_count(train, "--seed", options.seed, "Decides the first weights, the split and the order",
              0);

    CLI::App& eval = add_verb(app, "eval", "Measure a model on samples that it was not trained on",
                              options, verbs::eval);
    add_text(eval, "--split", options.split, "NAME", "Measure on this instead")
        ->check(CLI::IsMember({"training", "validation", "test", "all"}));

    CLI::App& predict = add_verb(app, "predict", "Run a model on samples, and write its outputs",
                                 options, verbs::predict);
    predict.get_option("--data")->required()->description("The samples, which need no targets");
    add_text(predict, "--out", options.out, "FILE",
             "An .npy for raw outputs, a .csv for labels and scores, or a folder for masks")
        ->required();
    add_text(predict, "--split", options.split, "NAME",
             "Of data that brings splits, take this one only")
        ->check(CLI::IsMember({"training", "validation", "test", "all"}));
    add_untrained_flag(predict, options);
    add_text(predict, "--inverse", options.inverse, "ID",
             "Run this reversible block alone, from output to input");

    CLI::App& bench =
        add_verb(app, "bench", "Time training steps on one random batch", options, verbs::bench);
    add_count(bench, "--steps", options.steps, "How many steps to time (default: 20)");

    CLI::App& selftest =
        add_bare_verb(app, "selftest", "Check every kernel of a device against the reference",
                      options, verbs::selftest);
    add_device_options(selftest, options);
    add_json_flag(selftest, options);

    add_bare_verb(app, "blocks", "Print the reference of blocks and settings", options,
                  verbs::blocks);
    add_bare_verb(app, "schema", "Print the JSON Schema of model files", options, verbs::schema);
}

/// "tidemark trian m.json" would otherwise read as a model called "trian".
void reject_mistyped_verb(CLI::App& app, const std::string& word) {
    std::error_code ignored;
    if (word.empty() || word.find_first_of("./") != std::string::npos ||
        std::filesystem::exists(word, ignored)) {
        return;
    }
    std::vector<std::string_view> names;
    for (const CLI::App* verb : app.get_subcommands({})) {
        names.emplace_back(verb->get_name());
    }
    throw InputError(unknown_name("verb or file", word, names));
}

}  // namespace

int run_command_line(int argc, char** argv) {
    CLI::App app(
        "Tidemark: a lab for neural networks that knows its peak memory before it trains.\n"
        "With no verb it opens the window.",
        "tidemark");
    app.set_version_flag("--version", "tidemark " TIDEMARK_VERSION);
    app.require_subcommand(0, 1);
    app.get_formatter()->label("SUBCOMMAND", "VERB");
    app.footer(
        "Exit status: 0 for success, 2 for a mistake in the input, 1 for any other failure.");
    Options options;
    add_verbs(app, options);
    add_exchange_verbs(app, options);
    for (CLI::App* verb : app.get_subcommands({})) {
        verb->group("Verbs");
    }
    add_text(app, "MODEL", options.model, "", "A model file or a run folder to open in the window");
    add_shared_options(app, options);
    try {
        app.parse(argc, argv);
    } catch (const CLI::Success& request) {
        return app.exit(request);
    } catch (const CLI::ParseError& error) {
        if (app.get_subcommands().empty() && app.count("MODEL") > 0) {
            reject_mistyped_verb(app, app.get_option("MODEL")->results().front());
        }
        reject("{}; see 'tidemark --help'", error.what());
    }
    if (!app.get_subcommands().empty()) {
        return exit_status::success;
    }
    reject_mistyped_verb(app, options.model);
    return open_window(options);
}

}  // namespace tidemark
