#include "engine/data/sources/table/footer.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "engine/data/sources/table/column_profile.h"
#include "engine/io/csv/cell_number.h"
#include "engine/support/text.h"

// A sample may equal a mean or a sum by chance. So each sign of a footer comes with the chance that
// a sample would show it too, and rows are dropped only where all of them together are this rare.

namespace tidemark {

namespace {

constexpr double rare_enough = 1.01e-3;
constexpr std::int64_t max_footer_rows = 12;
constexpr std::int64_t max_checked_cells = 2'000'000;

/// The value of a number's last digit: 0.01 for 2.25.
double last_digit_of(double value) {
    double unit = 1;
    while (unit > 1e-9 && std::abs(std::remainder(value, unit)) > unit * 1e-6) {
        unit /= 10;
    }
    return unit;
}

/// The numbers in a column's first rows.
class ColumnBody {
public:
    /// They must outlive it, and are NaN where a cell is no number. It starts with no rows.
    explicit ColumnBody(const SpooledVector<double>& values) : values_(&values) {}

    void extend_to(std::int64_t rows) {
        rows = std::min(rows, values_->size());
        for_each_number(std::exchange(rows_, rows), [&](double value) {
            unit_ = count_ < 50 ? std::min(unit_, last_digit_of(value)) : unit_;
            min_ = std::min(min_, value);
            max_ = std::max(max_, value);
            sum_ += value;
            ++count_;
        });
    }

    bool is_sum(double value) const { return is_near(value, sum_, rounding()); }
    bool is_mean(double value) const { return is_near(value, sum_ / count_, rounding() / count_); }

    /// For each statistic that is rarer in footers, whether the value is that one.
    std::vector<bool> other_matches(double value) const {
        if (count_ < 2) {
            return {};
        }
        SpooledVector<double> sorted(values_->share());
        double squares = 0;
        for_each_number(0, [&](double x) {
            sorted.push_back(x);
            squares += std::pow(x - sum_ / count_, 2);
        });
        sorted.sort();
        std::vector<bool> matches;
        for (const double statistic :
             {count_, min_, max_, (sorted[(sorted.size() - 1) / 2] + sorted[sorted.size() / 2]) / 2,
              std::sqrt(squares / count_), std::sqrt(squares / (count_ - 1))}) {
            matches.push_back(is_near(value, statistic, rounding() / std::sqrt(count_)));
        }
        return matches;
    }

    /// That a sample has this value; 1 if that is so common as to say nothing.
    double chance_of(double value) const {
        double hits = 0;
        for_each_number(0, [&, digit = last_digit_of(value)](double x) {
            hits += std::abs(x - value) <= digit / 2 ? 1 : 0;
        });
        if (count_ < 2 || hits > count_ / 20) {
            return 1;
        }
        return (value < min_ || value > max_ ? 1 / count_ : hits + 1) / count_;
    }

private:
    static bool is_near(double value, double statistic, double slack) {
        return std::abs(value - statistic) <=
               0.501 * last_digit_of(value) + slack + 1e-9 * std::abs(statistic);
    }

    /// A spreadsheet adds up the digits that it does not show.
    double rounding() const { return unit_ < 1 ? 1.5 * unit_ * std::sqrt(count_) : 0; }

    template <class Visit>
    void for_each_number(std::int64_t first_row, const Visit& visit) const {
        values_->for_each(first_row, rows_, [&](double value) {
            if (!std::isnan(value)) {
                visit(value);
            }
        });
    }

    const SpooledVector<double>* values_;
    std::int64_t rows_ = 0;
    double count_ = 0;
    double sum_ = 0;
    double min_ = INFINITY;
    double max_ = -min_;
    /// Of the last digit that the first numbers show.
    double unit_ = 1;
};

struct FooterColumn {
    /// Abridged.
    ColumnCells cells;
    /// NaN where a cell is no number. Empty unless it is a column of numbers.
    SpooledVector<double> values;
    /// The cells from `first_late_row` on, among which a footer may lie.
    std::vector<std::string> late_cells;
    std::int64_t first_late_row = 0;

    std::string_view cell(std::int64_t row) const { return late_cells.at(row - first_late_row); }
    bool has_above(std::int64_t body, std::string_view text) const {
        const ColumnCells above = cells.first(body);
        return std::ranges::find(above, text) != ColumnCells::end();
    }
};

class FooterFinder {
public:
    explicit FooterFinder(const RawTable& raw) : raw_(raw) {
        const std::size_t count =
            std::min(raw.columns(), std::clamp<std::size_t>(max_checked_cells / raw.rows(), 4, 64));
        columns_.reserve(count);
        for (std::size_t place = 0; place < count; ++place) {
            columns_.push_back(read_column(raw.abridged_column(place), count));
        }
        for (const FooterColumn& column : columns_) {
            early_bodies_.emplace_back(column.values).extend_to(column.first_late_row);
        }
    }

