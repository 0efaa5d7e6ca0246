#include "engine/analysis/quick_fixes.h"

#include <algorithm>

#include <fmt/core.h>

#include "engine/blocks/catalogue.h"
#include "engine/compiler/compile.h"
#include "engine/model/property_text.h"

namespace tidemark {

namespace {

bool is_convolution(const Node& node) {
    return node.type == "conv" || node.type == "depthwise_conv";
}

/// Null for a block whose number of outputs is not its own to choose.
PropertyValue* size_setting(Node& node) {
    const auto found = node.properties.find(node.type == "dense" ? "features" : "channels");
    return found == node.properties.end() ? nullptr : &found->second;
}

/// A block that changes only the channels of such an input.
Node projection(const Shape& input, const PropertyValue& size) {
    Node node{.id = "project", .type = input.size() == 1 ? "dense" : "conv"};
    node.properties[input.size() == 1 ? "features" : "channels"] = size;
    if (input.size() > 1) {
        node.properties["kernel"] = 1;
    }
    return node;
}

std::string kind_of_projection(const Shape& input) {
    return input.size() == 1 ? "dense layer" : "1×1 conv";
}

/// Proposes edits by a block's type and what it receives, and keeps those that work.
class Fixer {
public:
    Fixer(const Model& model, const DataSpec* data, const Lowering& lowering, NodePlace place)
        : model_(model),
          data_(data),
          lowering_(lowering),
          place_(std::move(place)),
          prefix_(path_prefix(place_.list)),
          list_(*find_list(model.graph, place_.list)),
          node_(*list_.find(place_.id)) {}

    std::vector<Fix> run() && {
        for (const std::string& source : node_.sources) {
            inputs_.push_back(shape_from(lowering_, list_, prefix_, source));
        }
        if (inputs_.empty() || std::ranges::count(inputs_, Shape{}) > 0) {
            return {};
        }
        if (lowering_.nodes.contains(prefix_ + node_.id)) {
            mend_head();
        } else if (const Node* source = list_.find(node_.sources[0]);
                   source != nullptr && source->type == "input" && fit_tokens()) {
            return std::move(found_);
        } else if (node_.type == "dense") {
            flatten_input();
        } else if (node_.type == "output") {
            fit_output();
        } else if (node_.type == "reversible" && inputs_[0][0] % 2 != 0) {
            make_channels_even();
        } else if (node_.type == "reversible") {
            fit_branches();
        } else if (inputs_.size() > 1) {
            match_sources();
        }
        return std::move(found_);
    }

private:
    bool offer(std::string title, const std::function<void(Graph&)>& edit) {
        Fix fix{std::move(title), prefix_ + node_.id, model_};
        Graph& list = *find_list(fix.model.graph, place_.list);
        edit(list);
        const Lowering after = analyze(fix.model, data_);
        const bool works =
            (after.nodes.contains(fix.block) || list.find(place_.id) == nullptr) &&
            std::ranges::none_of(after.diagnostics, [&](const Diagnostic& problem) {
                return problem.block == fix.block && problem.severity == Severity::error;
            });
        if (works) {
            found_.push_back(std::move(fix));
        }
        return works;
    }

    void offer_before(std::string title, const std::vector<Node>& chain) {
        offer(std::move(title), [&](Graph& list) {
            std::string source = node_.sources[0];
            for (const Node& node : chain) {
                const std::string id = add_node(list, node);
                insert_between(list, std::exchange(source, id), node_.id, id);
            }
        });
    }

    void offer_size_of_source(const PropertyValue& size) {
        const std::string& source = node_.sources[0];
        if (const Node* node = list_.find(source);
            node != nullptr && (node->properties.contains("channels") || node->type == "dense")) {
            offer(fmt::format("Give '{}' {} outputs", source, to_text(size)), [&](Graph& list) {
                if (PropertyValue* setting = size_setting(*list.find(source))) {
                    *setting = size;
                }
            });
        }
    }

