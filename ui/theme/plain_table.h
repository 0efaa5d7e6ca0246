#pragma once

#include <QTreeWidget>

namespace tidemark::ui {

/// Makes a tree a flat table with these headings. The column `wide` takes the room that the others
/// leave, and those from `first_numeric` on have their headings to the right.
void make_plain_table(QTreeWidget& table, const QString& name, const QStringList& headings,
                      int wide, int first_numeric);

}  // namespace tidemark::ui
