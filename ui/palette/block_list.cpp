#include "ui/palette/block_list.h"

#include <QApplication>
#include <QLabel>
#include <QLineEdit>
#include <QMenu>
#include <QMouseEvent>
#include <QTreeWidgetItemIterator>
#include <QVBoxLayout>

#include "ui/document/examples.h"
#include "ui/palette/search.h"
#include "ui/theme/icons.h"
#include "ui/theme/text.h"
#include "ui/theme/theme.h"

namespace tidemark::ui {
namespace {

constexpr int place_role = Qt::UserRole;
constexpr int example_role = Qt::UserRole + 1;

}  // namespace

BlockList::BlockList(Library& library) : library_(library) {
    setAccessibleName(tr("Blocks"));
    setHeaderHidden(true);
    setRootIsDecorated(false);
    setItemsExpandable(false);
    setIndentation(6);
    connect(&library_, &Library::changed, this, &BlockList::fill);
    fill();
}

void BlockList::filter(const QString& text) {
    setCurrentItem(nullptr);
    int best = std::numeric_limits<int>::max();
    for (int index = 0; index < topLevelItemCount(); ++index) {
        QTreeWidgetItem* heading = topLevelItem(index);
        heading->setHidden(true);
        for (int row = 0; row < heading->childCount(); ++row) {
            QTreeWidgetItem* item = heading->child(row);
            const Preset* preset = preset_of(item);
            const auto rank =
                match_rank(preset != nullptr ? search_entry(*preset)
                                             : SearchEntry{item->text(0), heading->text(0)},
                           text);
            item->setHidden(!rank);
            heading->setHidden(heading->isHidden() && item->isHidden());
            if (rank && *rank < best && !text.isEmpty()) {
                best = *rank;
                setCurrentItem(item);
            }
        }
    }
}

void BlockList::choose_current() {
    if (const Preset* preset = preset_of(currentItem())) {
        Q_EMIT block_chosen(*preset);
    } else if (currentItem() != nullptr && currentItem()->parent() != nullptr) {
        Q_EMIT example_chosen(currentItem()->data(0, example_role).toString());
    }
}

QTreeWidgetItem* BlockList::item_for(const QString& title) const {
    const auto found = findItems(title, Qt::MatchExactly | Qt::MatchRecursive);
    const auto entry = std::ranges::find_if(
        found, [](const QTreeWidgetItem* item) { return item->parent() != nullptr; });
    return entry == found.end() ? nullptr : *entry;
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

void BlockList::contextMenuEvent(QContextMenuEvent* event) {
    if (const Preset* preset = preset_of(currentItem());
        preset != nullptr && Library::is_saved(*preset)) {
        auto* menu = new QMenu(this);
        menu->setAttribute(Qt::WA_DeleteOnClose);
        menu->addAction(tr("Remove from the Palette"), this,
                        [this, saved = *preset] { library_.remove(saved); });
        menu->popup(event->globalPos());
    }
}

void BlockList::changeEvent(QEvent* event) {
    QTreeWidget::changeEvent(event);
    if (event->type() == QEvent::PaletteChange) {
        fill();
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
    heading->setForeground(0, Theme::of(QApplication::palette()).muted);
    return heading;
}

const Preset* BlockList::preset_of(const QTreeWidgetItem* item) const {
    const QVariant place = item == nullptr ? QVariant() : item->data(0, place_role);
    return place.isValid() ? &library_.entries().at(place.toInt()) : nullptr;
}

void BlockList::fill() {
    end_drag();
    clear();
    int place = 0;
    for (const Preset& preset : library_.entries()) {
        const SearchEntry entry = search_entry(preset);
        auto* item = new QTreeWidgetItem(section(entry.detail), {entry.title});
        item->setData(0, place_role, place++);
        item->setIcon(0, entry.icon);
        item->setToolTip(0, tooltip(entry.help + "\n" +
                                    tr("Drag it to the canvas or onto a wire, or double-click to "
                                       "add it after the selected block.")));
    }
    for (const Example& example : examples()) {
        auto* item = new QTreeWidgetItem(section(tr("Examples")), {example.title});
        item->setData(0, example_role, example.name);
        item->setIcon(0, icon("file"));
        item->setToolTip(0, tooltip(example.sentence + "\n" + tr("Double-click to open.")));
    }
    expandAll();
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
    QLabel* nothing = make_no_match_label();
    QObject::connect(search, &QLineEdit::textChanged, list, [=](const QString& text) {
        list->filter(text);
        nothing->setVisible(!text.isEmpty() && list->currentItem() == nullptr);
    });
    QObject::connect(search, &QLineEdit::returnPressed, list, [=] {
        list->choose_current();
        search->clear();
    });
    auto* panel = new QWidget;
    panel->setFocusProxy(search);
    auto* layout = new QVBoxLayout(panel);
    layout->setContentsMargins(6, 2, 6, 0);
    layout->addWidget(search);
    layout->addWidget(nothing);
    layout->addWidget(list);
    return panel;
}

}  // namespace tidemark::ui
