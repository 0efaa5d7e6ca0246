#include "app/cli/evaluation_report.h"

#include <algorithm>
#include <cmath>

#include "app/cli/terminal.h"
#include "engine/runs/progress.h"
#include "engine/support/json.h"
#include "engine/support/text.h"

namespace tidemark {

namespace {

constexpr std::size_t max_printed_classes = 20;
constexpr std::size_t max_printed_mistakes = 5;

Json curve_as_json(const ClassCurve& curve, const std::string& name) {
    Json object{{"class", name},
                {"roc_auc", curve.roc_auc},
                {"average_precision", curve.average_precision}};
    for (const auto& [key, member] : {std::pair{"threshold", &CurvePoint::threshold},
                                      {"false_positive_rate", &CurvePoint::false_positive_rate},
                                      {"recall", &CurvePoint::recall},
                                      {"precision", &CurvePoint::precision}}) {
        std::ranges::transform(curve.points, std::back_inserter(object[key] = Json::array()),
                               member);
    }
    return object;
}

void add_report(Json& object, const Evaluation& evaluation, const Dataset& data) {
    const Report& report = evaluation.report;
    for (const auto& [name, value, interval, baseline] : report.figures) {
        object.emplace(std::string(name), value);
        if (interval) {
            object["intervals"][std::string(name)] = {interval->low, interval->high};
        }
        if (baseline) {
            object["baseline"][std::string(name)] = *baseline;
        }
    }
    object["resamples"] = report.resamples;
    if (report.best_threshold) {
        object["best_threshold"] = *report.best_threshold;
    }
    for (const ClassCurve& curve : report.curves) {
        object["curves"].push_back(curve_as_json(curve, evaluation.classes.at(curve.label)));
    }
    for (const auto& [count, probability, frequency] : report.calibration) {
        object["calibration"].push_back(
            {{"count", count}, {"probability", probability}, {"frequency", frequency}});
    }
    for (std::size_t place = 0; place < report.targets.size(); ++place) {
        const auto [mae, rmse, r2] = report.targets[place];
        object["targets"].push_back(
            {{"name", evaluation.targets.at(place)}, {"mae", mae}, {"rmse", rmse}, {"r2", r2}});
    }
    for (const auto& [sample, label, dice, hd95, assd] : report.scans) {
        object["scans"].push_back({{"name", data.name(evaluation.split, sample)},
                                   {"class", evaluation.classes.at(label)},
                                   {"dice", dice},
                                   {"hd95", hd95},
                                   {"assd", assd}});
    }
    object["notes"] = report.notes;
}

void print_figures(const Evaluation& evaluation) {
    const Report& report = evaluation.report;
    Table table{{"", "", report.resamples > 0 ? "95% interval" : "", "baseline"},
                {"loss", format_metric("loss", evaluation.metrics.loss)}};
    for (const Figure& figure : report.figures) {
        table.push_back({std::string(title_of_metric(figure.name)),
                         format_metric(figure.name, figure.value), format_interval(figure),
                         figure.baseline ? format_metric(figure.name, *figure.baseline) : ""});
    }
    const auto add_figures = [&](const Metrics& metrics, const std::string& whose) {
        std::vector<std::string_view> names{"loss", "accuracy",   "dice",
                                            "mae",  "perplexity", "bits_per_dim"};
        for (const std::string_view name : std::span(names).subspan(whose.empty() ? 1 : 0)) {
            if (const std::optional<double> value = metrics.find(name)) {
                table.push_back(
                    {std::string(title_of_metric(name)) + whose, format_metric(name, *value)});
            }
        }
    };
    if (report.figures.empty()) {
        table.erase(table.begin());
        add_figures(evaluation.metrics, "");
    }
    for (const Metrics& own : evaluation.metrics.outputs) {
        add_figures(own, " of " + own.output);
    }
    for (std::size_t label = 0; label < evaluation.metrics.dice_by_class.size(); ++label) {
        const double dice = evaluation.metrics.dice_by_class[label];
        table.push_back({"Dice of " + evaluation.classes.at(label),
                         std::isnan(dice) ? "absent" : format_metric("dice", dice)});
    }
    print_table(table, 1);
    if (report.best_threshold) {
        fmt::print("F1 is highest at a threshold of {:.3g}.\n", *report.best_threshold);
    }
    for (const std::string& note : report.notes) {
        fmt::print("{}\n", note);
    }
}

void print_targets(const Evaluation& evaluation) {
    Table table{{"target", "MAE", "RMSE", "R²"}};
    for (const auto& [mae, rmse, r2] : evaluation.report.targets) {
        table.push_back({evaluation.targets.at(table.size() - 1), format_metric("mae", mae),
                         format_metric("rmse", rmse), format_metric("r2", r2)});
    }
    fmt::print("\n");
    print_table(table, 1);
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

}  // namespace

Json evaluation_as_json(const Evaluation& evaluation, const Dataset& data) {
    Json object = metrics_as_json(evaluation.metrics, evaluation.coverage);
    add_report(object, evaluation, data);
    object["classes"] = evaluation.classes;
    object["f1_by_class"] = evaluation.f1_by_class;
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
    return object;
}

void print_evaluation(const Evaluation& evaluation, const Dataset& data, std::string_view split) {
    print_table({{std::string(split),
                  counted(evaluation.metrics.samples, "sample") + to_string(evaluation.coverage)}},
                2);
    print_figures(evaluation);
    if (!evaluation.report.targets.empty()) {
        print_targets(evaluation);
    }
    if (!evaluation.confusion.empty() && evaluation.confusion.size() <= max_printed_classes) {
        print_confusion(evaluation);
    }
    if (!evaluation.mistakes.empty()) {
        print_mistakes(evaluation, data);
    }
}

}  // namespace tidemark
