#include <algorithm>
#include <charconv>
#include <cstring>
#include <fstream>
#include <limits>

#include <google/protobuf/io/zero_copy_stream_impl.h>
#include <google/protobuf/wire_format_lite.h>
#include <onnx/onnx_pb.h>

#include "engine/interop/onnx/file.h"
#include "engine/io/arrays/array.h"
#include "engine/support/elements.h"
#include "engine/support/files.h"
#include "engine/support/random_access_file.h"

namespace tidemark::interop {

namespace {

namespace io = google::protobuf::io;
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
struct TensorPlaces {
    std::filesystem::path model;
    /// Where all tensors go, those of the model's own file too.
    ConstantStore store;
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

std::string external_bytes(const Proto& tensor, Bytes size, TensorPlaces& places) {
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
    const std::filesystem::path file = places.model.parent_path() / location;
    std::error_code failure;
    const auto available = static_cast<Bytes>(std::filesystem::file_size(file, failure));
    if (failure || offset > available - size) {
        reject("is kept in {}, which is {}", file.string(), failure ? "not there" : "cut short");
    }
    if (!lies_beside(file, places.model)) {
        reject("is kept in '{}', which a link leads out of the model's folder", location.string());
    }
    // Equal tensors may share their bytes, but not without end.
    Bytes& taken = places.taken[file];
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
std::optional<Constant> take_constant(Proto& tensor, TensorPlaces& places) {
    const std::optional<Encoding> encoding = encoding_of(tensor.data_type());
    if (!encoding) {
        return std::nullopt;
    }
    const Shape shape(tensor.dims().begin(), tensor.dims().end());
    const std::int64_t count = element_count(shape);
    std::string bytes = std::move(*tensor.mutable_raw_data());
    if (tensor.data_location() == Proto::EXTERNAL) {
        bytes = external_bytes(tensor, count * encoding->width, places);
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
    std::string().swap(bytes);
    Constant constant{shape, std::move(floats)};
    if (encoding->is_integer()) {
        constant.values = constant.integers();
    }
    return places.store.keep(std::move(constant));
}

std::optional<Attribute> take_attribute(onnx::AttributeProto& proto, TensorPlaces& places) {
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
        return take_constant(*proto.mutable_t(), places);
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

OnnxNode take_node(onnx::NodeProto& proto, TensorPlaces& places) {
    OnnxNode node{.name = proto.name(),
                  .op = is_standard(proto.domain()) ? proto.op_type()
                                                    : proto.domain() + "." + proto.op_type()};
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
                return take_attribute(attribute, places).value_or(std::string());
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

[[noreturn]] void reject_as_no_model() {
    reject("is not an ONNX model, or is cut short");
}

/// Takes a model apart field by field, as to parse it whole would hold all its weights at once.
class FieldReader {
public:
    explicit FieldReader(const std::filesystem::path& file)
        : bytes_(file, std::ios::binary), blocks_(&bytes_), input_(&blocks_) {
        const Bytes size = RandomAccessFile(file).size();
        if (size > std::numeric_limits<int>::max()) {
            reject("is {}, over the limit of 2 GiB", format_bytes(size));
        }
        input_.PushLimit(static_cast<int>(size));
    }

    /// Reads on to the end of the message in hand. `take(number)` may read a field that is a
    /// message itself, and says whether it has. The others go into `rest`.
    template <class Take>
    void read(google::protobuf::MessageLite& rest, const Take& take) {
        std::string others;
        while (input_.BytesUntilLimit() > 0) {
            const std::uint32_t tag = input_.ReadTag();
            if (Wire::GetTagWireType(tag) != Wire::WIRETYPE_LENGTH_DELIMITED ||
                !take(Wire::GetTagFieldNumber(tag))) {
                io::StringOutputStream to_others(&others);
                io::CodedOutputStream output(&to_others);
                require(Wire::SkipField(&input_, tag, &output));
            }
        }
        require(rest.ParseFromString(others));
    }

    /// Calls `work` with the field's message in hand.
    template <class Work>
    void enter(const Work& work) {
        int size = 0;
        require(input_.ReadVarintSizeAsInt(&size) && size <= input_.BytesUntilLimit());
        const auto outer = input_.PushLimit(size);
        work();
        input_.PopLimit(outer);
    }

    template <class Message>
    Message parse() {
        Message message;
        enter([&] {
            check_room(3 * Bytes{input_.BytesUntilLimit()}, "reading one of its tensors");
            require(message.ParseFromCodedStream(&input_) && input_.BytesUntilLimit() == 0);
        });
        return message;
    }

private:
    using Wire = google::protobuf::internal::WireFormatLite;

    static void require(bool is_well_formed) {
        if (!is_well_formed) {
            reject_as_no_model();
        }
    }

    std::ifstream bytes_;
    io::IstreamInputStream blocks_;
    io::CodedInputStream input_;
};

/// Returns whether the graph's field is a node or a weight.
bool take_field(FieldReader& reader, int number, OnnxGraph& graph, TensorPlaces& places) {
    if (number == onnx::GraphProto::kNodeFieldNumber) {
        auto node = reader.parse<onnx::NodeProto>();
        graph.nodes.push_back(take_node(node, places));
        return true;
    }
    if (number == onnx::GraphProto::kInitializerFieldNumber) {
        auto tensor = reader.parse<Proto>();
        if (auto constant = within("tensor '" + tensor.name() + "'",
                                   [&] { return take_constant(tensor, places); })) {
            graph.constants[tensor.name()] = std::move(*constant);
        }
        return true;
    }
    return false;
}

}  // namespace

OnnxGraph read_onnx(const std::filesystem::path& file, const ConstantStore& store) {
    check_is_no_stream(file);
    OnnxGraph graph;
    TensorPlaces places{file, store};
    FieldReader reader(file);
    onnx::ModelProto model;
    std::optional<onnx::GraphProto> rest;
    reader.read(model, [&](int number) {
        if (number != onnx::ModelProto::kGraphFieldNumber) {
            return false;
        }
        onnx::GraphProto part;
        reader.enter([&] {
            reader.read(part, [&](int inner) { return take_field(reader, inner, graph, places); });
        });
        (rest ? *rest : rest.emplace()).MergeFrom(part);
        return true;
    });
    if (!rest) {
        reject_as_no_model();
    }
    const onnx::GraphProto& proto = *rest;
    graph.name = proto.name();
    for (const onnx::StringStringEntryProto& entry : model.metadata_props()) {
        graph.metadata[entry.key()] = entry.value();
    }
    const std::int64_t opset = opset_of(model);
    for (OnnxNode& node : graph.nodes) {
        node.opset = opset;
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
