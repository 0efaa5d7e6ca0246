#include "ui/runs/run_list.h"

#include <QHeaderView>

#include <fmt/core.h>

#include "engine/runs/run_folder.h"
#include "engine/support/error.h"
#include "engine/support/text.h"
#include "ui/theme/labels.h"

namespace tidemark::ui {

namespace {

std::string score_text(const Metrics& metrics) {
    if (metrics.dice) {
        return fmt::format("Dice {:.3f}", *metrics.dice);
    }
    if (metrics.accuracy) {
        return fmt::format("{:.2f}%", 100 * *metrics.accuracy);
    }
    return fmt::format("loss {:#.3g}", metrics.loss);
}

QString state_text(const RunRecord& record) {
    if (record.is_training) {
        return RunList::tr("training");
    }
    if (record.state.scheduled_steps == 0) {
        return {};
    }
    return record.can_resume ? RunList::tr("stopped") : RunList::tr("finished");
}

}  // namespace

RunList::RunList() {
    setObjectName("runs");
    setAccessibleName(tr("Runs"));
    setFont(pixel_font(12));
    setRootIsDecorated(false);
    setUniformRowHeights(true);
    setTextElideMode(Qt::ElideMiddle);
    setSelectionMode(ExtendedSelection);
    setHeaderLabels(
        {"#", tr("run"), tr("state"), tr("best score"), tr("peak"), tr("step time"), tr("steps")});
    for (const int column : {0, 3, 4, 5, 6}) {
        headerItem()->setTextAlignment(column, Qt::AlignRight | Qt::AlignVCenter);
    }
    header()->setStretchLastSection(false);
    header()->setSectionResizeMode(QHeaderView::ResizeToContents);
    header()->setSectionResizeMode(1, QHeaderView::Stretch);
    setSortingEnabled(true);
    sortByColumn(0, Qt::DescendingOrder);
}

void RunList::refresh(const std::set<std::filesystem::path>& folders) {
    std::set<std::pair<std::filesystem::file_time_type, std::filesystem::path>> oldest_first;
    std::set<std::filesystem::path> present;
    for (const std::filesystem::path& folder : folders) {
        for (const std::filesystem::path& run : find_runs(folder)) {
            std::error_code ignored;
            oldest_first.emplace(
                std::filesystem::last_write_time(RunFolder::metrics_in(run), ignored), run);
            present.insert(run);
        }
    }
    // They leave the map before the list, whose signals lead back here.
    std::vector<Row> gone;
    for (auto row = rows_.begin(); row != rows_.end();) {
        if (const auto place = row++; !present.contains(place->first)) {
            gone.push_back(std::move(rows_.extract(place).mapped()));
        }
    }
    for (const auto& [changed, run] : oldest_first) {
        if (const auto known = rows_.find(run); known == rows_.end() ||
                                                known->second.entry.record.is_training ||
                                                known->second.entry.record.changed != changed) {
            read_row(run);
            rows_.at(run).entry.record.changed = changed;  // a damaged run has no record to say so
        }
    }
}

void RunList::select(const std::filesystem::path& run) {
    std::error_code ignored;
    if (const auto found = rows_.find(std::filesystem::weakly_canonical(run, ignored));
        found != rows_.end()) {
        setCurrentItem(found->second.item.get());
    }
}

std::vector<const RunList::Entry*> RunList::selected() const {
    std::vector<const Entry*> entries;
    for (const auto& [run, row] : rows_) {
        if (row.item->isSelected()) {
            entries.push_back(&row.entry);
        }
    }
    std::ranges::sort(entries, {}, &Entry::number);
    return entries;
}

void RunList::read_row(const std::filesystem::path& run) {
    Row& row = rows_[run];
    if (!row.item) {
        row.entry.number = ++last_number_;
        row.item = std::make_unique<NumberRow>(this);
    }
    NumberRow& item = *row.item;
    item.set_number(0, row.entry.number, std::to_string(row.entry.number));
    item.setText(1, path_text(run.filename()));
    item.setToolTip(1, tooltip(path_text(run)));
    try {
        row.entry.record = read_run_record(run);
    } catch (const InputError& error) {
        row.entry.record.folder = run;
        row.entry.record.can_resume = false;
        item.setText(2, tr("damaged"));
        item.setToolTip(2, tooltip(error.what()));
        return;
    }
    const RunState& state = row.entry.record.state;
    const std::optional<Metrics> best = state.best ? state.best->metrics : state.validation;
    item.setText(2, state_text(row.entry.record));
    item.set_number(3, best ? best->score() : 0, best ? score_text(*best) : "");
    item.set_number(4, static_cast<double>(state.last.measured_peak_bytes),
                    format_bytes(state.last.measured_peak_bytes));
    item.set_number(5, state.median_milliseconds,
                    fmt::format("{:.1f} ms", state.median_milliseconds));
    item.set_number(6, static_cast<double>(state.last.step), format_count(state.last.step));
}

}  // namespace tidemark::ui
