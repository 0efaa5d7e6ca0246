#include <cstdio>
#include <span>

#include "engine/backends/module/cuda_module.h"
#include "engine/backends/selftest/first_use.h"
#include "engine/backends/selftest/kernel_check.h"
#include "engine/model/model_file.h"
#include "engine/support/json.h"
#include "engine/train/benchmark.h"
#include "tests/cuda/parity/parity.h"

// The checks of a real GPU, in a program that needs nothing but the engine and the CUDA module.
// Each prints one JSON object.

using namespace tidemark;

namespace {

/// What CTest and scripts/gpu_check.py take for "skipped".
constexpr int status_without_gpu = 77;

Model model_at(const std::string& file) {
    return within(file, [&] { return parse_model(read_model_text(file)); });
}

Json check_ops(const Backend& gpu, const std::vector<OpCase>& cases) {
    std::vector<std::string> failures;
    for (const OpCase& op_case : cases) {
        if (const auto fault = check_kernel(gpu, op_case)) {
            failures.push_back(op_case.name + ": " + *fault);
        }
    }
    return {{"passed", cases.size() - failures.size()}, {"failures", failures}};
}

Json check_parity(const Backend& gpu, std::span<const std::string> files) {
    Json errors = Json::object();
    std::vector<std::string> failures;
    for (const std::string& file : files) {
        const Model model = model_at(file);
        const double error = testing::parity_error(model, gpu);
        errors[model.name] = error;
        if (error > testing::parity_tolerance) {
            failures.push_back(fmt::format("{}: off by {:.2g}", model.name, error));
        }
    }
    return {{"errors", errors}, {"failures", failures}};
}

Json measure(const Backend& gpu, const std::string& file, std::int64_t steps) {
    RunObserver silent;
    const RunSummary summary = run_benchmark({model_at(file), file}, nullptr, steps, gpu, silent);
    std::vector<std::string> failures;
    if (summary.last.measured_peak_bytes != summary.planned_peak_bytes ||
        summary.allocations_per_step > 0) {
        failures.emplace_back("the steps did not keep to the planned memory");
    }
    return {{"step_ms", summary.median_milliseconds},
            {"loss", summary.last.loss},
            {"peak_bytes", summary.last.measured_peak_bytes},
            {"driver_bytes", summary.last.driver_bytes},
            {"failures", failures}};
}

Json run_check(const Backend& gpu, std::span<const std::string> words) {
    if (words.size() == 1 && (words[0] == "ops" || words[0] == "short-ops")) {
        return check_ops(gpu, words[0] == "ops" ? op_cases() : short_op_cases());
    }
    if (words.size() > 1 && words[0] == "parity") {
        return check_parity(gpu, words.subspan(1));
    }
    if (words.size() == 3 && words[0] == "bench") {
        return measure(gpu, words[1], std::stoll(words[2]));
    }
    reject("usage: tidemark-gpu-check ops | short-ops | parity MODEL... | bench MODEL STEPS");
}

}  // namespace

int main(int argc, char** argv) {
    try {
        const auto gpu = open_cuda();
        Json result = run_check(*gpu, std::vector<std::string>(argv + 1, argv + argc));
        result["gpu"] = gpu->identity();
        std::puts(result.dump().c_str());
        return result.at("failures").empty() ? 0 : 1;
    } catch (const MissingDevice& error) {
        std::fprintf(stderr, "tidemark-gpu-check: %s\n", error.what());
        return status_without_gpu;
    } catch (const std::exception& error) {
        std::fprintf(stderr, "tidemark-gpu-check: %s\n", error.what());
        return 1;
    }
}
