#include "ui/canvas/commands.h"

#include <algorithm>
#include <cmath>

#include "engine/blocks/catalogue.h"
#include "ui/document/document.h"
#include "ui/document/layout.h"
#include "ui/theme/text.h"

namespace tidemark::ui::commands {
namespace {

/// Snaps to a fine grid, so that chains line up and files hold round numbers.
Position snapped(QPointF point) {
    constexpr double grid = 4;
    return {std::round(point.x() / grid) * grid + 0.0, std::round(point.y() / grid) * grid + 0.0};
}

void remove_wire(Graph& graph, const Wire& wire) {
    if (wire.reader == result_id) {
        graph.result = list_input;
    } else {
        disconnect(graph, wire.reader, wire.place);
    }
}

void add_and_select(Document& document, const Preset& preset,
                    const std::function<void(Graph&, const std::string&)>& settle) {
    std::string id;
    document.edit_list(Document::tr("Add %1").arg(qt(preset.title)), [&](Graph& graph) {
        Node node = preset.node;
        for (auto& [key, list] : node.lists) {
            place_unplaced(list);
        }
        id = add_node(graph, std::move(node));
        settle(graph, id);
    });
    document.select({id});
}

}  // namespace

void add_block(Document& document, const Preset& preset, QPointF position) {
    add_and_select(document, preset, [&](Graph& graph, const std::string& id) {
        graph.find(id)->position = snapped(position);
    });
}

void append_block(Document& document, const GraphScene& scene, const Preset& preset,
                  QPointF fallback) {
    const Selection& selected = document.selection();
    const BlockItem* above = selected.size() == 1 ? scene.block(*selected.begin()) : nullptr;
    if (document.list().is_nested() && document.list().nodes.empty()) {
        above = scene.block(list_input);
    }
    if (above == nullptr || !above->card().has_output || !card_for(preset.node).has_input) {
        add_block(document, preset, fallback);
        return;
    }
    add_and_select(
        document, preset,
        [source = above->id(), rect = above->body()](Graph& graph, const std::string& id) {
            insert_after(graph, source, id);
            place_below(graph, id, rect);
        });
}

void rewire(Document& document, const std::optional<Wire>& lifted, const std::string& source,
            const std::string& reader) {
    const bool connects = !source.empty() && !reader.empty();
    if (lifted && lifted->reader == reader) {
        return;  // put back where it was
    }
    document.edit_list(
        connects ? Document::tr("Connect") : Document::tr("Disconnect"), [&](Graph& graph) {
            if (lifted) {
                remove_wire(graph, *lifted);
            }
            if (connects && reader == result_id) {
                graph.result = source;
            } else if (connects) {
                const Block* block = find_block(graph.find(reader)->type);
                connect(graph, source, reader, block == nullptr ? any_number : block->most_sources);
            }
        });
}

void commit_positions(Document& document, const GraphScene& scene) {
    document.edit_list(Document::tr("Move"), [&](Graph& graph) {
        for (Node& node : graph.nodes) {
            const QPointF now = scene.block(node.id)->pos();
            if (now != QPointF(rect_of(node).center().x(), rect_of(node).top())) {
                node.position = snapped(now);
            }
        }
    });
}

void delete_selected(Document& document, const GraphScene& scene) {
    std::vector<Wire> wires;
    for (const auto& item : scene.wires()) {
        // A rubber band takes in wires with the blocks, but those close the gap that is left.
        if (item->isSelected() && document.selection().empty()) {
            wires.push_back(item->wire());
        }
    }
    std::ranges::reverse(wires);  // later places first, so that earlier ones keep their numbers
    document.edit_list(Document::tr("Delete"), [&](Graph& graph) {
        for (const Wire& wire : wires) {
            remove_wire(graph, wire);
        }
        for (const std::string& id : document.selection()) {
            remove_node(graph, id);
        }
    });
}

}  // namespace tidemark::ui::commands
