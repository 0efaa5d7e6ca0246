#include "ui/document/layout.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <vector>

#include "engine/blocks/catalogue.h"
#include "engine/model/nesting.h"

namespace tidemark::ui {
namespace {

constexpr double branch_pitch = card_size.width() + 36;
/// Between the middle of a card and a wire that passes it, with room for the wire's label.
constexpr double lane_pitch = card_size.width() / 2 + 42;
constexpr double column_pitch = card_size.width() + 72;

struct Row {
    std::vector<Node*> nodes;
    double height = 0;
    /// How many wires come into this row or pass it.
    int wires_above = 0;
    int wires_ending = 0;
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
            ++rows[row_below(source)].wires_above;
        }
        rows[depth].wires_ending += static_cast<int>(node.sources.size());
        depths[node.id] = depth;
        rows[depth].nodes.push_back(&node);
        rows[depth].height = std::max(rows[depth].height, size_of(node).height());
    }
    // So far each row counts only the wires that start just above it.
    for (std::size_t row = 1; row < rows.size(); ++row) {
        rows[row].wires_above += rows[row - 1].wires_above - rows[row - 1].wires_ending;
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

/// Finds each node's x, row by row.
class Lanes {
public:
    explicit Lanes(const Graph& graph) {
        for (const Node& node : graph.nodes) {
            for (const std::string& source : node.sources) {
                ++unread_[source];
            }
        }
        if (graph.is_nested()) {
            open(list_input, 0);
        }
    }

    void start_column(double x) {
        left_ = x;
        taken_.clear();
        for (auto& [id, lane] : open_) {
            lane = x;
            taken_.insert(x);
        }
    }

    /// As far left as its sources, unless a wire passes there or another node is there.
    void place(const Row& row, double y) {
        std::vector<std::pair<double, Node*>> wishes;
        wishes.reserve(row.nodes.size());
        for (Node* node : row.nodes) {
            wishes.emplace_back(take_sources(*node), node);
        }
        std::ranges::stable_sort(wishes, {}, [](const auto& wish) { return wish.first; });
        double free = left_;
        for (const auto& [wish, node] : wishes) {
            const double x = clear_of_wires(std::max(wish, free));
            node->position = {x, y};
            rightmost_ = std::max(rightmost_, x);
            free = x + branch_pitch;
        }
        for (const Node* node : row.nodes) {
            open(node->id, node->position.value_or(Position{}).x);
        }
    }

    double rightmost() const { return rightmost_; }

private:
    void open(std::string_view source, double lane) {
        if (unread_.contains(source)) {
            open_[source] = lane;
            taken_.insert(lane);
        }
    }

    double clear_of_wires(double x) const {
        for (auto lane = taken_.upper_bound(x - lane_pitch);
             lane != taken_.end() && *lane < x + lane_pitch; lane = taken_.upper_bound(*lane)) {
            x = *lane + lane_pitch;
        }
        return x;
    }

    double take_sources(const Node& node) {
        double leftmost = node.sources.empty() ? left_ : rightmost_;
        for (const std::string& source : node.sources) {
            const double lane = open_.at(source);
            leftmost = std::min(leftmost, lane);
            if (--unread_[source] == 0) {
                open_.erase(source);
                taken_.erase(taken_.find(lane));
            }
        }
        return leftmost;
    }

    /// By source: its wires that have not reached their readers, and the x that they run down.
    std::map<std::string_view, int> unread_;
    std::map<std::string_view, double> open_;
    /// The values of `open_`.
    std::multiset<double> taken_;
    double left_ = 0;
    double rightmost_ = 0;
};

bool share_columns(const QRectF& a, const QRectF& b) {
    return a.left() < b.right() && b.left() < a.right();
}

void lay_out_beside_the_placed(Graph& graph) {
    IdSet unplaced;
    for (const Node& node : graph.nodes) {
        if (!node.position) {
            unplaced.insert(node.id);
        }
    }
    Graph part = extract(graph, unplaced);
    lay_out(part);
    const QPointF by =
        bounds_of(graph).topRight() + QPointF(column_pitch / 2, 0) - bounds_of(part).topLeft();
    auto laid_out = part.nodes.begin();
    for (Node& node : graph.nodes) {
        if (!node.position) {
            node.position = laid_out++->position;
            shift(node, by);
        }
    }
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

Position snapped(QPointF point) {
    constexpr double grid = 4;
    return {std::round(point.x() / grid) * grid + 0.0, std::round(point.y() / grid) * grid + 0.0};
}

QRectF bounds_of(const Graph& graph) {
    QRectF bounds;
    for (const Node& node : graph.nodes) {
        bounds |= node.position ? rect_of(node) : QRectF();
    }
    return bounds;
}

void shift(Node& node, QPointF by) {
    const Position old = node.position.value_or(Position{});
    node.position = {old.x + std::round(by.x()), old.y + std::round(by.y())};
}

void lay_out(Graph& graph) {
    const std::vector<Row> rows = rows_by_depth(graph);
    const double tallest = column_height(rows);
    Lanes lanes(graph);
    double y = 0;
    for (const Row& row : rows) {
        // Only a plain chain is broken, so that a branch stays in one column with its skip.
        if (!graph.is_nested() && row.wires_above <= 1 && y + row.height / 2 > tallest &&
            &row != &rows.back()) {
            lanes.start_column(lanes.rightmost() + column_pitch);
            y = 0;
        }
        lanes.place(row, y);
        y += row.height + row_gap;
    }
}

void place_unplaced(Graph& graph) {
    // Each one that is fitted in alone takes a pass over all the others.
    constexpr int max_fitted_in = 100;
    if (bounds_of(graph).isNull()) {
        lay_out(graph);
    } else if (std::ranges::count_if(graph.nodes, [](const Node& node) { return !node.position; }) >
               max_fitted_in) {
        lay_out_beside_the_placed(graph);
    }
    for (const std::size_t place : dependency_order(graph)) {
        if (!graph.nodes[place].position) {
            place_after_source(graph, graph.nodes[place].id);
        }
        for (auto& [key, list] : graph.nodes[place].lists) {
            place_unplaced(list);
        }
    }
}

void place_after_source(Graph& graph, const std::string& id) {
    Node& placed = *graph.find(id);
    placed.position.reset();
    const QRectF taken = bounds_of(graph);
    if (placed.sources.empty()) {
        placed.position = snapped(taken.topRight() + QPointF(column_pitch / 2, 0));
        return;
    }
    const Node* source = graph.find(placed.sources.front());
    const QRectF above = source != nullptr
                             ? rect_of(*source)
                             : rect_at({taken.left() + (taken.isNull() ? 0 : card_size.width() / 2),
                                        taken.top() - row_gap},
                                       {0, 0});
    placed.position = {above.center().x(), above.bottom() + row_gap};
    const auto reads_the_same = [&](const Node& node) {
        return &node != &placed && std::ranges::count(node.sources, placed.sources.front()) > 0;
    };
    const auto is_in_the_way = [&](const Node& node) {
        return &node != &placed && node.position &&
               rect_of(node).adjusted(-8, -8, 8, 8).intersects(rect_of(placed));
    };
    if (std::ranges::any_of(graph.nodes, reads_the_same)) {
        while (std::ranges::any_of(graph.nodes, is_in_the_way)) {
            shift(placed, {-branch_pitch / 2, 0});
        }
    }
    make_room(graph, {id});
}

void make_room(Graph& graph, const IdSet& fixed) {
    std::vector<const Node*> pushing;
    std::vector<Node*> others;
    for (Node& node : graph.nodes) {
        if (fixed.contains(node.id)) {
            pushing.push_back(&node);
        } else if (node.position) {
            others.push_back(&node);
        }
    }
    if (pushing.empty()) {
        return;
    }
    std::ranges::stable_sort(others, {}, [](const Node* node) { return rect_of(*node).top(); });
    const auto top_of = [](const Node* node) { return rect_of(*node).top(); };
    const double start = top_of(std::ranges::min(pushing, {}, top_of));
    for (Node* node : others) {
        const QRectF rect = rect_of(*node);
        double top = rect.top();
        for (const Node* pusher : pushing) {
            const bool reads =
                std::ranges::count(node->sources, pusher->id) > 0 &&
                std::abs(rect.center().x() - rect_of(*pusher).center().x()) < column_pitch;
            if (rect.bottom() > start && (reads || share_columns(rect, rect_of(*pusher)))) {
                top = std::max(top, rect_of(*pusher).bottom() + row_gap);
            }
        }
        if (top > rect.top()) {
            shift(*node, {0, top - rect.top()});
            pushing.push_back(node);
        }
    }
}

}  // namespace tidemark::ui
