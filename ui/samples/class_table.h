#pragma once

#include <QTreeWidget>

#include "engine/infer/evaluation.h"

namespace tidemark::ui {

/// A sortable row for each class: how often it occurs, its precision, its recall, and its F1 or
/// Dice score. Without a confusion matrix there is only the last.
class ClassTable : public QTreeWidget {
    Q_OBJECT

public:
    ClassTable();

    void set_evaluation(const Evaluation& evaluation);
};

}  // namespace tidemark::ui
