#pragma once

#include <QTableView>

#include "engine/infer/scorer.h"

namespace tidemark::ui {

/// A row for each true class and a column for each predicted one, shaded by its share of the row.
class ConfusionView : public QTableView {
    Q_OBJECT

public:
    ConfusionView();

    void set_counts(Confusion counts, std::vector<std::string> classes);
};

}  // namespace tidemark::ui
