#include <algorithm>
#include <charconv>
#include <cstring>
#include <fstream>
#include <limits>

#include <onnx/onnx_pb.h>

#include "engine/interop/onnx/file.h"
#include "engine/io/arrays/array.h"
#include "engine/support/elements.h"
#include "engine/support/files.h"

namespace tidemark::interop {

namespace {

using Proto = onnx::TensorProto;

std::optional<Encoding> encoding_of(int type) {
    using Kind = Encoding::Kind;
    constexpr std::array<std::pair<int, Encoding>, 7> known{{
        {Proto::FLOAT, {Kind::floating, 4}},
        {Proto::DOUBLE, {Kind::floating, 8}},
        {Proto::FLOAT16, {Kind::floating, 2}},
        {Proto::BFLOAT16, {Kind::brain_floating, 2}},
        {Proto::INT64, {Kind::signed_integer, 8}},
        {Proto::INT32, {Kind::signed_integer, 4}},
        {Proto::BOOL, {Kind::boolean, 1}},
    }};
    const auto* found = std::ranges::find(known, type, &std::pair<int, Encoding>::first);
    return found == known.end() ? std::nullopt : std::optional(found->second);
}

/// A model's tensors may have files of their own in its folder.
struct ExternalData {
    std::filesystem::path model;
    /// By file: the bytes read so far.
    std::map<std::filesystem::path, Bytes> taken;
};

/// With all links followed. A download cache keeps a model and its data as links into one other
/// folder, so the folder of the model's own target counts too.
bool lies_beside(const std::filesystem::path& file, const std::filesystem::path& model) {
    namespace fs = std::filesystem;
    const fs::path target = fs::weakly_canonical(file);
    const auto lies_in = [&](const fs::path& folder) {
        return std::ranges::mismatch(folder, target).in1 == folder.end();
    };
    return lies_in(fs::canonical(fs::absolute(model).parent_path())) ||
           fs::canonical(model).parent_path() == target.parent_path();
}

std::string external_bytes(const Proto& tensor, Bytes size, ExternalData& beside) {
    std::filesystem::path location;
    Bytes offset = 0;
    for (const onnx::StringStringEntryProto& entry : tensor.external_data()) {
        const std::string_view value = entry.value();
        if (entry.key() == "location") {
            location = std::filesystem::path(value).lexically_normal();
        } else if (entry.key() == "offset") {
            if (std::from_chars(value.begin(), value.end(), offset).ec != std::errc() ||
                offset < 0) {
                reject("has an offset that is no place in a file");
            }
        }
    }
    if (location.empty() || location.is_absolute() || *location.begin() == "..") {
        reject("is kept in '{}', which is not within the model's folder", location.string());
    }
    const std::filesystem::path file = beside.model.parent_path() / location;
    std::error_code failure;
    const auto available = static_cast<Bytes>(std::filesystem::file_size(file, failure));
    if (failure || offset > available - size) {
        reject("is kept in {}, which is {}", file.string(), failure ? "not there" : "cut short");
    }
    if (!lies_beside(file, beside.model)) {
        reject("is kept in '{}', which a link leads out of the model's folder", location.string());
    }
    // Equal tensors may share their bytes, but not without end.
    Bytes& taken = beside.taken[file];
    taken += size;
    if (taken / 4 > available) {
        reject("is kept in {}, whose tensors overlap many times over", file.string());
    }
    check_room(3 * size, "reading it");
    std::string bytes(size, '\0');
    if (!std::ifstream(file, std::ios::binary).seekg(offset).read(bytes.data(), size)) {
        reject("is kept in {}, which cannot be read", file.string());
    }
    return bytes;
}

/// As `raw_data` would have them. The narrow types lie in the low bytes of `int32_data`.
std::string listed_bytes(const Proto& tensor, int width) {
    std::string bytes;
    const auto append = [&](const auto& values) {
        for (const auto& value : values) {
            bytes.append(reinterpret_cast<const char*>(&value),
                         std::min<std::size_t>(width, sizeof value));
        }
    };
    append(tensor.float_data());
    append(tensor.double_data());
    append(tensor.int64_data());
    append(tensor.int32_data());
    return bytes;
}

/// It takes the bytes out of `tensor`, so that no weight is held twice for long.
std::optional<Constant> take_constant(Proto& tensor, ExternalData& beside) {
    const std::optional<Encoding> encoding = encoding_of(tensor.data_type());
    if (!encoding) {
        return std::nullopt;
    }
    const Shape shape(tensor.dims().begin(), tensor.dims().end());
    const std::int64_t count = element_count(shape);
    std::string bytes = std::move(*tensor.mutable_raw_data());
    if (tensor.data_location() == Proto::EXTERNAL) {
        bytes = external_bytes(tensor, count * encoding->width, beside);
    } else if (bytes.empty()) {
        bytes = listed_bytes(tensor, encoding->width);
    }
    if (std::ssize(bytes) != count * encoding->width) {
        reject("has {} bytes, which is not the size of {}", bytes.size(), to_string(shape));
    }

    if (tensor.data_type() == Proto::INT64) {  // too wide to pass through a float
        std::vector<std::int64_t> integers(count);
        std::ranges::copy(bytes, reinterpret_cast<char*>(integers.data()));
        return Constant{shape, std::move(integers)};
    }
    std::vector<float> floats(count);
    decode(*encoding, bytes.data(), floats);
    Constant constant{shape, std::move(floats)};
    if (encoding->is_integer()) {
        constant.values = constant.integers();
    }
    return constant;
}

std::optional<Attribute> take_attribute(onnx::AttributeProto& proto, ExternalData& beside) {
    switch (proto.type()) {
    case onnx::AttributeProto::INT:
        return proto.i();
    case onnx::AttributeProto::FLOAT:
        return proto.f();
    case onnx::AttributeProto::STRING:
        return proto.s();
    case onnx::AttributeProto::INTS:
        return std::vector<std::int64_t>(proto.ints().begin(), proto.ints().end());
    case onnx::AttributeProto::FLOATS:
        return std::vector<float>(proto.floats().begin(), proto.floats().end());
    case onnx::AttributeProto::TENSOR:
        return take_constant(*proto.mutable_t(), beside);
    default:
        return std::nullopt;  // only operators that cannot be imported have the others
    }
}

bool is_standard(const std::string& domain) {
    return domain.empty() || domain == "ai.onnx";
}

/// Files from before there were opsets state none.
std::int64_t opset_of(const onnx::ModelProto& model) {
    const auto& imports = model.opset_import();
    const auto found =
        std::ranges::find_if(imports, is_standard, &onnx::OperatorSetIdProto::domain);
    return found == imports.end() ? 1 : found->version();
}

OnnxNode take_node(onnx::NodeProto& proto, std::int64_t opset, ExternalData& beside) {
    OnnxNode node{.name = proto.name(),
                  .op = is_standard(proto.domain()) ? proto.op_type()
                                                    : proto.domain() + "." + proto.op_type(),
                  .opset = opset};
    node.inputs.assign(proto.input().begin(), proto.input().end());
    node.outputs.assign(proto.output().begin(), proto.output().end());
    if (node.name.empty() && !node.outputs.empty()) {
        node.name = node.outputs.front();
    }
    for (onnx::AttributeProto& attribute : *proto.mutable_attribute()) {
        // One that cannot be read stays, as an empty text, so that it is refused and not
        // overlooked.
        node.attributes.emplace(
            attribute.name(), within("node '" + node.name + "'", [&] {
                return take_attribute(attribute, beside).value_or(std::string());
            }));
    }
    return node;
}

OnnxPort port_of(const onnx::ValueInfoProto& proto) {
    const onnx::TypeProto::Tensor& type = proto.type().tensor_type();
    const std::optional<Encoding> encoding = encoding_of(type.elem_type());
    OnnxPort port{.name = proto.name(), .is_float = encoding && !encoding->is_integer()};
    for (const onnx::TensorShapeProto::Dimension& axis : type.shape().dim()) {
        port.axes.push_back(axis.dim_value() > 0 ? OnnxAxis(axis.dim_value())
                                                 : OnnxAxis(axis.dim_param()));
    }
    return port;
}

}  // namespace

OnnxGraph read_onnx(const std::filesystem::path& file) {
    onnx::ModelProto model;
    if (!model.ParseFromString(read_file(file, std::numeric_limits<int>::max())) ||
        !model.has_graph()) {
        reject("is not an ONNX model, or is cut short");
    }
    onnx::GraphProto& proto = *model.mutable_graph();
    OnnxGraph graph{.name = proto.name()};
    ExternalData beside{file};
    for (const onnx::StringStringEntryProto& entry : model.metadata_props()) {
        graph.metadata[entry.key()] = entry.value();
    }
    for (Proto& tensor : *proto.mutable_initializer()) {
        if (auto constant = within("tensor '" + tensor.name() + "'",
                                   [&] { return take_constant(tensor, beside); })) {
            graph.constants[tensor.name()] = std::move(*constant);
        }
    }
    for (onnx::NodeProto& node : *proto.mutable_node()) {
        graph.nodes.push_back(take_node(node, opset_of(model), beside));
    }
    for (const onnx::ValueInfoProto& input : proto.input()) {
        if (!graph.constants.contains(input.name())) {  // older files list their weights here too
            graph.inputs.push_back(port_of(input));
        }
    }
    for (const onnx::ValueInfoProto& output : proto.output()) {
        graph.outputs.push_back(port_of(output));
    }
    return graph;
}

}  // namespace tidemark::interop
