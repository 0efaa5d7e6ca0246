#include "engine/io/safetensors/safetensors.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "engine/support/abridged_json.h"
#include "engine/support/error.h"
#include "engine/support/files.h"
#include "engine/support/json.h"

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

bool holds_integers(const Json& entry) {
    const Json dtype = entry.is_object() ? entry.value("dtype", Json()) : Json();
    return dtype == "I64" || dtype == "I32" || dtype == "U8" || dtype == "BOOL";
}

struct Entry {
    TensorType type;
    Encoding encoding;
    Bytes begin = 0;
    Bytes end = 0;
};

Entry parse_entry(const Json& json, Bytes data_size) {
    try {
        const Encoding encoding = encoding_named(json.at("dtype").get<std::string>());
        const TensorType type{counts_from(json.at("shape"))};
        const Bytes begin = count_from(json.at("data_offsets").at(0));
        const Bytes end = count_from(json.at("data_offsets").at(1));
        if (end < begin || end > data_size) {
            reject("lies outside the file, which may be cut short");
        }
        if (end - begin != type.elements() * encoding.width) {
            reject("has {} bytes, which is not the size of {}", end - begin, to_string(type.shape));
        }
        return {type, encoding, begin, end};
    } catch (const Json::exception& error) {
        reject("has a damaged header: {}", without_error_number(error));
    }
}

/// What follows the metadata in a header.
std::string format_entries(const WeightTypes& types) {
    std::string header;
    Bytes offset = 0;
    for (const auto& [name, type] : types) {
        const Bytes begin = std::exchange(offset, offset + type.bytes());
        const Json entry{{"dtype", type.dtype == DType::i32 ? "I32" : "F32"},
                         {"shape", type.shape},
                         {"data_offsets", {begin, offset}}};
        header += fmt::format(",{}:{}", one_line(name), entry.dump());
    }
    return header + '}';
}

void write_header(NewFile& file, const WeightTypes& types, const Metadata& metadata) {
    const std::string entries = format_entries(types);
    const auto produce = [&](const std::function<void(std::string_view)>& write) {
        write(R"({"__metadata__":{"format":"pt")");
        if (metadata) {
            write(R"(,"tidemark":")");
            metadata([&](std::string_view chunk) {
                const std::string quoted = Json(chunk).dump();
                write(std::string_view(quoted).substr(1, quoted.size() - 2));
            });
            write("\"");
        }
        write("}" + entries);
    };
    HeaderLength size = 0;
    produce([&](std::string_view chunk) { size += chunk.size(); });
    const HeaderLength length = (size + 7) / 8 * 8;  // readers map the tensors in place
    file.append({reinterpret_cast<const char*>(&length), sizeof length});
    produce([&](std::string_view chunk) { file.append(chunk); });
    file.append(std::string(length - size, ' '));
}

}  // namespace

WeightFile::WeightFile(std::filesystem::path path, Integers integers) : path_(std::move(path)) {
    within(path_.string(), [&] { read_header(integers); });
}

void WeightFile::read(const std::string& name, std::int64_t first, std::span<float> to) {
    const auto& [encoding, offset] = places_.at(name);
    within(path_.string(), [&] {
        decode(encoding,
               read_bytes(offset + first * encoding.width, std::ssize(to) * encoding.width).data(),
               to);
    });
}

std::optional<Bytes> WeightFile::offset_of_floats(const std::string& name) const {
    const auto& [encoding, offset] = places_.at(name);
    return encoding.kind == Encoding::Kind::floating && encoding.width == sizeof(float)
               ? std::optional(offset)
               : std::nullopt;
}

void WeightFile::rename(const std::map<std::string, std::string, std::less<>>& paths) {
    WeightTypes types;
    std::map<std::string, Place> places;
    for (const auto& [path, new_path] : paths) {
        const std::string prefix = path + ".";
        for (auto entry = types_.lower_bound(prefix);
             entry != types_.end() && entry->first.starts_with(prefix);
             entry = types_.erase(entry)) {
            const std::string name = new_path + entry->first.substr(path.size());
            types[name] = entry->second;
            places[name] = places_.extract(entry->first).mapped();
        }
    }
    types.merge(types_);
    places.merge(places_);
    types_ = std::move(types);
    places_ = std::move(places);
}

void WeightFile::read_header(Integers integers) {
    constexpr Bytes prefix = sizeof(HeaderLength);
    const std::string start = read_file_start(path_, prefix + 1);
    if (std::ssize(start) <= prefix || start.back() != '{') {
        reject("is not a safetensors file{}",
               start.starts_with("PK")
                   ? "; save a PyTorch state_dict with safetensors.torch.save_file"
                   : "");
    }
    file_ = std::make_shared<RandomAccessFile>(path_);
    const Bytes rest = file_->size() - prefix;
    HeaderLength claimed = 0;
    std::memcpy(&claimed, start.data(), prefix);
    if (std::cmp_greater(claimed, rest)) {
        reject("its header claims {} bytes, but only {} follow", claimed, rest);
    }
    if (claimed > longest_header) {
        reject("its header has {} bytes, over the limit of {}", claimed, longest_header);
    }
    const auto length = static_cast<Bytes>(claimed);
    const Json header =
        within("header", [&] { return parse_json(read_abridged_json(*file_, prefix, length)); });

    if (const Json::json_pointer metadata("/__metadata__/tidemark");
        header.contains(metadata) && header[metadata].is_string()) {
        header[metadata].get_to(metadata_);
    }

    // It counts down, so that overlapping entries cannot multiply a small file's size.
    Bytes unclaimed = rest - length;
    for (const auto& item : header.items()) {
        if (item.key() == "__metadata__" || item.key().ends_with("num_batches_tracked")) {
            continue;
        }
        if (integers == Integers::skipped && holds_integers(item.value())) {
            skipped_.push_back(item.key());
            continue;
        }
        within("tensor '" + item.key() + "'", [&] {
            const Entry entry = parse_entry(item.value(), rest - length);
            unclaimed -= entry.end - entry.begin;
            if (unclaimed < 0) {
                reject("overlaps another tensor");
            }
            types_[item.key()] = entry.type;
            places_[item.key()] = {entry.encoding, prefix + length + entry.begin};
        });
    }
}

std::string WeightFile::read_bytes(Bytes offset, Bytes count) const {
    std::string bytes(count, '\0');
    file_->read(offset, std::as_writable_bytes(std::span(bytes)));
    return bytes;
}

Metadata as_metadata(std::string text) {
    return [text = std::move(text)](const auto& write) { write(text); };
}

void save_safetensors(const std::filesystem::path& file, const WeightTypes& types,
                      const RowSource& source, const Metadata& metadata) {
    write_file_atomically(file, [&](NewFile& draft) {
        write_header(draft, types, metadata);
        for (const auto& entry : types) {
            TensorType type = entry.second;
            type.shape.resize(std::max<std::size_t>(type.shape.size(), 1),
                              1);  // a scalar is one row
            for_each_chunk(type, [&](std::int64_t row, Tensor& rows) {
                source(entry.first, row, rows);
                draft.append(rows.chars());
            });
        }
    });
}

void save_safetensors(const std::filesystem::path& file, const Weights& weights,
                      const Metadata& metadata) {
    save_safetensors(
        file, types_of(weights),
        [&](const std::string& name, std::int64_t first_row, Tensor& rows) {
            const std::size_t row_size = rows.floats().size() / rows.shape().front();
            std::ranges::copy(
                weights.at(name).floats().subspan(first_row * row_size, rows.floats().size()),
                rows.floats().begin());
        },
        metadata);
}

}  // namespace tidemark
