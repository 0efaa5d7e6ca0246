#include "engine/interop/onnx/import/attributes.h"

#include <algorithm>

#include "engine/interop/onnx/import/own_operators.h"

namespace tidemark::interop {

namespace {

struct KnownAttribute {
    std::string_view name;
    std::int64_t first_opset = 1;
    std::int64_t last_opset = newest_opset;
};

/// Each is read by its operator's import, or changes nothing in the cases that the import accepts.
const std::map<std::string_view, std::vector<KnownAttribute>>& known_attributes() {
    static const std::map<std::string_view, std::vector<KnownAttribute>> known{
        {"Add", {{"broadcast", 1, 6}}},
        {"Attention",
         {{"is_causal"},
          {"kv_num_heads"},
          {"q_num_heads"},
          {"qk_matmul_output_mode"},
          {"scale"},
          {"softcap"},
          {"softmax_precision"}}},
        {"AveragePool",
         {{"auto_pad"},
          {"kernel_shape"},
          {"pads"},
          {"strides"},
          {"count_include_pad", 7},
          {"ceil_mode", 10},
          {"dilations", 19}}},
        {"BatchNormalization",
         {{"epsilon"}, {"momentum"}, {"is_test", 1, 6}, {"spatial", 1, 8}, {"training_mode", 14}}},
        {"Cast", {{"to"}, {"saturate", 19}}},
        {"CastLike", {{"saturate", 19}}},
        {"Clip", {{"min", 1, 10}, {"max", 1, 10}}},
        {"Concat", {{"axis"}}},
        {"Constant",
         {{"value"},
          {"value_float", 12},
          {"value_floats", 12},
          {"value_int", 12},
          {"value_ints", 12}}},
        {"ConstantOfShape", {{"value"}}},
        {"Conv", {{"auto_pad"}, {"dilations"}, {"group"}, {"kernel_shape"}, {"pads"}, {"strides"}}},
        {"ConvTranspose",
         {{"auto_pad"},
          {"dilations"},
          {"group"},
          {"kernel_shape"},
          {"output_padding"},
          {"output_shape"},
          {"pads"},
          {"strides"}}},
        {"DepthToSpace", {{"blocksize"}, {"mode", 11}}},
        {"Div", {{"broadcast", 1, 6}}},
        {"Dropout", {{"is_test", 1, 6}, {"ratio", 1, 11}, {"seed", 12}}},
        {"Flatten", {{"axis"}}},
        {"Gather", {{"axis"}}},
        {"Gelu", {{"approximate"}}},
        {"Gemm", {{"alpha"}, {"beta"}, {"transA"}, {"transB"}, {"broadcast", 1, 6}}},
        {"HardSigmoid", {{"alpha"}, {"beta"}}},
        {"InstanceNormalization", {{"epsilon"}}},
        {"LayerNormalization", {{"axis"}, {"epsilon"}, {"stash_type"}}},
        {"LeakyRelu", {{"alpha"}}},
        {"MaxPool",
         {{"auto_pad"},
          {"kernel_shape"},
          {"pads"},
          {"strides"},
          {"storage_order", 8},
          {"ceil_mode", 10},
          {"dilations", 10}}},
        {"Mod", {{"fmod"}}},
        {"Mul", {{"broadcast", 1, 6}}},
        {"Pad", {{"mode"}, {"pads", 2, 10}, {"value", 1, 10}}},
        {"RMSNormalization", {{"axis"}, {"epsilon"}, {"stash_type"}}},
        {"ReduceMax", {{"keepdims"}, {"axes", 1, 17}, {"noop_with_empty_axes", 18}}},
        {"ReduceMean", {{"keepdims"}, {"axes", 1, 17}, {"noop_with_empty_axes", 18}}},
        {"ReduceProd", {{"keepdims"}, {"axes", 1, 17}, {"noop_with_empty_axes", 18}}},
        {"ReduceSum", {{"keepdims"}, {"axes", 1, 12}, {"noop_with_empty_axes", 13}}},
        {"Reshape", {{"shape", 1, 4}, {"allowzero", 14}}},
        {"Resize",
         {{"mode"},
          {"coordinate_transformation_mode", 11},
          {"cubic_coeff_a", 11},
          {"exclude_outside", 11},
          {"extrapolation_value", 11},
          {"nearest_mode", 11},
          {"antialias", 18},
          {"axes", 18},
          {"keep_aspect_ratio_policy", 18}}},
        {"Shape", {{"start", 15}, {"end", 15}}},
        {"Slice", {{"axes", 1, 9}, {"starts", 1, 9}, {"ends", 1, 9}}},
        {"Softmax", {{"axis"}}},
        {"Split", {{"axis"}, {"split", 1, 12}, {"num_outputs", 18}}},
        {"SplitToSequence", {{"axis"}, {"keepdims"}}},
        {"Squeeze", {{"axes", 1, 12}}},
        {"Sub", {{"broadcast", 1, 6}}},
        {"Transpose", {{"perm"}}},
        {"Unsqueeze", {{"axes", 1, 12}}},
        {"Upsample", {{"mode"}}},
        {own::attention, {{"axis"}, {"divides"}}},
        {own::layer_norm, {{"axis"}, {"epsilon"}, {"rms"}, {"shape"}, {"share"}}},
        {own::split, {{"axis"}, {"index"}, {"num_outputs"}, {"split"}}},
    };
    return known;
}

bool is_known(const OnnxNode& node, std::string_view name) {
    if (name == "consumed_inputs") {  // a hint about memory, on any operator
        return node.opset < 6;
    }
    const auto known = known_attributes().find(node.op);
    return known != known_attributes().end() &&
           std::ranges::any_of(known->second, [&](const KnownAttribute& attribute) {
               return attribute.name == name && attribute.first_opset <= node.opset &&
                      node.opset <= attribute.last_opset;
           });
}

}  // namespace

void check_attributes(const OnnxNode& node) {
    for (const auto& [name, value] : node.attributes) {
        if (!is_known(node, name)) {
            reject("Tidemark cannot honour its attribute '{}' in opset {}", name, node.opset);
        }
    }
}

}  // namespace tidemark::interop