    /// For a block that lowers, but that check_head() finds fault with.
    void mend_head() {
        if (std::ranges::count(lowering_.diagnostics, prefix_ + node_.id, &Diagnostic::block) ==
                0 ||
            !has_errors(lowering_.diagnostics)) {
            return;
        }
        if (node_.type == "output") {
            offer("Use the loss mse",
                  [&](Graph& list) { list.find(node_.id)->properties = {{"loss", "mse"}}; });
            return;
        }
        const auto remove_activation = [&](Graph& list) {
            if (find_block(node_.type)->kind == BlockKind::activation) {
                remove_node(list, node_.id);
            } else {
                list.find(node_.id)->properties.erase("activation");
            }
        };
        const auto fit_size = [&](Graph& list) {
            if (PropertyValue* setting = size_setting(*list.find(node_.id))) {
                *setting = "auto";
            }
        };
        if (!offer("Remove the activation", remove_activation) &&
            !offer("Give it auto outputs", fit_size)) {
            offer("Remove the activation, and give it auto outputs", [&](Graph& list) {
                fit_size(list);
                remove_activation(list);
            });
        }
    }

    /// For a block just after an input.
    bool fit_tokens() {
        if (node_.type == "embedding") {
            offer("Make the input tokens",
                  [&](Graph& list) { list.find(node_.sources[0])->properties["tokens"] = true; });
        } else if (list_.find(node_.sources[0])->properties.contains("tokens")) {
            offer_before("Insert an embedding", {new_node(*find_block("embedding"))});
        }
        return !found_.empty();
    }

    void flatten_input() {
        offer_before("Insert a flatten", {Node{.id = "flatten", .type = "flatten"}});
        offer_before("Insert a global pool", {Node{.id = "pool", .type = "global_avg_pool"}});
        offer("Act on each position",
              [&](Graph& list) { list.find(node_.id)->properties["per_position"] = true; });
    }

    void fit_output() {
        offer_size_of_source("auto");
        Node logits = projection(inputs_[0], "auto");
        logits.id = std::string("logits");
        if (found_.empty()) {
            offer_before(fmt::format("Add a {}", kind_of_projection(inputs_[0])), {logits});
        }
        if (found_.empty()) {
            logits = projection({1}, "auto");
            logits.id = std::string("logits");
            offer_before("Add a classifier head",
                         {Node{.id = "pool", .type = "global_avg_pool"}, logits});
        }
    }

    void make_channels_even() {
        constexpr std::int64_t min_useful = 16;
        const std::int64_t even = inputs_[0][0] + 1;
        offer_size_of_source(even);
        const std::int64_t wide = std::max(even, min_useful);
        offer_before(fmt::format("Insert a {} to {}", kind_of_projection(inputs_[0]), wide),
                     {projection(inputs_[0], wide)});
    }

    /// An affine coupling may want twice the channels, so both are tried.
    void fit_branches() {
        for (const PropertyValue size : {"in", "in*2"}) {
            offer("Make the branch keep its shape", [&](Graph& list) {
                for (auto& [key, branch] : list.find(node_.id)->lists) {
                    fit_branch(branch, size);
                }
            });
        }
    }

    void fit_branch(Graph& branch, const PropertyValue& size) const {
        for (Node& node : branch.nodes) {
            if (is_convolution(node)) {
                node.properties["padding"] = "same";
                node.properties.erase("stride");
            }
        }
        for (Node* node = branch.find(branch.result);
             node != nullptr && node->sources.size() == 1 &&
             !node->properties.contains("multiplier");
             node = branch.find(node->sources[0])) {
            if (PropertyValue* setting = size_setting(*node)) {
                *setting = size;
                return;
            }
        }
        insert_after(branch, std::string(branch.result),
                     add_node(branch, projection(inputs_[0], size)));
    }

