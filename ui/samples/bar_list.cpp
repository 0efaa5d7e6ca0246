#include "ui/samples/bar_list.h"

#include <QHeaderView>
#include <QPainter>
#include <QStyledItemDelegate>

#include "ui/theme/labels.h"
#include "ui/theme/text.h"

namespace tidemark::ui {

namespace {

class BarDelegate final : public QStyledItemDelegate {
public:
    using QStyledItemDelegate::QStyledItemDelegate;

    void paint(QPainter* painter, const QStyleOptionViewItem& option,
               const QModelIndex& index) const override {
        QRectF bar = QRectF(option.rect).adjusted(0, 4, 0, -4);
        bar.setWidth(bar.width() * index.data(Qt::UserRole).toDouble());
        painter->fillRect(bar, index.data(Qt::ForegroundRole).value<QBrush>());
    }
};

}  // namespace

BarList::BarList(const QString& name) {
    setObjectName(name);
    setAccessibleName(name);
    setProperty("dense", true);
    setFont(pixel_font(11));
    setColumnCount(3);
    setHeaderHidden(true);
    setRootIsDecorated(false);
    setUniformRowHeights(true);
    setSelectionMode(NoSelection);
    setItemDelegateForColumn(1, new BarDelegate(this));
    header()->setStretchLastSection(false);
    header()->setMaximumSectionSize(130);
    header()->setSectionResizeMode(QHeaderView::ResizeToContents);
    header()->setSectionResizeMode(1, QHeaderView::Stretch);
}

void BarList::set_bars(const std::vector<Bar>& bars) {
    QList<QTreeWidgetItem*> items;
    for (const Bar& bar : bars) {
        auto* item = items.emplace_back(new QTreeWidgetItem({bar.name, "", bar.figure}));
        item->setToolTip(0, tooltip(bar.name));
        item->setData(1, Qt::UserRole, bar.length);
        item->setForeground(1, bar.color);
        item->setTextAlignment(2, Qt::AlignRight | Qt::AlignVCenter);
    }
    clear();
    addTopLevelItems(items);
}

}  // namespace tidemark::ui
