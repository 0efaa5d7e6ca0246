#pragma once

#include <QTreeWidget>
#include <map>
#include <memory>
#include <set>

#include "engine/runs/run_notes.h"
#include "engine/runs/run_record.h"
#include "ui/runs/setting_columns.h"
#include "ui/theme/number_row.h"

namespace tidemark::ui {

/// A run as the list has it.
struct ListedRun {
    int number = 0;
    RunRecord record;
    RunNotes notes;
    /// Why it cannot be read; else empty.
    std::string damage;
    /// The last that it has logged.
    std::int64_t step = 0;
    /// The name of the metric that it goes by, and that of its standing weights.
    std::string metric;
    std::optional<double> score;

    /// With its sweep's, if it is in one.
    QString name;
};

/// The runs in some folders, with their scores, peaks and step times, and the settings in which
/// they differ. It numbers each as it finds it.
class RunList : public QTreeWidget {
    Q_OBJECT

public:
    static constexpr std::size_t max_setting_columns = 12;

    RunList();

    /// Looks again, and rereads only the runs that may have changed.
    void refresh(const std::set<std::filesystem::path>& folders);
    /// Hides the runs that lack any of its words in their name, state, tags and note.
    void set_filter(const QString& text);
    /// These two do nothing for a run that is not listed.
    void select(const std::filesystem::path& run);
    void reread(const std::filesystem::path& run);

    // In the order of their numbers.
    std::vector<const ListedRun*> selected() const;
    std::vector<const ListedRun*> on_show() const;
    std::vector<const ListedRun*> in_training() const;

signals:
    /// Runs have come or gone, or have other figures.
    void changed();

private:
    struct Row {
        ListedRun run;
        StatedSettings settings;
        std::unique_ptr<NumberRow> item;
        bool matches_filter = true;
    };

    static Row read_row(const std::filesystem::path& run);
    std::vector<const ListedRun*> runs_where(
        const std::function<bool(const Row&)>& is_wanted) const;
    void take_row(Row read);
    /// After rows or the filter have changed.
    void arrange();
    void fill_settings(const Row& row) const;

    std::map<std::filesystem::path, Row> rows_;
    std::vector<SettingColumn> columns_;
    QStringList filter_;
    int last_number_ = 0;
};

}  // namespace tidemark::ui
