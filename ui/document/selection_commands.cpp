#include "ui/document/selection_commands.h"

#include <algorithm>

#include "engine/blocks/catalogue.h"
#include "engine/model/model_file.h"
#include "engine/model/nesting.h"
#include "engine/model/property_text.h"
#include "engine/support/error.h"
#include "engine/support/text.h"
#include "ui/document/layout.h"
#include "ui/theme/text.h"

namespace tidemark::ui::commands {

namespace {

Graph parse_blocks(const QString& text) {
    if (text.trimmed().startsWith('[')) {
        return parse_list(text.toStdString());
    }
    return parse_model(text.toStdString()).graph;
}

void move_corner(Graph& list, QPointF to) {
    const QPointF by = to - bounds_of(list).topLeft();
    for (Node& node : list.nodes) {
        shift(node, by);
    }
}

Selection to_selection(const std::vector<std::string>& ids) {
    return {ids.begin(), ids.end()};
}

/// 0 where it is not known.
std::int64_t channels_of(const Shape& shape) {
    return shape.empty() ? 0 : shape.front();
}

/// What a size of "in" means in the open list.
std::int64_t list_channels(const Document& document, const Lowering& lowering) {
    const Graph& list = document.list();
    const auto input = std::ranges::find(list.nodes, "input", &Node::type);
    return channels_of(
        shape_from(lowering, list, path_prefix(document.scope()),
                   list.is_nested() || input == list.nodes.end() ? list_input : input->id));
}

std::int64_t input_channels(const Document& document, const Lowering& lowering, const Node& node) {
    return node.sources.empty()
               ? 0
               : channels_of(shape_from(lowering, document.list(), path_prefix(document.scope()),
                                        node.sources.front()));
}

/// For blocks that leave a list with `from` channels for one with `to`. Either is 0 if unknown.
void keep_sizes(Graph& moved, std::int64_t from, std::int64_t to) {
    Graph pinned = moved;
    pin_sizes(pinned, from);
    if (pinned != moved && (from == 0 || to == 0)) {
        reject("a size of 'in' would change its meaning, and the shapes here are not known yet");
    }
    if (from != to) {
        moved = std::move(pinned);
    }
}

/// Lifts what followed some nested blocks up to the block that took their place.
void close_gap(Graph& graph, const Node& owner, const QRectF& vacated) {
    const double gap = vacated.bottom() - rect_of(owner).bottom();
    const double bottom = rect_of(owner).bottom();
    const auto is_beside = [&](const Node& node) {
        return &node != &owner && rect_of(node).intersects(vacated);
    };
    if (gap > 0 && std::ranges::none_of(graph.nodes, is_beside)) {
        for (Node& node : graph.nodes) {
            const QRectF rect = rect_of(node);
            if (rect.top() > bottom + gap && rect.left() < vacated.right() &&
                rect.right() > vacated.left()) {
                shift(node, {0, -gap});
            }
        }
    }
    make_room(graph, {owner.id});
}

Node& nest_selection(Graph& graph, const Document& document, const Lowering& lowering,
                     const Block& block) {
    const std::string key(block.lists.front());
    Node& owner = *graph.find(nest(graph, document.selection(), new_node(block), key));
    Graph& inner = owner.lists.at(key);
    const std::int64_t outer_channels = list_channels(document, lowering);
    const std::int64_t inner_channels = input_channels(document, lowering, owner);
    keep_sizes(inner, outer_channels, inner_channels);
    // A branch sees half the channels, so its sizes must follow its input.
    if (inner_channels > 0 && block.kind == BlockKind::reversible) {
        loosen_sizes(inner, inner_channels);
    }
    close_gap(graph, owner, bounds_of(inner));
    lay_out(inner);
    return owner;
}

Selection ungroup_one(Graph& graph, const std::string& id) {
    const QRectF place = rect_of(*graph.find(id));
    Selection added;
    double top = place.top();
    for (const std::vector<std::string>& repeat : tidemark::ungroup(graph, id)) {
        const Graph part = extract(graph, to_selection(repeat));
        const QRectF bounds = bounds_of(part);
        for (const std::string& inner : repeat) {
            shift(*graph.find(inner), QPointF(place.left(), top) - bounds.topLeft());
        }
        top += bounds.height() + row_gap;
        added.insert(repeat.begin(), repeat.end());
    }
    make_room(graph, added);
    return added;
}

bool takes(const Node& node, std::string_view property) {
    const Block* block = find_block(node.type);
    return block != nullptr && find_spec(block->properties, property) != nullptr;
}

}  // namespace

QString copy(const Document& document) {
    return qt(format_model({.graph = extract(document.list(), document.selection())}));
}

void paste(Document& document, const QString& text, QPointF at) {
    document.edit_and_select(Document::tr("Paste"), [&](Graph& graph) {
        Graph added = within("The clipboard holds no blocks", [&] { return parse_blocks(text); });
        if (graph.is_nested()) {
            remove_nodes_of_type(added, "input");
            remove_nodes_of_type(added, "output");
        }
        place_unplaced(added);
        move_corner(added, at);
        // Step clear of the blocks that are there, as after pasting twice.
        const auto find_covered = [&] {
            return std::ranges::find_if(graph.nodes, [bounds = bounds_of(added)](const Node& node) {
                return rect_of(node).intersects(bounds);
            });
        };
        for (auto covered = find_covered(); covered != graph.nodes.end();
             covered = find_covered()) {
            move_corner(added, {rect_of(*covered).right() + row_gap, at.y()});
        }
        return to_selection(merge(graph, std::move(added)));
    });
}

void duplicate(Document& document) {
    document.edit_and_select(Document::tr("Duplicate"), [&](Graph& graph) {
        Graph copies = extract(graph, document.selection());
        for (Node& node : copies.nodes) {
            node.sources = graph.find(node.id)->sources;
        }
        QRectF band = bounds_of(copies);
        for (const Node& node : graph.nodes) {
            const QRectF rect = rect_of(node);
            band.setRight(rect.top() < band.bottom() && rect.bottom() > band.top()
                              ? std::max(band.right(), rect.right())
                              : band.right());
        }
        move_corner(copies, band.topRight() + QPointF(row_gap, 0));
        return to_selection(merge(graph, std::move(copies)));
    });
}

void remove(Document& document) {
    document.edit_list(Document::tr("Delete"),
                       [&](Graph& graph) { remove_nodes(graph, document.selection()); });
}

void rename(Document& document, const QString& id) {
    if (const Node* node = document.selected_node()) {
        document.edit_and_select(Document::tr("Rename"), [&](Graph& graph) {
            rename_node(graph, node->id, id.trimmed().toStdString());
            return Selection{id.trimmed().toStdString()};
        });
    }
}

void edit_each(Document& document, const QString& description,
               const std::function<void(Node&)>& change) {
    document.edit_list(description, [&](Graph& graph) {
        for (Node& node : graph.nodes) {
            if (document.selection().contains(node.id)) {
                change(node);
            }
        }
    });
}

QString settings_text(const Node& node) {
    const Block* block = find_block(node.type);
    if (block == nullptr) {
        return {};
    }
    QStringList parts;
    for (const PropertySpec& spec : block->properties) {
        if (const auto stated = node.properties.find(spec.name); stated != node.properties.end()) {
            parts << qt(spec.name) + " " + qt(to_text(stated->second));
        }
    }
    if (const PropertySpec& first = block->properties.front(); parts.empty() && first.fallback) {
        parts << qt(first.name) + " " + qt(to_text(*first.fallback));
    }
    return parts.join("; ");
}

void set_settings(Document& document, const QString& text) {
    edit_each(document, Document::tr("Edit settings"), [&](Node& node) {
        const PropertySpecs& specs = find_block(node.type)->properties;
        std::vector<std::string_view> known(specs.size());
        std::ranges::transform(specs, known.begin(), &PropertySpec::name);
        std::erase_if(node.properties,
                      [&](const auto& entry) { return find_spec(specs, entry.first) != nullptr; });
        for (const QString& part : text.split(';')) {
            const QString words = QString(part).replace('=', ' ').simplified();
            const std::string key = words.section(' ', 0, 0).toStdString();
            const PropertySpec* spec = find_spec(specs, key);
            if (spec == nullptr && !key.empty()) {
                throw InputError(unknown_name("setting", key, known));
            }
            if (spec != nullptr) {
                const PropertyValue& value = node.properties[key] =
                    from_text(*spec, words.section(' ', 1).toStdString());
                if (const auto fault = find_fault(*spec, value)) {
                    throw InputError(*fault);
                }
            }
        }
    });
}

void toggle_bypass(Document& document) {
    const auto can_bypass = [](const Node& node) { return !node.is_terminal(); };
    const bool bypasses = std::ranges::any_of(document.list().nodes, [&](const Node& node) {
        return document.selection().contains(node.id) && can_bypass(node) && !node.is_bypassed();
    });
    edit_each(document, Document::tr("Bypass"), [&](Node& node) {
        node.properties.erase("bypass");
        if (bypasses && can_bypass(node)) {
            node.properties["bypass"] = true;
        }
    });
}

void toggle_frozen(Document& document) {
    const bool freezes = std::ranges::any_of(document.list().nodes, [&](const Node& node) {
        const auto stated = node.properties.find("frozen");
        return document.selection().contains(node.id) && takes(node, "frozen") &&
               (stated == node.properties.end() || stated->second != true);
    });
    edit_each(document, freezes ? Document::tr("Freeze weights") : Document::tr("Unfreeze weights"),
              [&](Node& node) {
                  node.properties.erase("frozen");
                  if (freezes && takes(node, "frozen")) {
                      node.properties["frozen"] = true;
                  }
              });
}

void set_rate_factor(Document& document, const QString& factor) {
    const PropertySpec& spec = *find_spec(find_block("group")->properties, "lr_factor");
    const PropertyValue value = from_text(spec, factor.toStdString());
    edit_each(document, Document::tr("Set learning-rate factor"), [&](Node& node) {
        if (const auto fault = find_fault(spec, value)) {
            throw InputError(*fault);
        }
        node.properties.erase("lr_factor");
        if (value != spec.fallback && takes(node, "lr_factor")) {
            node.properties["lr_factor"] = value;
        }
    });
}

void nudge(Document& document, QPointF by) {
    edit_each(document, Document::tr("Move"), [&](Node& node) { shift(node, by); });
}

void chain(Document& document) {
    document.edit_list(Document::tr("Connect"), [&](Graph& graph) {
        Graph part = extract(graph, document.selection());
        if (part.nodes.size() < 2) {
            reject("select two or more blocks to connect");
        }
        std::ranges::stable_sort(part.nodes, {},
                                 [](const Node& node) { return rect_of(node).top(); });
        for (std::size_t place = 1; place < part.nodes.size(); ++place) {
            const Node& source = part.nodes[place - 1];
            const Node& reader = part.nodes[place];
            const std::size_t max = max_sources_of(reader);
            if (source.type == "output" || max == 0) {
                reject("no wire can run from '{}' to '{}'", source.id, reader.id);
            }
            if (std::ranges::count(reader.sources, source.id) == 0) {
                connect(graph, source.id, reader.id, max);
            }
        }
    });
}

void disconnect_inputs(Document& document) {
    edit_each(document, Document::tr("Disconnect"), [](Node& node) { node.sources.clear(); });
}

void group(Document& document, const Lowering& lowering) {
    document.edit_and_select(Document::tr("Group"), [&](Graph& graph) {
        return Selection{nest_selection(graph, document, lowering, *find_block("group")).id};
    });
}

void ungroup(Document& document, const Lowering& lowering) {
    document.edit_and_select(Document::tr("Ungroup"), [&](Graph& graph) {
        const std::int64_t outer_channels = list_channels(document, lowering);
        Selection added;
        for (const std::string& id : document.selection()) {
            const std::int64_t channels =
                input_channels(document, lowering, *document.list().find(id));
            for (auto& [key, list] : graph.find(id)->lists) {
                keep_sizes(list, channels, outer_channels);
            }
            added.merge(ungroup_one(graph, id));
        }
        return added;
    });
}

void wrap(Document& document, const Lowering& lowering) {
    document.edit_and_select(Document::tr("Wrap as reversible"), [&](Graph& graph) {
        return Selection{nest_selection(graph, document, lowering, *find_block("reversible")).id};
    });
}

void set_repeat(Document& document, const Lowering& lowering, const QString& count) {
    document.edit_and_select(Document::tr("Set repeat"), [&](Graph& graph) {
        const Block& block = *find_block("group");
        const PropertySpec& spec = *find_spec(block.properties, "repeat");
        const PropertyValue value = from_text(spec, count.toStdString());
        if (const auto fault = find_fault(spec, value)) {
            throw InputError(*fault);
        }
        const Node* only = document.selected_node();
        Node& owner = only != nullptr && !only->lists.empty()
                          ? *graph.find(only->id)
                          : nest_selection(graph, document, lowering, block);
        owner.properties["repeat"] = value;
        return Selection{owner.id};
    });
}

void enter_list(Document& document, ListPath scope, const ListStep& step) {
    document.edit(Document::tr("Add %1").arg(qt(step.list).toUpper()), [&](Model& model) {
        auto& lists = find_list(model.graph, scope)->find(step.owner)->lists;
        lists.try_emplace(step.list, lists.empty() ? Graph{.result = std::string(list_input)}
                                                   : lists.begin()->second);
    });
    scope.push_back(step);
    document.enter(scope);
}

void apply(Document& document, const Fix& fix) {
    // The edit makes the analyzer drop the fix, so nothing of it is used afterwards.
    document.edit(qt(fix.title), [&](Model& model) { model = fix.model; });
}

}  // namespace tidemark::ui::commands
