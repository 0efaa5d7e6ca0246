#include "engine/data/sources/table/footer.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <span>

#include "engine/data/sources/table/column_profile.h"
#include "engine/io/csv/cell_number.h"
#include "engine/support/text.h"

// A sample may equal a mean or a sum by chance. So each sign of a footer comes with the chance that
// a sample would show it too, and rows are dropped only where all of them together are this rare.

namespace tidemark {

namespace {

constexpr double rare_enough = 1.01e-3;
constexpr std::size_t max_footer_rows = 12;
constexpr std::size_t max_checked_cells = 2'000'000;

/// The value of a number's last digit: 0.01 for 2.25.
double last_digit_of(double value) {
    double unit = 1;
    while (unit > 1e-9 && std::abs(std::remainder(value, unit)) > unit * 1e-6) {
        unit /= 10;
    }
    return unit;
}

struct FooterColumn {
    /// Abridged.
    std::span<const std::string_view> cells;
    /// NaN where a cell is no number. Empty unless it is a column of numbers.
    std::vector<double> values;
};

/// One column's numbers in the rows above a footer.
class ColumnBody {
public:
    explicit ColumnBody(std::span<const double> values) {
        std::ranges::remove_copy_if(values, std::back_inserter(values_),
                                    [](double value) { return std::isnan(value); });
        sum_ = std::accumulate(values_.begin(), values_.end(), 0.0);
        double unit = 1;
        for (const double value :
             std::span(values_).first(std::min<std::size_t>(values_.size(), 50))) {
            unit = std::min(unit, last_digit_of(value));
        }
        // A spreadsheet adds up the digits that it does not show.
        rounding_ = unit < 1 ? 1.5 * unit * std::sqrt(count()) : 0;
    }

    bool is_sum(double value) const { return is_near(value, sum_, rounding_); }
    bool is_mean(double value) const { return is_near(value, sum_ / count(), rounding_ / count()); }

    /// For each statistic that is rarer in footers, whether the value is that one.
    std::vector<bool> other_matches(double value) {
        if (values_.size() < 2) {
            return {};
        }
        std::ranges::sort(values_);
        const double squares = std::accumulate(
            values_.begin(), values_.end(), 0.0,
            [&](double sum, double x) { return sum + std::pow(x - sum_ / count(), 2); });
        std::vector<bool> matches;
        for (const double statistic :
             {count(), values_.front(), values_.back(),
              (values_[(values_.size() - 1) / 2] + values_[values_.size() / 2]) / 2,
              std::sqrt(squares / count()), std::sqrt(squares / (count() - 1))}) {
            matches.push_back(is_near(value, statistic, rounding_ / std::sqrt(count())));
        }
        return matches;
    }

    /// That a sample has this value; 1 if that is so common as to say nothing.
    double chance_of(double value) const {
        const auto hits = static_cast<double>(
            std::ranges::count_if(values_, [value, digit = last_digit_of(value)](double x) {
                return std::abs(x - value) <= digit / 2;
            }));
        if (values_.size() < 2 || hits > count() / 20) {
            return 1;
        }
        const auto [min, max] = std::ranges::minmax(values_);
        return (value < min || value > max ? 1 / count() : hits + 1) / count();
    }

private:
    static bool is_near(double value, double statistic, double slack) {
        return std::abs(value - statistic) <=
               0.501 * last_digit_of(value) + slack + 1e-9 * std::abs(statistic);
    }
    double count() const { return static_cast<double>(values_.size()); }

    std::vector<double> values_;
    double sum_ = 0;
    double rounding_ = 0;
};

class FooterFinder {
public:
    explicit FooterFinder(const RawTable& raw)
        : raw_(raw),
          texts_(raw.abridged_columns(
              std::clamp<std::size_t>(max_checked_cells / raw.rows(), 4, 64))) {
        for (const OwnedCells& cells : texts_) {
            add_column(*cells);
        }
    }

    /// The fewest rows before `end` that make a footer, or 0.
    std::size_t rows_before(std::size_t end) const {
        for (std::size_t count = 1; count <= max_footer_rows && count + 2 <= end; ++count) {
            if (is_footer(end - count, end)) {
                return count;
            }
        }
        return 0;
    }

private:
    void add_column(const Cells& cells) {
        FooterColumn& column = columns_.emplace_back(FooterColumn{cells});
        const ColumnProfile profile(cells);
        if (profile.type() == ColumnType::number) {
            const int usual = raw_.delimiter() == ';' ? 1 : 0;
            const char mark = profile.marks.verdict().value_or(usual) == 1 ? ',' : '.';
            for (const std::string_view cell : cells) {
                column.values.push_back(parse_quantity(cell, mark).value_or(Quantity{NAN}).value);
            }
        }
    }

