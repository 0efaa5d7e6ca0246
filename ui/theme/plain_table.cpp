#include "ui/theme/plain_table.h"

#include <QHeaderView>

#include "ui/theme/labels.h"

namespace tidemark::ui {

void make_plain_table(QTreeWidget& table, const QString& name, const QStringList& headings,
                      int wide, int first_numeric) {
    table.setObjectName(name.toLower());
    table.setAccessibleName(name);
    table.setFont(pixel_font(12));
    table.setRootIsDecorated(false);
    table.setUniformRowHeights(true);
    table.setTextElideMode(Qt::ElideMiddle);
    table.setHeaderLabels(headings);
    for (int column = first_numeric; column < table.columnCount(); ++column) {
        table.headerItem()->setTextAlignment(column, Qt::AlignRight | Qt::AlignVCenter);
    }
    table.header()->setStretchLastSection(false);
    table.header()->setResizeContentsPrecision(50);
    table.header()->setSectionResizeMode(QHeaderView::ResizeToContents);
    table.header()->setSectionResizeMode(wide, QHeaderView::Stretch);
}

}  // namespace tidemark::ui
