#pragma once

#include <QGraphicsPathItem>
#include <QGraphicsSimpleTextItem>
#include <memory>
#include <optional>
#include <string>

#include "ui/canvas/graph_scene.h"

namespace tidemark::ui {

/// A wire with one end on a port and the other at the cursor.
class WireDrag {
public:
    /// Starts from a port within `reach` of a point, if there is one. On an input that has a wire,
    /// it lifts that wire's end.
    static std::unique_ptr<WireDrag> start(GraphScene& scene, QPointF point, double reach);

    /// Exactly one of `source` and `reader` is given.
    WireDrag(GraphScene& scene, std::string source, std::string reader, std::optional<Wire> lifted);
    WireDrag(const WireDrag&) = delete;
    WireDrag& operator=(const WireDrag&) = delete;
    ~WireDrag();

    void move_to(QPointF point, const Graph& graph);
    /// Whether the loose end is over a block that it cannot go to.
    bool is_refused() const { return refusal_.isVisible(); }
    /// A new wire that is let go over nothing changes nothing, and comes back with one end empty.
    std::optional<Wire> drop(Document& document) const;

private:
    void show_lifted(bool visible) const;

    GraphScene& scene_;
    bool from_source_;
    /// The loose end's is empty while it is over no block.
    std::string source_;
    std::string reader_;
    std::optional<Wire> lifted_;
    bool moved_ = false;
    QGraphicsPathItem line_;
    QGraphicsSimpleTextItem refusal_{&line_};
};

}  // namespace tidemark::ui
