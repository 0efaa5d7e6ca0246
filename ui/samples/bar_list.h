#pragma once

#include <QTreeWidget>

namespace tidemark::ui {

struct Bar {
    QString name;
    /// From 0 to 1.
    double length = 0;
    QString figure;
    QColor color;
};

/// Names, each with a bar and a figure.
class BarList : public QTreeWidget {
    Q_OBJECT

public:
    explicit BarList(const QString& name);

    void set_bars(const std::vector<Bar>& bars);
};

}  // namespace tidemark::ui
