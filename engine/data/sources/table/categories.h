#pragma once

#include <optional>
#include <unordered_map>

#include "engine/io/csv/csv.h"

namespace tidemark {

/// More of them in one column are refused.
constexpr std::size_t max_categories = 10'000;

/// Finds a cell among known categories however it is spelled: in another Unicode form, case or
/// spacing, as 2.0 for 2, or as TRUE or 1 for True.
class CategoryIndex {
public:
    explicit CategoryIndex(const std::vector<std::string>& names);

    std::optional<std::size_t> find(std::string_view cell) const;

private:
    std::unordered_map<std::string, std::size_t> by_name_;
    std::unordered_map<std::string, std::size_t> by_key_;
    bool is_boolean_ = false;
};

/// Equal for the spellings of one category.
std::string category_key(std::string_view cell);

/// How often each cell that is not empty occurs.
using CellCounts = std::unordered_map<std::string_view, std::int64_t>;
CellCounts count_cells(const Cells& cells);

/// Whether "NA" or "-" is a name like the column's other values, as it is beside "EU" or "+".
bool is_like_its_peers(std::string_view placeholder, const CellCounts& counts);

struct Categories {
    /// In byte order, each in its commonest spelling.
    std::vector<std::string> names;
    /// "'Cat' as 'cat'", for each spelling that differs from its category's in more than form.
    std::vector<std::string> merged;
};

/// With `keeps_spellings`, only Unicode forms and the spellings of a number are one category.
Categories find_categories(const CellCounts& counts, bool keeps_spellings);

}  // namespace tidemark
