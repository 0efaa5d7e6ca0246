#include "ui/runs/run_list.h"

#include <QHeaderView>
#include <QtConcurrentMap>

#include <fmt/core.h>

#include "engine/metrics/report.h"
#include "engine/model/property_text.h"
#include "engine/model/settings.h"
#include "engine/runs/metrics_file.h"
#include "engine/runs/run_folder.h"
#include "engine/runs/sweep/search_space.h"
#include "engine/support/error.h"
#include "engine/support/text.h"
#include "ui/theme/plain_table.h"

namespace tidemark::ui {

namespace {

/// The settings come after these, and are shown before the last two.
enum RunColumn {
    number_column,
    name_column,
    state_column,
    score_column,
    peak_column,
    time_column,
    steps_column,
    tags_column,
    note_column,
    first_setting_column
};

QString state_text(const ListedRun& run) {
    const RunRecord& record = run.record;
    if (!run.damage.empty()) {
        return RunList::tr("damaged");
    }
    if (record.is_training) {
        return RunList::tr("training");
    }
    if (!record.failure.empty()) {
        return RunList::tr("diverged");
    }
    if (record.state.scheduled_steps == 0) {
        return {};
    }
    return record.can_resume ? RunList::tr("stopped") : RunList::tr("finished");
}

void fill_figures(NumberRow& item, const ListedRun& run) {
    const RunState& state = run.record.state;
    item.set_number(number_column, run.number, std::to_string(run.number));
    item.setText(name_column, run.name);
    item.setToolTip(name_column, tooltip(path_text(run.record.folder)));
    item.setText(state_column, state_text(run));
    item.setToolTip(state_column, tooltip(qt(run.damage + run.record.failure)));
    // The best come first in descending order, and those without a score last.
    const double sign = is_error(run.metric) ? -1 : 1;
    item.set_number(score_column, run.score ? sign * *run.score : -1e300, {});
    if (run.score) {
        const std::string figure = format_metric(run.metric, *run.score);
        item.setText(score_column,
                     qt(run.metric == "accuracy"
                            ? figure
                            : fmt::format("{} {}", title_of_metric(run.metric), figure)));
    }
    item.setToolTip(score_column, state.best
                                      ? RunList::tr("The best epoch is %1.").arg(state.best->epoch)
                                      : QString());
    item.set_number(peak_column, static_cast<double>(state.last.measured_peak_bytes),
                    format_bytes(state.last.measured_peak_bytes));
    item.set_number(time_column, state.median_milliseconds,
                    fmt::format("{:.1f} ms", state.median_milliseconds));
    item.set_number(steps_column, static_cast<double>(run.step), format_count(run.step));
    item.setText(tags_column, qt(joined(run.notes.tags, ", ")));
    item.setText(note_column, qt(run.notes.note));
    item.setToolTip(note_column, tooltip(qt(run.notes.note)));
}

}  // namespace

RunList::RunList() {
    make_plain_table(*this, tr("Runs"),
                     {"#", tr("run"), tr("state"), tr("score"), tr("peak"), tr("step time"),
                      tr("steps"), tr("tags"), tr("note")},
                     name_column, score_column);
    for (const int column : {tags_column, note_column}) {
        headerItem()->setTextAlignment(column, Qt::AlignLeft | Qt::AlignVCenter);
    }
    header()->setSectionResizeMode(name_column, QHeaderView::Interactive);
    header()->resizeSection(name_column, 190);
    header()->setMaximumSectionSize(420);
    header()->setStretchLastSection(true);
    setSelectionMode(ExtendedSelection);
    setSortingEnabled(true);
    sortByColumn(number_column, Qt::DescendingOrder);
}

RunList::Row RunList::read_row(const std::filesystem::path& run) {
    Row row;
    ListedRun& listed = row.run;
    std::error_code ignored;
    const bool is_of_sweep = std::filesystem::exists(sweep_file_in(run.parent_path()), ignored);
    listed.name =
        path_text(is_of_sweep ? run.parent_path().filename() / run.filename() : run.filename());
    try {
        listed.record = read_run_record(run);
        listed.notes = read_run_notes(run);
    } catch (const InputError& error) {
        listed.record = {
            .folder = run,
            .changed = std::filesystem::last_write_time(RunFolder::metrics_in(run), ignored)};
        listed.damage = error.what();
        return row;
    }
    const RunRecord& record = listed.record;
    row.settings = stated_settings(record.model);
    listed.step =
        record.is_training ? last_logged_step(RunFolder::metrics_in(run)) : record.state.last.step;
    if (const std::optional<Metrics> metrics = record.state.standing_metrics()) {
        const std::string monitor = TrainingSettings(record.model).monitor;
        listed.metric = metrics->deciding(monitor);
        listed.score = metrics->find(listed.metric);
    }
    return row;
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
    std::vector<Row> stale;
    for (const auto& [time, run] : oldest_first) {
        if (const auto known = rows_.find(run); known == rows_.end() ||
                                                known->second.run.record.is_training ||
                                                known->second.run.record.changed != time) {
            stale.emplace_back().run.record.folder = run;
        }
    }
    if (stale.empty() && gone.empty()) {
        return;
    }
    gone.clear();
    QtConcurrent::blockingMap(stale, [](Row& row) { row = read_row(row.run.record.folder); });
    setSortingEnabled(false);
    for (Row& row : stale) {
        take_row(std::move(row));
    }
    arrange();
}

void RunList::reread(const std::filesystem::path& run) {
    if (rows_.contains(run)) {
        take_row(read_row(run));
        arrange();
    }
}

void RunList::take_row(Row read) {
    Row& row = rows_[read.run.record.folder];
    const bool is_new = !row.item;
    read.run.number = is_new ? ++last_number_ : row.run.number;
    read.item = is_new ? std::make_unique<NumberRow>() : std::move(row.item);
    row = std::move(read);
    fill_figures(*row.item, row.run);
    fill_settings(row);
    if (is_new) {
        addTopLevelItem(row.item.get());
    }
}

void RunList::set_filter(const QString& text) {
    filter_ = text.split(' ', Qt::SkipEmptyParts);
    arrange();
}

void RunList::arrange() {
    setSortingEnabled(false);
    std::vector<const StatedSettings*> models;
    for (auto& [folder, row] : rows_) {
        QString words;
        for (const int column : {name_column, state_column, tags_column, note_column}) {
            words += row.item->text(column) + " ";
        }
        row.matches_filter = std::ranges::all_of(filter_, [&](const QString& word) {
            return words.contains(word, Qt::CaseInsensitive);
        });
        if (row.item->isHidden() == row.matches_filter) {
            row.item->setSelected(false);  // no button may act on a run that is not on show
            row.item->setHidden(!row.matches_filter);
        }
        if (row.matches_filter) {
            models.push_back(&row.settings);
        }
    }
    std::vector<SettingColumn> columns = differing_settings(models);
    columns.resize(std::min(columns.size(), max_setting_columns));
    if (columns != columns_) {
        columns_ = std::move(columns);
        setColumnCount(first_setting_column + static_cast<int>(columns_.size()));
        for (int column = first_setting_column; column < columnCount(); ++column) {
            const std::string key = columns_[column - first_setting_column].key();
            headerItem()->setText(column, qt(short_key(key)));
            headerItem()->setToolTip(column, tooltip(qt(key)));
            headerItem()->setTextAlignment(column, Qt::AlignRight | Qt::AlignVCenter);
        }
        for (const int column : {tags_column, note_column}) {
            header()->moveSection(header()->visualIndex(column), columnCount() - 1);
        }
        // One signal for all the cells: the view would measure its columns again for each.
        const QSignalBlocker blocker(model());
        for (const auto& [folder, row] : rows_) {
            fill_settings(row);
        }
    }
    setSortingEnabled(true);
    doItemsLayout();
    Q_EMIT changed();
}

void RunList::fill_settings(const Row& row) const {
    int column = first_setting_column;
    for (const SettingColumn& setting : columns_) {
        const std::optional<PropertyValue> value = setting.value_in(row.settings);
        const bool is_number = value && (value->is<double>() || value->is<std::int64_t>());
        const QString text = value ? qt(to_text(*value)) : QString();
        row.item->setData(column, Qt::UserRole, is_number ? value->number() : QVariant());
        row.item->setTextAlignment(column, Qt::AlignRight | Qt::AlignVCenter);
        row.item->setText(column++,
                          setting.spec->kind == PropertyKind::path ? text.section('/', -1) : text);
    }
}

void RunList::select(const std::filesystem::path& run) {
    std::error_code ignored;
    if (const auto found = rows_.find(std::filesystem::weakly_canonical(run, ignored));
        found != rows_.end()) {
        setCurrentItem(found->second.item.get(), 0,
                       QItemSelectionModel::ClearAndSelect | QItemSelectionModel::Rows);
    }
}

std::vector<const ListedRun*> RunList::runs_where(
    const std::function<bool(const Row&)>& is_wanted) const {
    std::vector<const ListedRun*> runs;
    for (const auto& [folder, row] : rows_) {
        if (row.item && is_wanted(row)) {
            runs.push_back(&row.run);
        }
    }
    std::ranges::sort(runs, {}, &ListedRun::number);
    return runs;
}

std::vector<const ListedRun*> RunList::selected() const {
    return runs_where([](const Row& row) { return row.matches_filter && row.item->isSelected(); });
}

std::vector<const ListedRun*> RunList::on_show() const {
    return runs_where([](const Row& row) { return row.matches_filter; });
}

std::vector<const ListedRun*> RunList::in_training() const {
    return runs_where([](const Row& row) { return row.run.record.is_training; });
}

}  // namespace tidemark::ui
