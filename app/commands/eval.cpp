#include <algorithm>
#include <cmath>

#include "app/cli/loading.h"
#include "app/cli/terminal.h"
#include "app/commands/commands.h"
#include "engine/infer/evaluation.h"
#include "engine/runs/progress.h"
#include "engine/runs/run_data.h"
#include "engine/support/json.h"
#include "engine/support/text.h"

namespace tidemark::commands {

namespace {

constexpr std::size_t max_printed_classes = 20;
constexpr std::size_t max_printed_mistakes = 5;

Split chosen_split(const Options& options, const Dataset& data) {
    if (options.split == "all" && (data.brings(Split::validation) || data.brings(Split::test))) {
        reject(
            "--split all: the data brings splits of its own; choose training, validation or test");
    }
    return split_named(options.split).value_or(data.split_to_score());
}

void print_evaluation_json(const Evaluation& evaluation, const Dataset& data,
                           std::string_view split, const std::filesystem::path& weights) {
    Json object = metrics_as_json(evaluation.metrics, evaluation.coverage);
    object["split"] = split;
    object["data"] = data.settings().path.string();
    object["weights"] = weights.empty() ? Json() : Json(weights.string());
    object["classes"] = evaluation.classes;
    object["confusion"] = evaluation.confusion;
    object["mistakes"] = Json::array();
    for (const Mistake& mistake : evaluation.mistakes) {
        Json entry{{"index", mistake.index},
                   {"name", data.name(evaluation.split, mistake.index)},
                   {"score", mistake.score}};
        if (mistake.actual >= 0) {
            entry["actual"] = evaluation.classes.at(mistake.actual);
            entry["predicted"] = evaluation.classes.at(mistake.predicted);
        }
        object["mistakes"].push_back(std::move(entry));
    }
    print_json(object);
}

void print_figures(const Evaluation& evaluation, std::string_view split) {
    const Metrics& metrics = evaluation.metrics;
    Table table{
        {std::string(split), counted(metrics.samples, "sample") + to_string(evaluation.coverage)},
        {"loss", fmt::format("{:#.4g}", metrics.loss)}};
    if (metrics.accuracy) {
        table.push_back({"accuracy", fmt::format("{:.2f}%", 100 * *metrics.accuracy)});
    }
    if (metrics.mae) {
        table.push_back({"MAE", fmt::format("{:#.4g}", *metrics.mae)});
    }
    if (metrics.dice) {
        table.push_back({"Dice", fmt::format("{:.3f}", *metrics.dice)});
    }
    for (std::size_t label = 0; label < metrics.dice_by_class.size(); ++label) {
        const double dice = metrics.dice_by_class[label];
        table.push_back({"  " + evaluation.classes.at(label),
                         std::isnan(dice) ? "absent" : fmt::format("{:.3f}", dice)});
    }
    print_table(table, 2);
}

void print_confusion(const Evaluation& evaluation) {
    Table table{{"true \\ predicted"}};
    for (std::size_t label = 0; label < evaluation.confusion.size(); ++label) {
        table.front().push_back(evaluation.classes.at(label));
        std::vector<std::string>& row = table.emplace_back(1, evaluation.classes.at(label));
        std::ranges::transform(evaluation.confusion[label], std::back_inserter(row), format_count);
    }
    fmt::print("\n");
    print_table(table, 1);
}

void print_mistakes(const Evaluation& evaluation, const Dataset& data) {
    Table table{{"worst mistakes", "", "score"}};
    for (const Mistake& mistake :
         std::span(evaluation.mistakes)
             .first(std::min(evaluation.mistakes.size(), max_printed_mistakes))) {
        table.push_back({data.name(evaluation.split, mistake.index),
                         mistake.actual < 0
                             ? ""
                             : fmt::format("{} taken for {}", evaluation.classes.at(mistake.actual),
                                           evaluation.classes.at(mistake.predicted)),
                         fmt::format("{:#.3g}", mistake.score)});
    }
    fmt::print("\n");
    print_table(table, 2);
}

void eval(const Options& options) {
    const auto backend = open_device(options.device);
    using Purpose = DataUse::Purpose;
    const bool is_other = names_other_data(open_model(options.model), options);
    OpenedModel opened = open_with_overrides(options);
    check_names_data(DataSettings(opened.model), opened.file);
    if (is_other && !opened.weights.empty()) {
        describe_by_own_data(opened, options);
    }
    const Purpose purpose = is_other ? Purpose::scoring_other_data : Purpose::scoring_own_data;
    const Dataset data = announced(
        load_for_scoring(opened.model, weights_on_record(opened),
                         options.split == "all" ? Purpose::whole : purpose, counter("reading")));
    if (!announce_weights(opened, options)) {
        tell("tidemark: the weights are those that the seed gives, so the model is untrained");
    }
    const Evaluation evaluation = evaluate(config_of(opened), data, chosen_split(options, data),
                                           *backend, counter("evaluating"));
    const std::string_view split = options.split == "all" ? "all" : name_of(evaluation.split);
    if (options.json) {
        print_evaluation_json(evaluation, data, split, opened.weights);
        return;
    }
    print_figures(evaluation, split);
    if (!evaluation.confusion.empty() && evaluation.confusion.size() <= max_printed_classes) {
        print_confusion(evaluation);
    }
    if (!evaluation.mistakes.empty()) {
        print_mistakes(evaluation, data);
    }
}

}  // namespace

void add_eval(CLI::App& app, Options& options) {
    CLI::App& verb = add_verb(app, "eval", "Measure a model on samples that it was not trained on",
                              options, eval);
    add_text(verb, "--split", options.split, "NAME", "Measure on this instead")
        ->check(CLI::IsMember({"training", "validation", "test", "all"}));
}

}  // namespace tidemark::commands