    bool is_footer(std::size_t first, std::size_t end) const {
        std::vector<ColumnBody> bodies;
        bodies.reserve(columns_.size());
        for (const FooterColumn& column : columns_) {
            bodies.emplace_back(std::span(column.values).first(column.values.empty() ? 0 : first));
        }
        double chance = 1;
        std::vector<std::size_t> others;
        for (std::size_t row = first; row < end; ++row) {
            chance *= says_total(row, first) ? rare_enough : 1;
            if (is_remark(row, first)) {
                // It says nothing of the rows above it.
                chance *= row == first ? rare_enough : 1;
            } else if (const std::optional<double> own = chance_as_total(row, bodies)) {
                chance *= *own < 1 ? *own * chance_of_label(row, first) : 1;
            } else if (columns_.front().values.empty() || !says_total(row, first)) {
                others.push_back(row);
            }
        }
        return chance <= rare_enough && std::ranges::all_of(others, [&](std::size_t row) {
                   return is_other_statistic(row, bodies);
               });
    }

    /// One cell of prose, and nothing beside it.
    bool is_remark(std::size_t row, std::size_t body) const {
        const OwnedCells own = raw_.cells(row);
        const Cells& cells = *own;
        const std::string_view text = cells.front();
        if (raw_.columns() < 2 || std::ranges::count(cells, "") + 1 != std::ssize(cells) ||
            is_placeholder(text) || looks_numeric(text)) {
            return false;
        }
        const bool may_be_id = text.find(' ') == std::string_view::npos &&
                               (columns_.front().values.empty() ||
                                text.find_first_of("0123456789") != std::string_view::npos);
        return !may_be_id &&
               (!columns_.front().values.empty() || raw_.columns() > 2 || cells.size() == 1) &&
               std::ranges::count(columns_.front().cells.first(body), RawTable::abridged(text)) ==
                   0;
    }

    /// Empty unless the row's numbers are sums or means.
    std::optional<double> chance_as_total(std::size_t row,
                                          const std::vector<ColumnBody>& bodies) const {
        // The middle of a grid of samples is their mean too, but has no label.
        const bool has_label = std::ranges::any_of(columns_, [&](const FooterColumn& column) {
            return !looks_numeric(column.cells[row]);
        });
        double chance = 1;
        int matches = 0;
        int telling = 0;
        int misses = 0;
        for (std::size_t place = 0; place < columns_.size(); ++place) {
            const double value = value_at(row, place);
            if (bodies[place].is_sum(value) || (has_label && bodies[place].is_mean(value))) {
                const double own = bodies[place].chance_of(value);
                chance *= own;
                ++matches;
                telling += own < 1 ? 1 : 0;
            } else if (!std::isnan(value)) {
                ++misses;
            }
        }
        return matches > 0 && 2 * misses <= telling ? std::optional(chance) : std::nullopt;
    }

    bool is_other_statistic(std::size_t row, std::vector<ColumnBody>& bodies) const {
        std::optional<std::vector<bool>> common;
        for (std::size_t place = 0; place < columns_.size(); ++place) {
            if (const double value = value_at(row, place); !std::isnan(value)) {
                std::vector<bool> matches = bodies[place].other_matches(value);
                for (std::size_t kind = 0; common && kind < matches.size(); ++kind) {
                    matches[kind] = matches[kind] && kind < common->size() && (*common)[kind];
                }
                common = std::move(matches);
            }
        }
        return common && std::ranges::count(*common, true) > 0;
    }

    /// In a table of a few rows, arithmetic alone proves little.
    bool says_total(std::size_t row, std::size_t body) const {
        const std::span labels = columns_.front().cells;
        const std::string word = lower_case(labels[row]);
        return (word == "sum" || word.starts_with("total") || word == "grand total") &&
               std::ranges::count(labels.first(body), labels[row]) == 0;
    }

    /// That a sample has this row's words and gaps.
    double chance_of_label(std::size_t row, std::size_t body) const {
        double chance = 1;
        for (const FooterColumn& column : columns_) {
            const std::string_view cell = column.cells[row];
            const std::span above = column.cells.first(body);
            if (looks_numeric(cell) || std::ranges::count(above, cell) > 0) {
                continue;
            }
            if (!column.values.empty() && !is_placeholder(cell)) {
                return rare_enough;
            }
            const std::span some = above.first(std::min<std::size_t>(body, 100));
            if (column.values.empty() && body >= 5 &&
                (cell.empty() || 2 * std::set(some.begin(), some.end()).size() < some.size())) {
                chance = 0.05;
            }
        }
        return chance;
    }

    double value_at(std::size_t row, std::size_t place) const {
        return columns_[place].values.empty() ? NAN : columns_[place].values[row];
    }

    const RawTable& raw_;
    std::vector<OwnedCells> texts_;
    std::vector<FooterColumn> columns_;
};

}  // namespace

std::size_t count_footer_rows(const RawTable& raw) {
    const FooterFinder finder(raw);
    std::size_t count = 0;
    while (count < max_footer_rows) {
        const std::size_t more = finder.rows_before(raw.rows() - count);
        if (more == 0) {
            break;
        }
        count += more;
    }
    return count;
}

}  // namespace tidemark
