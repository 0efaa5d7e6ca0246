#include "engine/exchange/safetensors.h"

#include <array>
#include <cstring>
#include <utility>

#include "engine/support/elements.h"
#include "engine/support/error.h"
#include "engine/support/files.h"
#include "engine/support/json.h"
#include "engine/support/system_memory.h"

// The format: eight bytes that give the header's length, a JSON header, and the tensors' bytes.

namespace tidemark {
namespace {

static_assert(std::endian::native == std::endian::little, "tensors are written as they lie");

using HeaderLength = std::uint64_t;
constexpr HeaderLength longest_header = 100'000'000;

Encoding encoding_named(const std::string& dtype) {
    constexpr std::array<std::pair<std::string_view, Encoding>, 4> known{{
        {"F32", {Encoding::Kind::floating, 4}},
        {"F64", {Encoding::Kind::floating, 8}},
        {"F16", {Encoding::Kind::floating, 2}},
        {"BF16", {Encoding::Kind::brain_floating, 2}},
    }};
    for (const auto& [name, encoding] : known) {
        if (name == dtype) {
            return encoding;
        }
    }
    reject("has the type {}, but weights must be F32, F64, F16 or BF16", dtype);
}

/// `unclaimed` counts down, so that overlapping entries cannot multiply a small file's size.
Tensor read_tensor(const Json& entry, std::string_view data, Bytes& unclaimed) {
    try {
        const Encoding encoding = encoding_named(entry.at("dtype").get<std::string>());
        const TensorType type{entry.at("shape").get<Shape>()};
        const auto [begin, end] = entry.at("data_offsets").get<std::array<Bytes, 2>>();
        if (begin < 0 || end < begin || end > std::ssize(data)) {
            reject("lies outside the file, which may be cut short");
        }
        if (end - begin != type.elements() * encoding.width) {
            reject("has {} bytes, which is not the size of {}", end - begin, to_string(type.shape));
        }
        unclaimed -= end - begin;
        if (unclaimed < 0) {
            reject("overlaps another tensor");
        }
        Tensor tensor(type);
        decode(encoding, data.data() + begin, tensor.floats());
        return tensor;
    } catch (const Json::exception& error) {
        reject("has a damaged header: {}", without_error_number(error));
    }
}

}  // namespace

Weights parse_safetensors(std::string_view bytes) {
    HeaderLength length = 0;
    if (bytes.size() <= sizeof length || bytes[sizeof length] != '{') {
        reject("is not a safetensors file{}",
               bytes.starts_with("PK")
                   ? "; save a PyTorch state_dict with safetensors.torch.save_file"
                   : "");
    }
    std::memcpy(&length, bytes.data(), sizeof length);
    bytes.remove_prefix(sizeof length);
    if (length > bytes.size() || length > longest_header) {
        reject("its header claims {} bytes, but only {} follow", length, bytes.size());
    }
    const Json header = within("header", [&] { return parse_json(bytes.substr(0, length)); });
    bytes.remove_prefix(length);

    Weights weights;
    Bytes unclaimed = std::ssize(bytes);
    for (const auto& item : header.items()) {
        if (item.key() != "__metadata__" && !item.key().ends_with("num_batches_tracked")) {
            weights[item.key()] = within("tensor '" + item.key() + "'", [&] {
                return read_tensor(item.value(), bytes, unclaimed);
            });
        }
    }
    return weights;
}

std::string format_safetensors(const Weights& weights) {
    std::string header = R"({"__metadata__":{"format":"pt"})";
    Bytes offset = 0;
    for (const auto& [name, tensor] : weights) {
        const Bytes begin = std::exchange(offset, offset + tensor.type().bytes());
        const Json entry{
            {"dtype", "F32"}, {"shape", tensor.shape()}, {"data_offsets", {begin, offset}}};
        header += fmt::format(",{}:{}", one_line(name), entry.dump());
    }
    header += '}';
    header.resize((header.size() + 7) / 8 * 8, ' ');  // readers map the tensors in place

    const HeaderLength length = header.size();
    std::string bytes(reinterpret_cast<const char*>(&length), sizeof length);
    bytes.reserve(bytes.size() + length + offset);
    bytes += header;
    for (const auto& [name, tensor] : weights) {
        bytes.append(reinterpret_cast<const char*>(tensor.bytes().data()), tensor.bytes().size());
    }
    return bytes;
}

Weights load_safetensors(const std::filesystem::path& file) {
    return within(file.string(),
                  [&] { return parse_safetensors(read_file(file, available_memory())); });
}

void save_safetensors(const std::filesystem::path& file, const Weights& weights) {
    write_file_atomically(file, format_safetensors(weights));
}

}  // namespace tidemark
