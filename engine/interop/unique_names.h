#pragma once

#include <initializer_list>
#include <map>
#include <string>
#include <string_view>

#include <fmt/core.h>

namespace tidemark::interop {

/// Hands each name out once.
class UniqueNames {
public:
    UniqueNames(std::initializer_list<std::string_view> reserved = {}) {
        for (const std::string_view name : reserved) {
            uses_.emplace(name, 1);
        }
    }

    bool is_taken(const std::string& name) const { return uses_.contains(name); }

    /// "sum", then "sum_2", "sum_3" and so on.
    std::string take(const std::string& wanted) {
        const int uses = ++uses_[wanted];
        return uses == 1 ? wanted : take(fmt::format("{}_{}", wanted, uses));
    }

private:
    std::map<std::string, int> uses_;
};

}  // namespace tidemark::interop
