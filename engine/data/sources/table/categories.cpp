#include "engine/data/sources/table/categories.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include <fmt/core.h>

#include "engine/data/labels/labels.h"
#include "engine/io/csv/cell_number.h"
#include "engine/support/text.h"

namespace tidemark {

namespace {

/// "2" for "2.0", "2,00" and "02". Empty for what is no plain number, or has too many digits.
std::optional<std::string> plain_number(std::string_view cell) {
    std::string text(cell);
    std::ranges::replace(text, ',', '.');
    const std::optional<double> number = parse_finite(text);
    // "1,000" is no spelling of 1, and "3E5" is a code.
    const bool is_other = (cell.size() > 4 && cell[cell.size() - 4] == ',') ||
                          cell.find_first_of("eE") != std::string_view::npos;
    return number && std::abs(*number) < 1e15 && !is_other
               ? std::optional(fmt::format("{}", *number + 0.0))
               : std::nullopt;
}

/// As spreadsheets write truth in their languages.
std::optional<bool> truth_of(std::string_view key) {
    constexpr std::array truths{"true", "1", "wahr", "vrai", "verdadero", "vero", "waar"};
    constexpr std::array lies{"false", "0", "falsch", "faux", "falso", "onwaar"};
    if (std::ranges::count(truths, key) > 0) {
        return true;
    }
    return std::ranges::count(lies, key) > 0 ? std::optional(false) : std::nullopt;
}

}  // namespace

std::string category_key(std::string_view cell) {
    return plain_number(cell).value_or(label_key(cell));
}

CategoryIndex::CategoryIndex(const std::vector<std::string>& names) {
    for (std::size_t place = 0; place < names.size(); ++place) {
        by_name_.try_emplace(normalized_label(names[place]), place);
        by_key_.try_emplace(category_key(names[place]), place);
    }
    is_boolean_ = std::ranges::all_of(
        by_key_, [](const auto& entry) { return truth_of(entry.first).has_value(); });
}

std::optional<std::size_t> CategoryIndex::find(std::string_view cell) const {
    if (const auto exact = by_name_.find(normalized_label(cell)); exact != by_name_.end()) {
        return exact->second;
    }
    const std::string key = category_key(cell);
    auto found = by_key_.find(key);
    if (found == by_key_.end() && is_boolean_) {
        found = std::ranges::find(by_key_, truth_of(key),
                                  [](const auto& entry) { return truth_of(entry.first); });
    }
    return found == by_key_.end() ? std::nullopt : std::optional(found->second);
}

CellCounts count_cells(const ColumnCells& cells) {
    CellCounts counts;
    SpooledVector<std::size_t> unlisted(cells.share());
    for (const std::string_view cell : cells) {
        if (cell.empty()) {
            continue;
        }
        ++counts.rows;
        // Some of those that are listed may turn out to be gaps.
        if (counts.listed.size() < max_categories + 1000 || counts.listed.contains(cell) ||
            is_placeholder(cell)) {
            ++counts.listed.find_or_add(cell).first;
        } else {
            unlisted.push_back(std::hash<std::string_view>()(cell));
        }
    }
    counts.distinct = std::ssize(counts.listed) + distinct(std::move(unlisted)).size();
    return counts;
}

bool is_like_its_peers(std::string_view placeholder, const CellCounts& counts) {
    const auto is_word = [](std::string_view cell) {
        return cell.find_first_not_of("abcdefghijklmnopqrstuvwxyz") == std::string_view::npos;
    };
    const auto is_code = [](std::string_view cell) {
        return cell.size() >= 2 && cell.size() <= 5 && cell != "YES" && cell != "TRUE" &&
               cell != "FALSE" &&
               cell.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ") == std::string_view::npos;
    };
    const auto is_element = [&](std::string_view cell) {
        return cell.size() <= 2 && is_word(lower_case(cell));
    };
    const auto is_sign = [](std::string_view cell) {
        return cell.find_first_not_of("+-=<>/.?*0") == std::string_view::npos;
    };
    const auto is_shared = [&](const auto& is_alike) {
        std::size_t peers = 0;
        std::size_t alike = 0;
        for (const auto& [cell, count] : counts.listed) {
            peers += is_placeholder(cell) ? 0 : 1;
            alike += !is_placeholder(cell) && is_alike(cell) ? 1 : 0;
        }
        return 2 * alike > peers;
    };
    if (placeholder == "NA" || placeholder == "Na") {
        return placeholder == "NA" ? is_shared(is_code) : is_shared(is_element);
    }
    if (is_sign(placeholder)) {
        return is_shared(is_sign);
    }
    // "None" and "unknown" are answers like any other.
    const std::string lower = lower_case(placeholder);
    return lower == "none" || lower == "nil" || lower == "unknown" || lower == "missing";
}

Categories find_categories(const CellCounts& counts, bool keeps_spellings) {
    // Among words, "1.1" and "1.10" are two codes.
    const bool are_numbers = std::ranges::all_of(
        counts.listed, [](const auto& entry) { return plain_number(entry.first).has_value(); });
    std::map<std::string, std::map<std::string, std::int64_t>> spellings_by_key;
    for (const auto& [cell, count] : counts.listed) {
        const std::string name = are_numbers ? category_key(cell) : normalized_label(cell);
        spellings_by_key[keeps_spellings ? name : label_key(name)][name] += count;
    }
    Categories found;
    for (const auto& [key, spellings] : spellings_by_key) {
        const std::string& name = std::ranges::max_element(spellings, {}, [](const auto& entry) {
                                      return entry.second;
                                  })->first;
        found.names.push_back(name);
        for (const auto& [other, count] : spellings) {
            if (other != name) {
                found.merged.push_back(in_quotes(other) + " as " + in_quotes(name));
            }
        }
    }
    std::ranges::sort(found.names);
    return found;
}

}  // namespace tidemark