    /// The source with the most blocks behind it is the main branch, and the others are fitted to
    /// it.
    void match_sources() {
        const auto main = std::ranges::max_element(node_.sources, {}, [&](const std::string& id) {
            return upstream_of(list_, id).size();
        });
        const Shape wanted = inputs_[main - node_.sources.begin()];
        const auto same_padding = [&](Graph& list) {
            auto own = upstream_of(list, *main);
            for (const std::string& source : node_.sources) {
                for (const std::string& id :
                     source == *main ? decltype(own){} : upstream_of(list, source)) {
                    own.erase(id);
                }
            }
            for (Node& node : list.nodes) {
                if (own.contains(node.id) && is_convolution(node)) {
                    node.properties["padding"] = "same";
                }
            }
        };
        if (offer("Pad the branch to 'same'", same_padding) || pad_to_largest() ||
            node_.type != "add") {
            return;
        }
        const std::string title = fmt::format("Project the skip to {}", wanted[0]);
        if (!offer(title, [&](Graph& list) { project_sources(list, wanted); })) {
            offer(title + " and pad", [&](Graph& list) {
                same_padding(list);
                project_sources(list, wanted);
            });
        }
    }

    /// Where an odd size was halved and doubled, as when a U-Net's skip meets 44 against 45. Every
    /// such join of the list is padded, as the next would fail in its turn.
    bool pad_to_largest() {
        const auto size_of = [](const Shape& shape) { return without_batch(shape); };
        const Shape largest = size_of(std::ranges::max(inputs_, {}, size_of));
        const auto is_near = [&](const Shape& input) {
            return std::ranges::equal(size_of(input), largest,
                                      [](auto own, auto most) { return 3 * own >= 2 * most; });
        };
        return std::ranges::all_of(inputs_, is_near) &&
               offer("Pad to the size of the skip", [&](Graph& list) { pad_joins(list); });
    }

    void pad_joins(Graph& list) const {
        Model trial = model_;
        std::size_t added = 0;
        for (bool changed = true; changed;) {
            changed = false;
            *find_list(trial.graph, place_.list) = list;
            const Lowering lowering = analyze(trial, data_);
            for (const Node& join : find_list(trial.graph, place_.list)->nodes) {
                if (join.type != node_.type || lowering.nodes.contains(prefix_ + join.id)) {
                    continue;
                }
                const auto size = [&](const std::string& id) {
                    return without_batch(shape_from(lowering, list, prefix_, id));
                };
                const std::string skip =
                    join.sources.empty() ? "" : std::ranges::max(join.sources, {}, size);
                for (const std::string& source : join.sources) {
                    if (!size(source).empty() && size(source) != size(skip)) {
                        const std::string pad = add_node(list, Node{.id = "pad", .type = "pad"});
                        insert_between(list, source, join.id, pad);
                        list.find(pad)->sources.push_back(skip);
                        changed = ++added < list_.nodes.size();
                    }
                }
            }
        }
    }

    void project_sources(Graph& list, const Shape& wanted) const {
        for (std::size_t place = 0; place < inputs_.size(); ++place) {
            if (const Shape& input = inputs_[place]; input != wanted) {
                Node node = projection(input, wanted[0]);
                if (const std::int64_t stride = (input.back() + wanted.back() / 2) / wanted.back();
                    input.size() > 1 && stride > 1) {
                    node.properties["stride"] = stride;
                }
                insert_between(list, node_.sources[place], node_.id,
                               add_node(list, std::move(node)));
            }
        }
    }

    const Model& model_;
    const DataSpec* data_;
    const Lowering& lowering_;
    NodePlace place_;
    std::string prefix_;
    const Graph& list_;
    const Node& node_;
    std::vector<Shape> inputs_;
    std::vector<Fix> found_;
};

}  // namespace

std::vector<Fix> find_fixes(const Model& model, const DataSpec* data, const Lowering& lowering,
                            const std::string& path) {
    auto place = locate(model.graph, path);
    return place ? Fixer(model, data, lowering, std::move(*place)).run() : std::vector<Fix>{};
}

Shape shape_from(const Lowering& lowering, const Graph& list, const std::string& prefix,
                 std::string_view source) {
    if (const auto info = lowering.nodes.find(prefix + std::string(source));
        info != lowering.nodes.end()) {
        return info->second.output;
    }
    if (const Node* node = list.find(source)) {
        return node->is_bypassed() && !node->sources.empty()
                   ? shape_from(lowering, list, prefix, node->sources.front())
                   : Shape{};
    }
    const auto input = lowering.list_inputs.find(prefix);
    return input == lowering.list_inputs.end() ? Shape{} : input->second;
}

}  // namespace tidemark