    /// The fewest rows before `end` that make a footer, or 0.
    std::int64_t rows_before(std::int64_t end) const {
        for (std::int64_t count = 1; count <= max_footer_rows && count + 2 <= end; ++count) {
            if (is_footer(end - count, end)) {
                return count;
            }
        }
        return 0;
    }

private:
    FooterColumn read_column(const ColumnCells& cells, std::size_t columns) const {
        // Together they take as much memory as eight other lists.
        FooterColumn column{
            .cells = cells,
            .values = SpooledVector<double>(8 * cells.share() /
                                            std::max<Bytes>(static_cast<Bytes>(columns), 8)),
            .first_late_row = std::max<std::int64_t>(cells.size() - 2 * max_footer_rows, 0)};
        const ColumnProfile profile(cells);
        const bool has_numbers = profile.type() == ColumnType::number;
        const int usual = raw_.delimiter() == ';' ? 1 : 0;
        const char mark = profile.marks.verdict().value_or(usual) == 1 ? ',' : '.';
        std::int64_t row = 0;
        for (const std::string_view cell : cells) {
            if (has_numbers) {
                column.values.push_back(parse_quantity(cell, mark).value_or(Quantity{NAN}).value);
            }
            if (row++ >= column.first_late_row) {
                column.late_cells.emplace_back(cell);
            }
        }
        return column;
    }

    bool is_footer(std::int64_t first, std::int64_t end) const {
        std::vector<ColumnBody> bodies = early_bodies_;
        for (ColumnBody& body : bodies) {
            body.extend_to(first);
        }
        double chance = 1;
        std::vector<std::int64_t> others;
        for (std::int64_t row = first; row < end; ++row) {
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
        return chance <= rare_enough && std::ranges::all_of(others, [&](std::int64_t row) {
                   return is_other_statistic(row, bodies);
               });
    }

    /// One cell of prose, and nothing beside it.
    bool is_remark(std::int64_t row, std::int64_t body) const {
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
               !columns_.front().has_above(body, text.substr(0, RawTable::abridged_size));
    }

    /// Empty unless the row's numbers are sums or means.
    std::optional<double> chance_as_total(std::int64_t row,
                                          const std::vector<ColumnBody>& bodies) const {
        // The middle of a grid of samples is their mean too, but has no label.
        const bool has_label = std::ranges::any_of(
            columns_, [&](const FooterColumn& column) { return !looks_numeric(column.cell(row)); });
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

    bool is_other_statistic(std::int64_t row, const std::vector<ColumnBody>& bodies) const {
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
    bool says_total(std::int64_t row, std::int64_t body) const {
        const FooterColumn& labels = columns_.front();
        const std::string word = lower_case(labels.cell(row));
        return (word == "sum" || word.starts_with("total") || word == "grand total") &&
               !labels.has_above(body, labels.cell(row));
    }

    /// That a sample has this row's words and gaps.
    double chance_of_label(std::int64_t row, std::int64_t body) const {
        double chance = 1;
        for (const FooterColumn& column : columns_) {
            const std::string_view cell = column.cell(row);
            if (looks_numeric(cell) || column.has_above(body, cell)) {
                continue;
            }
            if (!column.values.empty() && !is_placeholder(cell)) {
                return rare_enough;
            }
            const ColumnCells some = column.cells.first(std::min<std::int64_t>(body, 100));
            std::set<std::string> kinds;
            for (const std::string_view other : some) {
                kinds.emplace(other);
            }
            if (column.values.empty() && body >= 5 &&
                (cell.empty() || 2 * std::ssize(kinds) < some.size())) {
                chance = 0.05;
            }
        }
        return chance;
    }

    double value_at(std::int64_t row, std::size_t place) const {
        return columns_[place].values.empty() ? NAN : columns_[place].values[row];
    }

    const RawTable& raw_;
    std::vector<FooterColumn> columns_;
    /// Up to the late rows.
    std::vector<ColumnBody> early_bodies_;
};

}  // namespace

std::int64_t count_footer_rows(const RawTable& raw) {
    const FooterFinder finder(raw);
    std::int64_t count = 0;
    while (count < max_footer_rows) {
        const std::int64_t more = finder.rows_before(raw.rows() - count);
        if (more == 0) {
            break;
        }
        count += more;
    }
    return count;
}

}  // namespace tidemark
