#include "ui/document/layout.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <vector>

#include "engine/blocks/catalogue.h"

namespace tidemark::ui {
namespace {

constexpr double branch_pitch = card_size.width() + 36;
constexpr double column_pitch = card_size.width() + 72;

struct Row {
    std::vector<Node*> nodes;
    double height = 0;
    /// How many wires come into this row or pass it.
    int wires_above = 0;
};

std::vector<Row> rows_by_depth(Graph& graph) {
    std::map<std::string_view, std::size_t> depths;
    std::vector<Row> rows;
    for (const std::size_t place : dependency_order(graph)) {
        Node& node = graph.nodes[place];
        const auto row_below = [&](const std::string& source) {
            return depths.contains(source) ? depths.at(source) + 1 : 0;
        };
        std::size_t depth = 0;
        for (const std::string& source : node.sources) {
            depth = std::max(depth, row_below(source));
        }
        rows.resize(std::max(rows.size(), depth + 1));
        for (const std::string& source : node.sources) {
            for (std::size_t row = row_below(source); row <= depth; ++row) {
                ++rows[row].wires_above;
            }
        }
        depths[node.id] = depth;
        rows[depth].nodes.push_back(&node);
        rows[depth].height = std::max(rows[depth].height, size_of(node).height());
    }
    return rows;
}

/// The height at which wrapping makes the drawing about twice as wide as tall, like the canvas.
double column_height(const std::vector<Row>& rows) {
    double total = 0;
    for (const Row& row : rows) {
        total += row.height + row_gap;
    }
    const double columns = std::max(1.0, std::round(std::sqrt(2 * total / column_pitch)));
    return std::max(total / columns, 2.5 * (card_size.height() + row_gap));
}

}  // namespace

QSizeF size_of(const Node& node) {
    const Block* block = find_block(node.type);
    return block != nullptr && block->has_weights ? card_size : pill_size;
}

QRectF rect_at(QPointF position, QSizeF size) {
    return {position - QPointF(size.width() / 2, 0), size};
}

QRectF rect_of(const Node& node) {
    const Position position = node.position.value_or(Position{});
    return rect_at({position.x, position.y}, size_of(node));
}

void lay_out(Graph& graph) {
    const std::vector<Row> rows = rows_by_depth(graph);
    const double tallest = column_height(rows);
    Position next;
    double rightmost = 0;
    for (const Row& row : rows) {
        // Only a plain chain is broken, so that a branch stays in one column with its skip.
        if (!graph.is_nested() && row.wires_above <= 1 && next.y + row.height / 2 > tallest &&
            &row != &rows.back()) {
            next = {rightmost + column_pitch, 0};
        }
        double x = next.x;
        for (Node* node : row.nodes) {
            node->position = {x, next.y};
            rightmost = std::max(rightmost, x);
            x += branch_pitch;
        }
        next.y += row.height + row_gap;
    }
}

void place_unplaced(Graph& graph) {
    QRectF taken;
    for (const Node& node : graph.nodes) {
        taken |= node.position ? rect_of(node) : QRectF();
    }
    Graph fresh = graph;
    lay_out(fresh);
    const double shift = taken.isNull() ? 0 : taken.right() + column_pitch / 2;
    for (std::size_t place = 0; place < graph.nodes.size(); ++place) {
        Node& node = graph.nodes[place];
        const Position found = fresh.nodes[place].position.value_or(Position{});
        node.position = node.position.value_or(Position{found.x + shift, found.y});
        for (auto& [key, list] : node.lists) {
            place_unplaced(list);
        }
    }
}

void place_below(Graph& graph, const std::string& id, const QRectF& above) {
    Node& placed = *graph.find(id);
    for (Node& node : graph.nodes) {
        const QRectF rect = rect_of(node);
        if (rect.top() > above.top() &&
            std::abs(rect.center().x() - above.center().x()) < card_size.width()) {
            node.position = {rect.center().x(), rect.top() + size_of(placed).height() + row_gap};
        }
    }
    placed.position = {above.center().x(), above.bottom() + row_gap};
}

}  // namespace tidemark::ui
