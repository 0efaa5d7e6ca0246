#include "ui/document/model_delta.h"

#include <algorithm>

#include "engine/model/edits.h"

namespace tidemark::ui {

ModelDelta::ModelDelta(Model model, const Model& base) : rest_(std::move(model)) {
    std::vector<Node> own = std::exchange(rest_.graph.nodes, {});
    const std::vector<Node>& others = base.graph.nodes;
    shared_start_ = std::ranges::mismatch(own, others).in1 - own.begin();
    shared_end_ = std::mismatch(own.rbegin(), own.rend() - shared_start_, others.rbegin(),
                                others.rend() - shared_start_)
                      .first -
                  own.rbegin();
    rest_.graph.nodes.assign(std::make_move_iterator(own.begin() + shared_start_),
                             std::make_move_iterator(own.end() - shared_end_));
    for_each_node(rest_.graph, [this](const Node&) { ++blocks_; });
}

Model ModelDelta::applied_to(const Model& base) const {
    Model model = rest_;
    std::vector<Node>& nodes = model.graph.nodes;
    const std::vector<Node>& others = base.graph.nodes;
    nodes.insert(nodes.begin(), others.begin(), others.begin() + shared_start_);
    nodes.insert(nodes.end(), others.end() - shared_end_, others.end());
    return model;
}

}  // namespace tidemark::ui
