#include "ui/canvas/commands.h"

#include <algorithm>
#include <cmath>

#include "engine/blocks/catalogue.h"
#include "ui/document/document.h"
#include "ui/document/layout.h"
#include "ui/document/selection_commands.h"
#include "ui/theme/text.h"

namespace tidemark::ui::commands {
namespace {

void remove_wire(Graph& graph, const Wire& wire) {
    if (wire.reader == result_id) {
        graph.result = list_input;
    } else {
        disconnect(graph, wire.reader, wire.place);
    }
}

void add_wire(Graph& graph, const std::string& source, const std::string& reader) {
    if (reader == result_id) {
        graph.result = source;
    } else {
        connect(graph, source, reader, max_sources_of(*graph.find(reader)));
    }
}

void put_into(Graph& graph, const std::string& id, const Wire& wire) {
    (wire.reader == result_id ? graph.result : graph.find(wire.reader)->sources.at(wire.place)) =
        id;
    connect(graph, wire.source, id, 1);
    place_after_source(graph, id);
}

void wire_in(Graph& graph, const std::string& id, const Placement& placement) {
    const Wire& wire = placement.wire;
    if (!wire.source.empty() && !wire.reader.empty()) {
        put_into(graph, id, wire);
    } else if (!wire.source.empty() && placement.takes_readers) {
        insert_after(graph, wire.source, id);
        place_after_source(graph, id);
    } else if (!wire.source.empty()) {
        add_wire(graph, wire.source, id);
    } else if (!wire.reader.empty()) {
        add_wire(graph, id, wire.reader);
    }
}

}  // namespace

void add_block(Document& document, const Preset& preset, Placement placement) {
    const Card card = card_for(preset.node);
    if (!card.has_output) {
        placement.wire.reader.clear();
    }
    if (!card.has_input) {
        placement.wire.source.clear();
    }
    document.edit_and_select(Document::tr("Add %1").arg(qt(preset.title)), [&](Graph& graph) {
        Node node = preset.node;
        node.position = snapped(placement.position);
        for (auto& [key, list] : node.lists) {
            place_unplaced(list);
        }
        const std::string id = add_node(graph, std::move(node));
        if (!card.has_output && placement.takes_readers && !placement.wire.source.empty()) {
            add_wire(graph, placement.wire.source, id);
            place_after_source(graph, id);
        } else {
            wire_in(graph, id, placement);
        }
        return Selection{id};
    });
}

Placement after_selection(const Document& document, QPointF fallback) {
    const Node* selected = document.selected_node();
    std::string source = selected == nullptr ? document.list().result : selected->id;
    if (selected != nullptr && selected->type == "output") {
        source = selected->sources.empty() ? "" : selected->sources.front();
    }
    return {fallback, Wire{source}, true};
}

void insert_block(Document& document, const std::string& id, const Wire& wire) {
    document.edit_list(Document::tr("Insert"), [&](Graph& graph) { put_into(graph, id, wire); });
}

void rewire(Document& document, const std::optional<Wire>& lifted, const std::string& source,
            const std::string& reader) {
    const bool connects = !source.empty() && !reader.empty();
    if (lifted && lifted->reader == reader) {
        return;  // put back where it was
    }
    document.edit_list(connects ? Document::tr("Connect") : Document::tr("Disconnect"),
                       [&](Graph& graph) {
                           if (lifted) {
                               remove_wire(graph, *lifted);
                           }
                           if (connects) {
                               add_wire(graph, source, reader);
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
    // A rubber band takes in wires with the blocks, but those close the gap that is left.
    if (!document.selection().empty()) {
        remove(document);
        return;
    }
    document.edit_list(Document::tr("Delete"), [&](Graph& graph) {
        // Later places first, so that earlier ones keep their numbers.
        for (std::size_t index = scene.wires().size(); index-- > 0;) {
            if (scene.wires()[index]->isSelected()) {
                remove_wire(graph, scene.wires()[index]->wire());
            }
        }
    });
}

}  // namespace tidemark::ui::commands
