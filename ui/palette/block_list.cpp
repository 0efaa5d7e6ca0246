#include "ui/palette/block_list.h"

#include <QApplication>
#include <QLineEdit>
#include <QMouseEvent>
#include <QTreeWidgetItemIterator>
#include <QVBoxLayout>

#include "engine/blocks/presets.h"
#include "ui/document/examples.h"
#include "ui/theme/icons.h"
#include "ui/theme/text.h"
#include "ui/theme/theme.h"

namespace tidemark::ui {
namespace {

constexpr int id_role = Qt::UserRole;

const Preset* preset_of(const QTreeWidgetItem* item) {
    const std::string id = item == nullptr ? "" : item->data(0, id_role).toString().toStdString();
    const auto found =
        std::ranges::find(presets(), id, [](const Preset& preset) { return preset.node.id; });
    return found == presets().end() ? nullptr : &*found;
}

}  // namespace

BlockList::BlockList() {
    setAccessibleName(tr("Blocks"));
    setHeaderHidden(true);
    setRootIsDecorated(false);
    setItemsExpandable(false);
    setIndentation(6);
    for (const Preset& preset : presets()) {
        auto* item = new QTreeWidgetItem(section(qt(title_of(preset.kind))), {qt(preset.title)});
        item->setData(0, id_role, qt(preset.node.id));
        item->setToolTip(
            0,
            tooltip(
                qt(preset.help) + "\n" +
                tr("Drag it to the canvas, or double-click to add it after the selected block.")));
    }
    for (const QString& name : example_names()) {
        auto* item = new QTreeWidgetItem(section(tr("Examples")), {name});
        item->setIcon(0, icon("file"));
        item->setToolTip(0, tr("Double-click to open."));
    }
    paint_swatches();
    expandAll();
}

void BlockList::filter(const QString& text) {
    setCurrentItem(nullptr);
    for (int index = 0; index < topLevelItemCount(); ++index) {
        QTreeWidgetItem* heading = topLevelItem(index);
        heading->setHidden(true);
        for (int row = 0; row < heading->childCount(); ++row) {
            QTreeWidgetItem* item = heading->child(row);
            const QString words =
                heading->text(0) + " " + item->text(0) + " " + item->data(0, id_role).toString();
            item->setHidden(!words.contains(text.trimmed(), Qt::CaseInsensitive));
            heading->setHidden(heading->isHidden() && item->isHidden());
            if (!item->isHidden() && currentItem() == nullptr && !text.isEmpty()) {
                setCurrentItem(item);
            }
        }
    }
}

void BlockList::choose_current() {
    if (const Preset* preset = preset_of(currentItem())) {
        Q_EMIT block_chosen(*preset);
    } else if (currentItem() != nullptr && currentItem()->parent() != nullptr) {
        Q_EMIT example_chosen(currentItem()->text(0));
    }
}

QTreeWidgetItem* BlockList::item_for(const QString& id) const {
    const auto found =
        model()->match(model()->index(0, 0), id_role, id, 1, Qt::MatchExactly | Qt::MatchRecursive);
    return found.isEmpty() ? nullptr : itemFromIndex(found.front());
}

void BlockList::mousePressEvent(QMouseEvent* event) {
    QTreeWidget::mousePressEvent(event);
    end_drag();
    held_ = event->button() == Qt::LeftButton ? preset_of(itemAt(event->pos())) : nullptr;
    pressed_at_ = event->pos();
}

void BlockList::mouseMoveEvent(QMouseEvent* event) {
    if (held_ == nullptr) {
        return;
    }
    dragging_ = dragging_ ||
                (event->pos() - pressed_at_).manhattanLength() >= QApplication::startDragDistance();
    if (dragging_) {
        viewport()->setCursor(Qt::ClosedHandCursor);
        Q_EMIT dragged(*held_, viewport()->mapToGlobal(event->pos()));
    }
}

void BlockList::mouseReleaseEvent(QMouseEvent* event) {
    QTreeWidget::mouseReleaseEvent(event);
    if (dragging_) {
        Q_EMIT dropped(*held_, viewport()->mapToGlobal(event->pos()));
    }
    end_drag();
}

void BlockList::mouseDoubleClickEvent(QMouseEvent* event) {
    if (itemAt(event->pos()) == currentItem()) {
        choose_current();
    }
}

void BlockList::keyPressEvent(QKeyEvent* event) {
    if (event->key() == Qt::Key_Escape) {
        end_drag();
    } else if (event->key() == Qt::Key_Return || event->key() == Qt::Key_Enter) {
        choose_current();
    } else {
        QTreeWidget::keyPressEvent(event);
    }
}

void BlockList::changeEvent(QEvent* event) {
    QTreeWidget::changeEvent(event);
    if (event->type() == QEvent::PaletteChange) {
        paint_swatches();
    }
}

QTreeWidgetItem* BlockList::section(const QString& title) {
    if (const auto found = findItems(title, Qt::MatchExactly); !found.isEmpty()) {
        return found.front();
    }
    auto* heading = new QTreeWidgetItem(this, {title});
    heading->setFlags(Qt::ItemIsEnabled);
    QFont small = font();
    small.setPointSizeF(small.pointSizeF() * 0.88);
    small.setBold(true);
    heading->setFont(0, small);
    return heading;
}

void BlockList::paint_swatches() {
    const Theme& theme = Theme::of(QApplication::palette());
    for (QTreeWidgetItemIterator item(this); *item != nullptr; ++item) {
        if (const Preset* preset = preset_of(*item)) {
            (*item)->setIcon(0, swatch(theme.color_of(preset->kind)));
        } else if ((*item)->parent() == nullptr) {
            (*item)->setForeground(0, theme.muted);
        }
    }
}

void BlockList::end_drag() {
    held_ = nullptr;
    if (std::exchange(dragging_, false)) {
        viewport()->unsetCursor();
        Q_EMIT drag_ended();
    }
}

QWidget* with_search_box(BlockList* list) {
    auto* search = new QLineEdit;
    search->setPlaceholderText(BlockList::tr("Search blocks"));
    search->setAccessibleName(search->placeholderText());
    search->setClearButtonEnabled(true);
    QObject::connect(search, &QLineEdit::textChanged, list, &BlockList::filter);
    QObject::connect(search, &QLineEdit::returnPressed, list, [=] {
        list->choose_current();
        search->clear();
    });
    auto* panel = new QWidget;
    panel->setFocusProxy(search);
    auto* layout = new QVBoxLayout(panel);
    layout->setContentsMargins(6, 2, 6, 0);
    layout->addWidget(search);
    layout->addWidget(list);
    return panel;
}

}  // namespace tidemark::ui
