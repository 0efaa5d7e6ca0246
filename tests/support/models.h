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

Model workload(std::string_view name);

/// A small classifier for stripes_npz().
std::string stripes_model(std::string_view rest);

/// A valid network with branches, nested lists and repeats, which the seed decides.
Model random_model(std::uint64_t seed);

/// The weights after some steps on one random batch. With `poison`, every byte that no live buffer
/// covers is made NaN after each instruction.
Weights weights_after(const Model& model, const Backend& backend, int steps,
                      Reuse reuse = Reuse::planned, bool poison = false);

}  // namespace tidemark::testing
