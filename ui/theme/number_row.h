#pragma once

#include <QTreeWidget>
#include <string>

#include "ui/theme/text.h"

namespace tidemark::ui {

/// A table's row that sorts by the number behind a cell's text, where it has one.
class NumberRow final : public QTreeWidgetItem {
public:
    using QTreeWidgetItem::QTreeWidgetItem;

    void set_number(int column, double number, const std::string& shown) {
        setText(column, number != 0 ? qt(shown) : QString());
        setData(column, Qt::UserRole, number);
        setTextAlignment(column, Qt::AlignRight | Qt::AlignVCenter);
    }

    void append(double number, const std::string& shown) {
        set_number(columnCount(), number, shown);
    }

    bool operator<(const QTreeWidgetItem& other) const override {
        const int column = treeWidget()->sortColumn();
        const QVariant number = data(column, Qt::UserRole);
        const QVariant others = other.data(column, Qt::UserRole);
        if (number.isValid() != others.isValid()) {
            return others.isValid();
        }
        return number.isValid() ? number.toDouble() < others.toDouble()
                                : text(column) < other.text(column);
    }
};

}  // namespace tidemark::ui
