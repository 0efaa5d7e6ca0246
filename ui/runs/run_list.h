#pragma once

#include <QTreeWidget>
#include <map>
#include <memory>
#include <set>

#include "engine/runs/run_record.h"
#include "ui/theme/number_row.h"

namespace tidemark::ui {

/// The runs in some folders, with their scores, peaks and step times. It numbers each as it finds
/// it.
class RunList : public QTreeWidget {
    Q_OBJECT

public:
    struct Entry {
        int number = 0;
        RunRecord record;
    };

    RunList();

    /// Looks again, and rereads only the runs that may have changed.
    void refresh(const std::set<std::filesystem::path>& folders);
    /// Does nothing for a run that is not listed.
    void select(const std::filesystem::path& run);
    /// In the order of their numbers.
    std::vector<const Entry*> selected() const;

private:
    struct Row {
        Entry entry;
        std::unique_ptr<NumberRow> item;
    };

    void read_row(const std::filesystem::path& run);

    std::map<std::filesystem::path, Row> rows_;
    int last_number_ = 0;
};

}  // namespace tidemark::ui
