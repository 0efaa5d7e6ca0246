#include <array>
#include <limits>
#include <span>

#include <onnx/checker.h>

#include "engine/interop/onnx/file.h"
#include "engine/support/files.h"

namespace tidemark::interop {

namespace {

constexpr int written_opset = 17;
/// The oldest that has that opset.
constexpr int written_ir_version = 8;

void store(const Constant& constant, onnx::TensorProto& tensor) {
    constexpr std::array types{onnx::TensorProto::FLOAT, onnx::TensorProto::INT64,
                               onnx::TensorProto::DOUBLE};
    const Constant::Loaded loaded = constant.loaded();
    tensor.set_data_type(types.at(loaded.index()));
    tensor.mutable_dims()->Add(constant.shape.begin(), constant.shape.end());
    std::visit(
        [&](const auto& values) {
            tensor.set_raw_data(values.data(), std::span(values).size_bytes());
        },
        loaded);
}

struct AttributeWriter {
    onnx::AttributeProto& proto;

    void operator()(std::int64_t value) const {
        proto.set_type(onnx::AttributeProto::INT);
        proto.set_i(value);
    }
    void operator()(float value) const {
        proto.set_type(onnx::AttributeProto::FLOAT);
        proto.set_f(value);
    }
    void operator()(const std::string& value) const {
        proto.set_type(onnx::AttributeProto::STRING);
        proto.set_s(value);
    }
    void operator()(const std::vector<std::int64_t>& values) const {
        proto.set_type(onnx::AttributeProto::INTS);
        proto.mutable_ints()->Add(values.begin(), values.end());
    }
    void operator()(const std::vector<float>& values) const {
        proto.set_type(onnx::AttributeProto::FLOATS);
        proto.mutable_floats()->Add(values.begin(), values.end());
    }
    void operator()(const Constant& value) const {
        proto.set_type(onnx::AttributeProto::TENSOR);
        store(value, *proto.mutable_t());
    }
};

void store(const OnnxNode& node, onnx::NodeProto& proto) {
    proto.set_name(node.name);
    proto.set_op_type(node.op);
    proto.mutable_input()->Add(node.inputs.begin(), node.inputs.end());
    proto.mutable_output()->Add(node.outputs.begin(), node.outputs.end());
    for (const auto& [name, value] : node.attributes) {
        onnx::AttributeProto& attribute = *proto.add_attribute();
        attribute.set_name(name);
        std::visit(AttributeWriter{attribute}, value);
    }
}

void store(const OnnxPort& port, onnx::ValueInfoProto& proto) {
    proto.set_name(port.name);
    onnx::TypeProto::Tensor& type = *proto.mutable_type()->mutable_tensor_type();
    const auto floating = port.is_double ? onnx::TensorProto::DOUBLE : onnx::TensorProto::FLOAT;
    type.set_elem_type(port.is_float ? floating : onnx::TensorProto::INT64);
    for (const OnnxAxis& axis : port.axes) {
        onnx::TensorShapeProto::Dimension& dimension = *type.mutable_shape()->add_dim();
        if (const auto* size = std::get_if<std::int64_t>(&axis)) {
            dimension.set_dim_value(*size);
        } else {
            dimension.set_dim_param(std::get<std::string>(axis));
        }
    }
}

onnx::ModelProto model_of(const OnnxGraph& graph) {
    onnx::ModelProto model;
    model.set_ir_version(written_ir_version);
    model.add_opset_import()->set_version(written_opset);
    model.set_producer_name("Tidemark");
    for (const auto& [key, value] : graph.metadata) {
        onnx::StringStringEntryProto& entry = *model.add_metadata_props();
        entry.set_key(key);
        entry.set_value(value);
    }

    onnx::GraphProto& proto = *model.mutable_graph();
    proto.set_name(graph.name);
    for (const OnnxPort& port : graph.inputs) {
        store(port, *proto.add_input());
    }
    for (const OnnxPort& port : graph.outputs) {
        store(port, *proto.add_output());
    }
    for (const OnnxNode& node : graph.nodes) {
        store(node, *proto.add_node());
    }
    for (const auto& [name, constant] : graph.constants) {
        onnx::TensorProto& tensor = *proto.add_initializer();
        tensor.set_name(name);
        store(constant, tensor);
    }
    return model;
}

/// The checker wants every tensor's values, but for those of inputs.
void check(onnx::ModelProto model, const WeightTypes& weights) {
    for (const auto& [name, type] : weights) {
        store(OnnxPort{name, {type.shape.begin(), type.shape.end()}},
              *model.mutable_graph()->add_input());
    }
    onnx::checker::check_model(model);
}

/// What comes before a field of that many bytes.
std::string field_start(int number, Bytes size) {
    using google::protobuf::io::CodedOutputStream;
    constexpr std::uint32_t has_length = 2;
    std::array<std::uint8_t, 16> bytes{};
    std::uint8_t* end = CodedOutputStream::WriteTagToArray(8 * number + has_length, bytes.data());
    return {bytes.data(), CodedOutputStream::WriteVarint64ToArray(size, end)};
}

/// What comes before a weight's values.
std::string initializer_start(const std::string& name, const TensorType& type) {
    onnx::TensorProto tensor;
    tensor.set_name(name);
    tensor.set_data_type(onnx::TensorProto::FLOAT);
    tensor.mutable_dims()->Add(type.shape.begin(), type.shape.end());
    const std::string start = tensor.SerializeAsString() +
                              field_start(onnx::TensorProto::kRawDataFieldNumber, type.bytes());
    return field_start(onnx::GraphProto::kInitializerFieldNumber,
                       std::ssize(start) + type.bytes()) +
           start;
}

WeightTypes read_by(const OnnxGraph& graph, const WeightTypes& weights) {
    WeightTypes used;
    for (const OnnxNode& node : graph.nodes) {
        for (const std::string& name : node.inputs) {
            if (const auto found = weights.find(name); found != weights.end()) {
                used.insert(*found);
            }
        }
    }
    return used;
}

}  // namespace

// A message's fields may come in any order, so the graph comes last, and its weights last in it.
void write_onnx(const std::filesystem::path& file, const OnnxGraph& graph,
                const WeightTypes& weights, const RowSource& rows) {
    const WeightTypes used = read_by(graph, weights);  // an LSTM reads reordered copies
    onnx::ModelProto model = model_of(graph);
    check(model, used);
    const std::string body = model.graph().SerializeAsString();
    model.clear_graph();

    Bytes size = std::ssize(body);
    for (const auto& [name, type] : used) {
        size += std::ssize(initializer_start(name, type)) + type.bytes();
    }
    const std::string start =
        model.SerializeAsString() + field_start(onnx::ModelProto::kGraphFieldNumber, size);
    if (std::ssize(start) + size > std::numeric_limits<int>::max()) {
        reject(
            "would be {} as ONNX, and one file of that format holds less than 2 GiB; export it for "
            "PyTorch",
            format_bytes(size));
    }
    write_file_atomically(file, [&](NewFile& draft) {
        draft.append(start);
        draft.append(body);
        for (const auto& entry : used) {
            draft.append(initializer_start(entry.first, entry.second));
            for_each_chunk(entry.second, [&](std::int64_t row, Tensor& chunk) {
                rows(entry.first, row, chunk);
                draft.append(chunk.chars());
            });
        }
    });
}

}  // namespace tidemark::interop
