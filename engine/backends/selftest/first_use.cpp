#include "engine/backends/selftest/first_use.h"

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <set>

#include "engine/backends/accelerator.h"
#include "engine/backends/selftest/kernel_check.h"
#include "engine/support/random.h"
#include "engine/support/text.h"

namespace tidemark {

namespace {

/// Empty if the user has no cache folder.
std::filesystem::path receipt_for(const std::string& identity) {
    for (const auto& [variable, below] : {std::pair{"XDG_CACHE_HOME", ""}, {"HOME", ".cache"}}) {
        if (const char* folder = ::secure_getenv(variable); folder != nullptr && *folder != 0) {
            return std::filesystem::path(folder) / below / "tidemark" / "cards" /
                   fmt::format("{:016x}", Random(0, identity).next());
        }
    }
    return {};
}

}  // namespace

std::vector<OpCase> short_op_cases() {
    std::vector<OpCase> all = op_cases();
    std::map<std::pair<std::string_view, std::size_t>, std::set<std::size_t>> places;
    for (std::size_t place = 0; place < all.size(); ++place) {
        const std::vector<Tensor>& inputs = all[place].inputs;
        places[{all[place].op.name(), inputs.empty() ? 0 : inputs.front().shape().size()}].insert(
            place);
    }
    std::set<std::size_t> ends;
    for (const auto& [kind, alike] : places) {
        ends.insert({*alike.begin(), *alike.rbegin()});
    }
    std::vector<OpCase> chosen;
    chosen.reserve(ends.size());
    for (const std::size_t place : ends) {
        chosen.push_back(std::move(all[place]));
    }
    return chosen;
}

void validate_device(const Backend& backend) {
    const Accelerator* accelerator = as_accelerator(backend);
    if (accelerator == nullptr) {
        return;
    }
    const std::string identity = accelerator->identity();
    const std::filesystem::path receipt = receipt_for(identity);
    std::error_code ignored;
    if (std::filesystem::exists(receipt, ignored)) {
        return;
    }
    constexpr std::size_t max_listed = 5;
    std::vector<std::string> faults;
    for (const OpCase& op_case : short_op_cases()) {
        if (const auto fault = check_kernel(backend, op_case)) {
            faults.push_back(op_case.name + ": " + *fault);
        }
        if (faults.size() == max_listed) {
            break;
        }
    }
    if (!faults.empty()) {
        throw std::runtime_error(
            fmt::format("{} fails its self-test, so nothing will run on it; 'tidemark selftest "
                        "--device cuda' lists every fault:\n  {}",
                        backend.description(), joined(faults, "\n  ")));
    }
    // Where this cannot be written, the test merely runs again next time.
    std::filesystem::create_directories(receipt.parent_path(), ignored);
    std::ofstream(receipt) << identity << '\n';
}

}  // namespace tidemark
