#include <map>

#include <fmt/core.h>

#include "app/cli/terminal.h"
#include "app/commands/commands.h"
#include "engine/backends/selftest/kernel_check.h"
#include "engine/support/json.h"
#include "engine/support/text.h"

namespace tidemark::commands {
namespace {

void selftest(const Options& options) {
    const auto backend = open_device(options.device);
    std::map<std::string_view, std::pair<int, int>> passed_and_failed;
    std::vector<std::string> failures;
    const std::vector<OpCase> cases = op_cases();
    for (const OpCase& op_case : cases) {
        auto& [passed, failed] = passed_and_failed[op_case.op.name()];
        const std::optional<std::string> fault = check_kernel(*backend, op_case);
        ++(fault ? failed : passed);
        if (fault) {
            failures.push_back(op_case.name + ": " + *fault);
        }
    }

    const std::size_t passed = cases.size() - failures.size();
    if (options.json) {
        print_json({{"device", backend->description()},
                    {"passed", passed},
                    {"failed", failures.size()},
                    {"failures", failures}});
    } else {
        Table table{{"op", "passed", "failed"}};
        for (const auto& [name, counts] : passed_and_failed) {
            table.push_back(
                {std::string(name), std::to_string(counts.first), std::to_string(counts.second)});
        }
        print_table(table, 1);
        fmt::print("\n{} of {} cases match the reference on {}\n", passed, cases.size(),
                   backend->description());
    }
    if (!failures.empty()) {
        throw std::runtime_error("some kernels differ from the reference:\n" +
                                 joined(failures, "\n"));
    }
}

}  // namespace

void add_selftest(CLI::App& app, Options& options) {
    CLI::App& verb = add_bare_verb(
        app, "selftest", "Check every kernel of a device against the reference", options, selftest);
    add_device_options(verb, options);
    add_json_flag(verb, options);
}

}  // namespace tidemark::commands
