#pragma once

#include <string>
#include <string_view>

#include "engine/compiler/plan.h"
#include "engine/ir/tensor.h"
#include "engine/model/model.h"
#include "engine/runtime/session.h"

namespace tidemark::testing {

/// A model file with these nodes and any further top-level entries. Single quotes become double.
std::string model_text(std::string_view nodes, std::string_view rest = "");
Model model_of(std::string_view nodes, std::string_view rest = "");

/// An input of that shape, the nodes, and an output with that loss.
Model network(const Shape& input, std::string_view nodes, std::string_view rest = "",
              std::string_view loss = "mse");

/// Of data with one input and one target.
DataSpec data_spec(const Shape& input, const TargetSpec& target, std::int64_t training_samples = 9);

Model workload(std::string_view name);

/// The blocks a, b and c in a row: two convolutions around a norm.
Model three_blocks();

/// The inputs "image" and "columns", joined, and the outputs "kind", a class, and "price".
Model two_heads();

/// About that many blocks in one list, with no positions: residual units of four, and their ends.
Model residual_chain(int blocks);

/// A chain down and one back up, joined as in a U-Net, so that all skips are open at the bottom.
Graph nested_skips(int blocks);

/// A small classifier for stripes_npz().
std::string stripes_model(std::string_view rest);

/// The weights after some steps on one random batch. With `poison`, every byte that no live buffer
/// covers is made NaN after each instruction.
Weights weights_after(const Model& model, const Backend& backend, int steps,
                      Reuse reuse = Reuse::planned, bool poison = false);

/// The model with a property set on every node of a type.
Model with_property(Model model, std::string_view type, const std::string& name,
                    const PropertyValue& value);

/// The largest difference between two sets of weights, as a share of the furthest that training has
/// moved one of `expected` from `start`. Parameters and running statistics are taken apart.
double update_error(const Weights& actual, const Weights& expected, const Weights& start);

/// A line for each mistake in a model that needs no data.
std::string errors_of(const Model& model);

/// The instructions of a plan's first step, with each fused op's members in its place.
std::vector<Instruction> unfused_instructions(const Plan& plan);

}  // namespace tidemark::testing
