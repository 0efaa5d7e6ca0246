#include <algorithm>
#include <cmath>

#include "app/cli/loading.h"
#include "app/cli/terminal.h"
#include "app/commands/commands.h"
#include "engine/runs/rate_finder.h"
#include "engine/runs/run_data.h"
#include "engine/support/json.h"

namespace tidemark::commands {
namespace {

/// A bar for every few rates, on a logarithmic scale of the smoothed loss.
void plot(const std::vector<RateProbe>& probes) {
    constexpr double width = 50;
    constexpr std::size_t max_rows = 25;
    const auto height_of = [](double loss) { return std::log(std::max(loss, 1e-30)); };
    const double low =
        height_of(std::ranges::min(probes, {}, &RateProbe::smoothed_loss).smoothed_loss);
    const double high =
        std::min(height_of(std::ranges::max(probes, {}, &RateProbe::smoothed_loss).smoothed_loss),
                 height_of(2 * probes.front().smoothed_loss));
    Table table{{"rate", "smoothed loss", ""}};
    for (std::size_t place = 0; place < probes.size(); place += probes.size() / max_rows + 1) {
        const double share =
            (height_of(probes[place].smoothed_loss) - low) / std::max(high - low, 1e-9);
        table.push_back({fmt::format("{:.1e}", probes[place].rate),
                         fmt::format("{:#.4g}", probes[place].smoothed_loss),
                         std::string(1 + std::lround(width * std::min(share, 1.0)), '#')});
    }
    print_table(table, 3);
}

void find_lr(const Options& options) {
    const auto backend = open_device(options.device);
    const OpenedModel opened = open_with_overrides(options);
    check_names_data(DataSettings(opened.model), opened.file);
    const Dataset data =
        announced(load_for_training(opened.model, weights_on_record(opened), counter("reading")));
    announce_weights(opened, options);
    const RateCurve curve =
        find_learning_rate(config_of(opened), data, options.steps.value_or(default_rate_probes),
                           *backend, counter("training"));
    if (options.json) {
        Json object{{"suggestion", curve.suggestion ? Json(*curve.suggestion) : Json()}};
        for (const auto& [rate, loss, smoothed_loss] : curve.probes) {
            object["probes"].push_back(
                {{"lr", rate}, {"loss", loss}, {"smoothed_loss", smoothed_loss}});
        }
        print_json(object);
        return;
    }
    plot(curve.probes);
    fmt::print("{}\n", curve.suggestion
                           ? fmt::format("Try --set training.lr={:.1g}", *curve.suggestion)
                           : "The loss fell at no rate.");
}

}  // namespace

void add_find_lr(CLI::App& app, Options& options) {
    CLI::App& verb =
        add_verb(app, "find-lr", "Plot the loss over rising learning rates, and suggest one",
                 options, find_lr);
    add_count(verb, "--steps", options.steps, "How many rates to try (default: 100)", 10, 100'000);
}

}  // namespace tidemark::commands
