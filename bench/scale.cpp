#include <QApplication>
#include <algorithm>

#include "bench/stopwatch.h"
#include "engine/backends/cpu/cpu_backend.h"
#include "engine/compiler/compile.h"
#include "engine/model/model_file.h"
#include "engine/runtime/weights.h"
#include "engine/support/statistics.h"
#include "tests/support/models.h"
#include "tests/ui/driver.h"
#include "ui/document/layout.h"

// Prints the table of docs/limits.md. It judges none of the figures.

using namespace tidemark;
using namespace tidemark::testing;

namespace {

using Times = std::vector<std::pair<std::string_view, double>>;

Times measure(int blocks) {
    const CpuBackend cpu(2);
    Driver user;
    Model model = residual_chain(blocks);
    const auto file = user.scratch().write("model.json", format_model(model));
    Times times;
    const auto time = [&](std::string_view what, const std::function<void()>& work) {
        times.emplace_back(what, milliseconds_of(work));
    };

    time("read the file", [&] { model = open_model(file).model; });
    time("infer shapes", [&] { analyze(model, nullptr); });
    time("lay out", [&] { ui::lay_out(model.graph); });
    Graph skips = nested_skips(blocks);
    time("lay out a U-Net of that depth", [&] { ui::lay_out(skips); });
    Plan plan;
    time("plan", [&] { plan = compile(model, nullptr, cpu); });
    model.memory["budget"] = plan.peak_bytes / 4;
    time("plan for a quarter of the peak",
         [&] { check_budget(model, compile(model, nullptr, cpu)); });
    model.memory["budget"] = 1;
    time("find the least peak", [&] { compile(model, nullptr, cpu); });

    const auto checkpoint = user.scratch() / "checkpoint.safetensors";
    save_safetensors(checkpoint, types_of(plan.persistent_tensors, is_persistent),
                     [](const std::string&, std::int64_t, Tensor&) {});
    time("open a checkpoint", [&] { const WeightFile opened(checkpoint); });
    time("open and draw in the window", [&] {
        user.document().reset(open_model(file));
        user.window().repaint();
    });
    user.settle();
    return times;
}

double median_of(const std::vector<Times>& rounds, std::size_t row) {
    std::vector<double> times(rounds.size());
    std::ranges::transform(rounds, times.begin(),
                           [&](const Times& round) { return round[row].second; });
    return median(times);
}

void print_table() {
    std::vector<Times> small;
    std::vector<Times> large;
    for (int round = 0; round < 3; ++round) {
        small.push_back(measure(1000));
        large.push_back(measure(10'000));
    }
    fmt::print("| ms | 1,000 blocks | 10,000 blocks | ratio |\n|---|---|---|---|\n");
    for (std::size_t row = 0; row < small.front().size(); ++row) {
        const double few = median_of(small, row);
        const double many = median_of(large, row);
        fmt::print("| {} | {:.0f} | {:.0f} | {:.0f}x |\n", small.front()[row].first, few, many,
                   many / few);
    }
}

}  // namespace

int main(int argc, char** argv) {
    const QApplication application(argc, argv);
    try {
        print_table();
    } catch (const std::exception& error) {
        qFatal("%s", error.what());
    }
}
