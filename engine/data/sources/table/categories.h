#pragma once

#include <optional>
#include <unordered_map>

#include "engine/data/sources/table/column_store.h"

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

/// Looks a cell up without copying it.
template <class T>
class ByCell {
public:
    /// The entry, and whether it is new.
    std::pair<T&, bool> find_or_add(std::string_view cell) {
        const auto found = entries_.find(cell);
        return found != entries_.end() ? std::pair<T&, bool>(found->second, false)
                                       : std::pair<T&, bool>(entries_[std::string(cell)], true);
    }
    bool contains(std::string_view cell) const { return entries_.contains(cell); }
    std::size_t size() const { return entries_.size(); }
    auto begin() const { return entries_.begin(); }
    auto end() const { return entries_.end(); }

private:
    struct Hash : std::hash<std::string_view> {
        using is_transparent = void;
    };

    std::unordered_map<std::string, T, Hash, std::equal_to<>> entries_;
};

/// Of the cells that are not empty.
struct CellCounts {
    /// How often each occurs. Once there are too many for categories, only placeholders join them.
    ByCell<std::int64_t> listed;
    /// Of all, listed or not.
    std::int64_t distinct = 0;
    std::int64_t rows = 0;
};

CellCounts count_cells(const ColumnCells& cells);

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
