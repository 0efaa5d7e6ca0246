#include "ui/canvas/graph_scene.h"

#include <QScopedValueRollback>
#include <algorithm>
#include <cmath>

#include "ui/document/analyzer.h"
#include "ui/document/layout.h"
#include "ui/theme/text.h"

namespace tidemark::ui {

GraphScene::GraphScene(Document& document, const Analyzer& analyzer)
    : document_(document), analyzer_(analyzer) {
    // The analyzer was connected first, so it is up to date by the time that these run.
    connect(&document_, &Document::changed, this, &GraphScene::rebuild);
    connect(&document_, &Document::scope_changed, this, [this] {
        if (scope_ != document_.scope()) {
            rebuild();
        }
    });
    connect(&document_, &Document::selection_changed, this, &GraphScene::show_selection);
    connect(&analyzer_, &Analyzer::updated, this, &GraphScene::update_cards);
    connect(this, &QGraphicsScene::selectionChanged, this, &GraphScene::report_selection);
    rebuild();
}

GraphScene::~GraphScene() {
    blockSignals(true);  // the items deselect themselves as they go
}

BlockItem* GraphScene::block(std::string_view id) const {
    const auto found = blocks_.find(id);
    return found == blocks_.end() ? nullptr : found->second.get();
}

void GraphScene::route_wires() {
    std::vector<QRectF> cards;
    cards.reserve(blocks_.size());
    for (const auto& [id, item] : blocks_) {
        cards.push_back(item->body());
    }
    const Router router(std::move(cards));
    for (const auto& item : wires_) {
        item->set_route(router.route(block(item->wire().source)->output_port(),
                                     block(item->wire().reader)->input_port()));
    }
}

bool GraphScene::is_wired(std::string_view id) const {
    return std::ranges::any_of(wires_, [&](const auto& item) {
        return item->wire().source == id || item->wire().reader == id;
    });
}

std::optional<Wire> GraphScene::wire_under(const BlockItem& item) const {
    if (!item.card().has_input || !item.card().has_output || is_wired(item.id())) {
        return std::nullopt;
    }
    const QRectF middle =
        item.body().adjusted(item.body().width() / 4, 0, -item.body().width() / 4, 0);
    const auto found = std::ranges::find_if(wires_, [&](const auto& wire) {
        return wire->boundingRect().intersects(middle) && wire->shape().intersects(middle);
    });
    return found == wires_.end() ? std::nullopt : std::optional((*found)->wire());
}

void GraphScene::highlight(const std::optional<Wire>& wire) {
    for (const auto& item : wires_) {
        item->set_highlighted(item->wire() == wire);
    }
}

void GraphScene::set_tint(Tint tint) {
    tint_ = tint;
    update_cards();
}

void GraphScene::set_holdings(const PerBlock& bytes, double full_bytes) {
    if (bytes != holdings_ || full_bytes != full_bytes_) {
        holdings_ = bytes;
        full_bytes_ = full_bytes;
        fill_cards();
    }
}

QString GraphScene::legend() const {
    return full_bytes_ > 0 && legend_.isEmpty() ? tr("Fill: bytes held at the cursor") : legend_;
}

void GraphScene::place_callouts() {
    // Each takes a pass over the cards, and more of them would be no help.
    constexpr std::size_t max_callouts = 20;
    std::vector<QRectF> callouts;
    const auto is_free = [&](const QRectF& place) {
        return callouts.size() < max_callouts &&
               std::ranges::none_of(
                   callouts, [&](const QRectF& other) { return other.intersects(place); }) &&
               std::ranges::none_of(
                   blocks_,
                   [&](const auto& entry) { return entry.second->body().intersects(place); });
    };
    for (const auto& [id, item] : blocks_) {
        item->place_callout(is_free);
        if (!item->card().callout.isEmpty()) {
            callouts.push_back(item->callout_rect());
        }
    }
}

void GraphScene::fill_cards() {
    const std::string prefix = path_prefix(document_.scope());
    for (const auto& [id, item] : blocks_) {
        // A tint is asked for, so it goes first.
        const auto held = tint_ == Tint::none ? holdings_.find(prefix + id) : holdings_.end();
        if (held == holdings_.end()) {
            item->set_fill(0, {});
        } else {
            item->set_fill(std::min(held->second / full_bytes_, 1.0),
                           qt(format_bytes(std::llround(held->second))));
        }
    }
}

void GraphScene::rebuild() {
    const QScopedValueRollback guard(following_, true);
    const Graph& list = document_.list();
    scope_ = document_.scope();
    wires_.clear();
    // Items that stay are kept, as the mouse may be holding one.
    std::erase_if(blocks_,
                  [ids = ids_of(list)](const auto& entry) { return !ids.contains(entry.first); });
    bypassed_.clear();
    for (const Node& node : list.nodes) {
        if (node.is_bypassed()) {
            bypassed_.insert(node.id);
        }
        const QRectF rect = rect_of(node);
        show_block(node.id, {rect.center().x(), rect.top()})
            .setFlags(QGraphicsItem::ItemIsSelectable | QGraphicsItem::ItemIsMovable);
    }
    update_cards();
    if (list.is_nested()) {
        add_terminals();
    }
    add_wires();
    show_selection();
    Q_EMIT updated();
}

void GraphScene::update_cards() {
    const std::string prefix = path_prefix(document_.scope());
    const TintScale scale(tint_, analyzer_);
    double max = 0;
    for (const Node& node : document_.list().nodes) {
        max = std::max(max, scale.figure(prefix + node.id));
    }
    for (const Node& node : document_.list().nodes) {
        if (BlockItem* item = block(node.id)) {
            Card card = card_for(node, prefix + node.id, analyzer_);
            if (const double figure = scale.figure(prefix + node.id); figure > 0) {
                card.tint = scale.strength(figure, max);
                card.measured = scale.text(figure);
            }
            item->set_card(std::move(card));
        }
    }
    for (const auto& item : wires_) {
        item->set_label(label_for(item->wire().source));
    }
    legend_ = scale.legend();
    fill_cards();
    place_callouts();
    Q_EMIT updated();
}

/// A nested list's input and result have no positions of their own: they keep above and below it.
void GraphScene::add_terminals() {
    const std::vector<Node>& nodes = document_.list().nodes;
    QRectF first = rect_at({}, card_size);
    QRectF last = first;
    if (!nodes.empty()) {
        first = rect_of(*std::ranges::min_element(
            nodes, {}, [](const Node& node) { return rect_of(node).top(); }));
        last = rect_of(*std::ranges::max_element(
            nodes, {}, [](const Node& node) { return rect_of(node).bottom(); }));
    }
    // Where a skip leaves the input, that stands over the skip's end.
    double input_x = first.center().x();
    for (const Node& node : nodes) {
        if (std::ranges::count(node.sources, list_input) > 0) {
            input_x = std::min(input_x, rect_of(node).center().x());
        }
    }
    BlockItem& input =
        show_block(list_input, {input_x, first.top() - row_gap - pill_size.height()});
    input.setFlags({});
    input.set_card({.size = pill_size,
                    .title = qt(list_input),
                    .type = tr("the list's input"),
                    .has_input = false});
    show_block(result_id, {last.center().x(), last.bottom() + row_gap})
        .set_card({.size = pill_size, .title = tr("result"), .has_output = false});
}

void GraphScene::add_wires() {
    const auto add = [&](const Wire& wire) {
        addItem(
            wires_.emplace_back(std::make_unique<WireItem>(wire, label_for(wire.source))).get());
    };
    const Graph& list = document_.list();
    for (const Node& node : list.nodes) {
        for (std::size_t place = 0; place < node.sources.size(); ++place) {
            add({node.sources[place], node.id, place});
        }
    }
    if (list.is_nested()) {
        add({list.result, std::string(result_id)});
    }
    route_wires();
}

BlockItem& GraphScene::show_block(std::string_view id, QPointF position) {
    std::unique_ptr<BlockItem>& item = blocks_[std::string(id)];
    if (!item) {
        item = std::make_unique<BlockItem>(std::string(id));
        addItem(item.get());
    }
    item->setPos(position);
    return *item;
}

QString GraphScene::label_for(const std::string& source) const {
    const std::string prefix = path_prefix(document_.scope());
    // Looking for a block that passes a shape on takes a pass over the list.
    const bool has_shape = analyzer_.lowering().nodes.contains(prefix + source) ||
                           source == list_input || bypassed_.contains(source);
    return has_shape
               ? shape_text(shape_from(analyzer_.lowering(), document_.list(), prefix, source))
               : QString();
}

void GraphScene::show_selection() {
    const QScopedValueRollback guard(following_, true);
    for (const auto& [id, item] : blocks_) {
        item->setSelected(document_.selection().contains(id));
    }
}

void GraphScene::report_selection() {
    if (following_) {
        return;
    }
    Selection ids;
    for (const auto& [id, item] : blocks_) {
        if (item->isSelected()) {
            ids.insert(id);
        }
    }
    document_.select(std::move(ids));
}

}  // namespace tidemark::ui
