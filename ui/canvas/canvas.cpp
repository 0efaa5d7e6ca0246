#include "ui/canvas/canvas.h"

#include <QApplication>
#include <QMouseEvent>

#include "ui/canvas/inline_field.h"
#include "ui/canvas/minimap.h"
#include "ui/canvas/navigation.h"
#include "ui/document/analyzer.h"
#include "ui/document/layout.h"
#include "ui/document/selection_commands.h"
#include "ui/palette/library.h"
#include "ui/palette/search.h"
#include "ui/theme/text.h"
#include "ui/theme/theme.h"

namespace tidemark::ui {

namespace {

/// How near to a port a press must be, in pixels on the screen.
constexpr double port_reach = 9;
/// The least zoom at which a block that was jumped to is shown.
constexpr double legible_zoom = 0.8;

QPoint direction_of(int key) {
    switch (key) {
    case Qt::Key_Left:
        return {-1, 0};
    case Qt::Key_Right:
        return {1, 0};
    case Qt::Key_Up:
        return {0, -1};
    case Qt::Key_Down:
        return {0, 1};
    default:
        return {};
    }
}

/// Qt's scenes extend a selection with Ctrl alone.
void let_shift_extend(QMouseEvent& event) {
    if (event.modifiers().testFlag(Qt::ShiftModifier)) {
        event.setModifiers(Qt::ControlModifier);
    }
}

}  // namespace

Canvas::Canvas(Document& document, const Analyzer& analyzer, const Library& library)
    : document_(document),
      analyzer_(analyzer),
      library_(library),
      scene_(document, analyzer),
      minimap_(new Minimap(document, *this)) {
    setScene(&scene_);
    setAccessibleName(tr("Canvas"));
    setDragMode(RubberBandDrag);
    setAcceptDrops(false);  // a dropped file is the window's
    connect(&document_, &Document::scope_changed, this, [this] {
        wire_drag_.reset();
        fit();
    });
    // A gesture that is under way may name blocks that are gone.
    connect(&document_, &Document::changed, this, [this] {
        wire_drag_.reset();
        for (QWidget* popup : findChildren<QWidget*>("search_popup")) {
            popup->close();
        }
    });
    connect(&scene_, &GraphScene::updated, viewport(), qOverload<>(&QWidget::update));
    connect(&document_, &Document::selection_changed, this, &Canvas::reveal_selection);
}

Canvas::~Canvas() {
    setScene(nullptr);
}

void Canvas::show_minimap(bool shown) {
    minimap_->setVisible(shown);
}

QPointF Canvas::cursor_point() const {
    const QPoint local = viewport()->mapFromGlobal(QCursor::pos());
    return viewport()->rect().contains(local) && itemAt(local) == nullptr ? mapToScene(local)
                                                                          : free_point();
}

void Canvas::ask(const QString& name, const QString& text,
                 const std::function<void(const QString&)>& accept) {
    if (!document_.selection().empty()) {
        const QRectF body = scene_.block(*document_.selection().begin())->body();
        ensureVisible(body, 8, 8);
        ask_inline(*this, mapFromScene(body.center()), name, text, accept);
    }
}

void Canvas::preview_block(const Preset& preset, QPoint global) {
    if (!preview_) {
        preview_ = std::make_unique<BlockItem>("");
        preview_->set_card(card_for(preset.node));
        preview_->setOpacity(0.7);
        preview_->setZValue(3);
        scene_.addItem(preview_.get());
    }
    const QPoint local = viewport()->mapFromGlobal(global);
    preview_->setVisible(viewport()->rect().contains(local));
    preview_->setPos(mapToScene(local) - QPointF(0, size_of(preset.node).height() / 2));
    scene_.highlight(preview_->isVisible() ? scene_.wire_under(*preview_) : std::nullopt);
}

void Canvas::drop_block(const Preset& preset, QPoint global) {
    preview_block(preset, global);
    const bool lands = preview_->isVisible();
    const commands::Placement placement{preview_->pos(),
                                        scene_.wire_under(*preview_).value_or(Wire{})};
    end_preview();
    if (lands) {
        stop_fitting();
        commands::add_block(document_, preset, placement);
        setFocus();
    }
}

void Canvas::end_preview() {
    preview_.reset();
    scene_.highlight(std::nullopt);
}

void Canvas::append_block(const Preset& preset) {
    commands::add_block(document_, preset, commands::after_selection(document_, free_point()));
}

void Canvas::pick_block() {
    pick_block_for(commands::after_selection(document_, cursor_point()));
}

bool Canvas::event(QEvent* event) {
    // Shift+Tab and Ctrl+Tab still move the focus on.
    if (const auto* key = dynamic_cast<QKeyEvent*>(event);
        key != nullptr && event->type() == QEvent::KeyPress && key->key() == Qt::Key_Tab &&
        key->modifiers() == Qt::NoModifier) {
        pick_block();
        return true;
    }
    return ZoomView::event(event);
}

void Canvas::mousePressEvent(QMouseEvent* event) {
    const QPointF point = mapToScene(event->pos());
    if (const auto* item = dynamic_cast<BlockItem*>(itemAt(event->pos()));
        item != nullptr && event->button() == Qt::RightButton && !item->isSelected()) {
        document_.select({item->id()});  // for the menu
    }
    if (starts_pan(*event) || press_fix(point)) {
        return;
    }
    wire_drag_ = WireDrag::start(scene_, point, std::min(port_reach / zoom(), 14.0));
    if (!wire_drag_) {
        let_shift_extend(*event);
        ZoomView::mousePressEvent(event);
    }
}

void Canvas::mouseMoveEvent(QMouseEvent* event) {
    if (continues_pan(*event)) {
        return;
    }
    if (wire_drag_) {
        wire_drag_->move_to(mapToScene(event->pos()), document_.list());
        viewport()->setCursor(wire_drag_->is_refused() ? Qt::ForbiddenCursor : Qt::ArrowCursor);
        return;
    }
    ZoomView::mouseMoveEvent(event);
    if (scene_.mouseGrabberItem() != nullptr) {
        is_moving_blocks_ = true;
        const std::optional<Wire> wire = wire_under_moved_block();
        scene_.highlight(wire);
        // Wires would make way for a block that is meant to land on one.
        if (const Node* node = document_.selected_node();
            node == nullptr || scene_.is_wired(node->id)) {
            scene_.route_wires();
        }
    }
}

void Canvas::mouseReleaseEvent(QMouseEvent* event) {
    if (ends_pan(*event)) {
        return;
    }
    if (const auto drag = std::move(wire_drag_)) {
        viewport()->setCursor(Qt::ArrowCursor);
        if (const auto loose = drag->drop(document_)) {
            pick_block_for({mapToScene(event->pos()), *loose});
        }
        return;
    }
    let_shift_extend(*event);
    ZoomView::mouseReleaseEvent(event);
    if (!std::exchange(is_moving_blocks_, false)) {
        return;
    }
    if (const auto wire = wire_under_moved_block()) {
        commands::insert_block(document_, document_.selected_node()->id, *wire);
    } else {
        commands::commit_positions(document_, scene_);
    }
}

void Canvas::mouseDoubleClickEvent(QMouseEvent* event) {
    const QPointF point = mapToScene(event->pos());
    const auto* item = dynamic_cast<BlockItem*>(itemAt(event->pos()));
    const auto* wire = dynamic_cast<WireItem*>(itemAt(event->pos()));
    const Node* node = item == nullptr ? nullptr : document_.list().find(item->id());
    if (event->button() == Qt::LeftButton && item == nullptr) {
        pick_block_for({point, wire == nullptr ? Wire{} : wire->wire()});
    } else if (event->button() == Qt::LeftButton && node != nullptr && !node->lists.empty()) {
        const bool on_g = item->card().branches.size() > 1 &&
                          item->branch_rect(1).adjusted(12, 0, 0, 0).contains(point);
        enter(*node, on_g ? "g" : node->lists.begin()->first);
    } else if (event->button() == Qt::LeftButton && node != nullptr &&
               node == document_.selected_node()) {
        edit_in_place();
    } else {
        mousePressEvent(event);
    }
}

void Canvas::keyPressEvent(QKeyEvent* event) {
    const Node* node = document_.selected_node();
    const int key = event->key();
    if (key == Qt::Key_Escape && wire_drag_) {
        wire_drag_.reset();
        viewport()->setCursor(Qt::ArrowCursor);
    } else if (key == Qt::Key_Escape && !document_.scope().empty()) {
        const std::string owner = document_.scope().back().owner;
        document_.enter({document_.scope().begin(), document_.scope().end() - 1});
        document_.select({owner});
    } else if (key == Qt::Key_Escape) {
        document_.select({});
    } else if ((key == Qt::Key_Return || key == Qt::Key_Enter) && node != nullptr &&
               !node->lists.empty()) {
        enter(*node, node->lists.contains("f") && event->modifiers().testFlag(Qt::ShiftModifier)
                         ? "g"
                         : node->lists.begin()->first);
    } else if ((key == Qt::Key_Return || key == Qt::Key_Enter) && node != nullptr) {
        edit_in_place();
    } else if (!direction_of(key).isNull()) {
        press_arrow(direction_of(key), event->modifiers());
    } else {
        ZoomView::keyPressEvent(event);
    }
}

void Canvas::resizeEvent(QResizeEvent* event) {
    minimap_->move(width() - minimap_->width() - 8, height() - minimap_->height() - 8);
    ZoomView::resizeEvent(event);
}

void Canvas::drawBackground(QPainter* painter, const QRectF& rect) {
    painter->fillRect(rect, Theme::of(QApplication::palette()).canvas);
}

void Canvas::drawForeground(QPainter* painter, const QRectF& /*rect*/) {
    const Theme& theme = Theme::of(QApplication::palette());
    painter->save();
    painter->resetTransform();
    painter->setPen(theme.muted);
    if (scene_.blocks().empty()) {
        painter->drawText(
            viewport()->rect(), Qt::AlignCenter | Qt::TextWordWrap,
            tr("Press Tab, type “input” and press Enter. Each further Tab adds the next block.\n"
               "Or drag blocks from the palette, and wire them from the dot under each."));
    }
    painter->setBackground(theme.canvas);
    painter->setBackgroundMode(Qt::OpaqueMode);
    painter->drawText(viewport()->rect().adjusted(10, 0, 0, -6), Qt::AlignLeft | Qt::AlignBottom,
                      scene_.legend());
    painter->restore();
}

QRect Canvas::covered_rect() const {
    return minimap_->isHidden() ? QRect() : minimap_->geometry();
}

QPointF Canvas::free_point() const {
    return scene_.blocks().empty()
               ? mapToScene(viewport()->width() / 2, 30)
               : scene_.itemsBoundingRect().topRight() + QPointF(card_size.width() * 0.7, 0);
}

void Canvas::pick_block_for(const commands::Placement& placement) {
    std::vector<Preset> offered;
    std::vector<SearchEntry> entries;
    for (const Preset& preset : library_.entries()) {
        const Card card = card_for(preset.node);
        const bool suits =
            placement.takes_readers || ((card.has_input || placement.wire.source.empty()) &&
                                        (card.has_output || placement.wire.reader.empty()));
        if (suits && (preset.kind != BlockKind::terminal || !document_.list().is_nested()) &&
            std::ranges::count(offered, preset.title, &Preset::title) == 0) {
            offered.push_back(preset);
            entries.push_back(search_entry(preset));
        }
    }
    const QPoint cursor = viewport()->mapFromGlobal(QCursor::pos());
    const QPoint at = viewport()->rect().contains(cursor) ? cursor : viewport()->rect().center();
    pop_up_search(this, viewport()->mapToGlobal(at), tr("Add a block"), std::move(entries),
                  [=, this](std::size_t index) {
                      commands::add_block(document_, offered[index], placement);
                      setFocus();
                  });
}

bool Canvas::press_fix(QPointF point) {
    for (const auto& [id, item] : scene_.blocks()) {
        for (qsizetype index = 0; index < item->card().fixes.size(); ++index) {
            if (BlockItem::shows_details(zoom()) && !item->callout_rect().isNull() &&
                item->fix_rect(index).contains(point)) {
                commands::apply(document_,
                                *analyzer_.fixes_in(path_prefix(document_.scope()) + id).at(index));
                return true;
            }
        }
    }
    return false;
}

std::optional<Wire> Canvas::wire_under_moved_block() const {
    const Node* node = document_.selected_node();
    return node == nullptr ? std::nullopt : scene_.wire_under(*scene_.block(node->id));
}

void Canvas::enter(const Node& node, const std::string& list) {
    commands::enter_list(document_, document_.scope(), {node.id, list});
}

void Canvas::edit_in_place() {
    if (const QString text = commands::settings_text(*document_.selected_node()); !text.isEmpty()) {
        ask(tr("settings"), text,
            [this](const QString& typed) { commands::set_settings(document_, typed); });
    }
}

void Canvas::press_arrow(QPoint direction, Qt::KeyboardModifiers modifiers) {
    const Graph& list = document_.list();
    const Selection& selected = document_.selection();
    if (modifiers.testFlag(Qt::ControlModifier)) {
        commands::nudge(document_, direction * 20);
    } else if (selected.empty() && !list.nodes.empty()) {
        document_.select({list.nodes.front().id});
    } else if (!selected.empty()) {
        if (const Node* next = neighbour_of(
                list, *list.find(selected.contains(current_) ? current_ : *selected.begin()),
                direction)) {
            Selection ids = modifiers.testFlag(Qt::ShiftModifier) ? selected : Selection{};
            ids.insert(current_ = next->id);
            ensureVisible(rect_of(*next), 8, 8);
            document_.select(std::move(ids));
        }
    }
}

void Canvas::reveal_selection() {
    const Node* node = document_.selected_node();
    const BlockItem* item = node == nullptr ? nullptr : scene_.block(node->id);
    setAccessibleDescription(item == nullptr ? QString()
                                             : item->card().title + ". " + item->card().tooltip);
    // What the mouse is selecting is in view already, and must not move under it.
    if (item == nullptr || (QGuiApplication::mouseButtons() != Qt::NoButton && hasFocus())) {
        return;
    }
    if (!BlockItem::shows_details(zoom()) && !hasFocus()) {
        zoom_by(legible_zoom / zoom());
        look_at(item->body().center());
    }
    ensureVisible(item->sceneBoundingRect(), 8, 8);
}

}  // namespace tidemark::ui
