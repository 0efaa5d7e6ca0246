#pragma once

#include "engine/interop/onnx/graph.h"
#include "engine/ir/tensor.h"
#include "engine/model/model.h"

namespace tidemark::interop {

struct ImportedNetwork {
    /// The input block is first, the output block last, and a head's dense block in no group.
    Model model;
    Constants weights;
    /// From the metadata of Tidemark's own exports.
    std::vector<std::string> classes;
    /// Those exports have their normalisation inside.
    bool is_own_export = false;
};

/// `input` is one sample's shape, or empty to go by the file. Throws an InputError with a line for
/// each node that cannot be imported.
ImportedNetwork from_onnx(OnnxGraph graph, const Shape& input, const ConstantStore& store);

}  // namespace tidemark::interop
