#pragma once

#include <QTableView>
#include <memory>

#include "engine/data/dataset.h"

namespace tidemark::ui {

/// A split's samples as rows: the target, and then each column as it was read.
class SampleTable : public QTableView {
    Q_OBJECT

public:
    SampleTable();

    /// Rows are read while they are drawn, so the data must be in memory.
    static bool suits(const Dataset& data);
    /// Null for none.
    void set_samples(std::shared_ptr<const Dataset> samples, Split split);
};

}  // namespace tidemark::ui
