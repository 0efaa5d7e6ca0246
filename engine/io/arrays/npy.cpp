#include "engine/io/arrays/npy.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "engine/support/error.h"
#include "engine/support/text.h"

// The format: a magic string, a version, the header's length, a Python dict as text, the values.

namespace tidemark {
namespace {

constexpr std::string_view magic = "\x93NUMPY";

std::string read_header(const ByteSource& source) {
    const std::string start = read_exactly(source, 8, "the header");
    if (!may_be_npy(start) || start[6] < 1 || start[6] > 3) {
        reject("is not a NumPy array of format version 1, 2 or 3");
    }
    const auto length = static_cast<Bytes>(unsigned_from(
        read_exactly(source, start[6] == 1 ? 2 : 4, "the header"), std::endian::little));
    if (length > mebibyte) {
        reject("claims a header of {}", format_bytes(length));
    }
    return read_exactly(source, length, "the header");
}

/// The header from that key's value on.
std::string_view value_of(std::string_view header, std::string_view key) {
    const std::size_t colon = header.find(':', header.find(key));
    if (colon == std::string_view::npos) {
        reject("has a header without '{}'", key);
    }
    return trimmed(header.substr(colon + 1));
}

/// From "'<f4', ...".
Encoding parse_encoding(std::string_view text) {
    const std::string_view type = text.empty() ? text : text.substr(1, text.find(text[0], 1) - 1);
    const std::size_t kind =
        type.size() == 3 ? std::string_view("buif").find(type[1]) : std::string_view::npos;
    if (kind == std::string_view::npos ||
        std::string_view(type[1] == 'f' ? "248" : "1248").find(type[2]) == std::string_view::npos) {
        reject("holds values of type '{}', which are not plain numbers", type.substr(0, 20));
    }
    using enum Encoding::Kind;
    constexpr std::array kinds{boolean, unsigned_integer, signed_integer, floating};
    return {kinds.at(kind), type[2] - '0', type[0] == '>' ? std::endian::big : std::endian::little};
}

/// From "(60000, 28, 28), ...".
Shape parse_shape(std::string_view text) {
    const std::string_view tuple = text.substr(0, text.find(')'));
    Shape shape;
    for (std::size_t at = 0;
         (at = tuple.find_first_not_of("(, L", at)) != std::string_view::npos;) {
        const auto [end, failure] = std::from_chars(&tuple[at], tuple.end(), shape.emplace_back());
        if (failure != std::errc{}) {
            reject("has a damaged shape: {})", tuple.substr(0, 60));
        }
        at = end - tuple.begin();
    }
    return shape;
}

void fortran_to_c_order(Array& array) {
    const std::int64_t width = array.encoding.width;
    if (array.store) {
        check_room(2 * width * element_count(array.shape),
                   "is in Fortran order, and reordering it");
        array.bytes.resize(width * element_count(array.shape));
        std::exchange(array.store, nullptr)(0, array.bytes);
    }
    std::string ordered(array.bytes.size(), '\0');
    for (std::int64_t from = 0; from * width < std::ssize(ordered); ++from) {
        std::int64_t to = 0;
        std::int64_t rest = from;
        for (const std::int64_t size : array.shape) {
            to = to * size + rest % size;
            rest /= size;
        }
        std::copy_n(&array.bytes[from * width], width, &ordered[to * width]);
    }
    array.bytes = std::move(ordered);
}

}  // namespace

bool may_be_npy(std::string_view start) {
    return start.starts_with(magic);
}

Array read_npy(const ArrayFile& file) {
    Bytes header_size = 0;
    const std::string header = read_header([&](std::span<char> buffer) {
        const std::size_t count = file.source(buffer);
        header_size += static_cast<Bytes>(count);
        return count;
    });
    const Encoding encoding = parse_encoding(value_of(header, "descr"));
    Array array = read_values(file, header_size, parse_shape(value_of(header, "shape")), encoding);
    if (value_of(header, "fortran_order").starts_with("True")) {
        fortran_to_c_order(array);
    }
    return array;
}

bool has_own_npy_header(std::string_view start) {
    try {
        return may_be_npy(start) &&
               start.starts_with(format_npy_header(parse_shape(value_of(start, "shape"))));
    } catch (const InputError&) {
        return false;
    }
}

std::string format_npy_header(const Shape& shape, Bytes width, char kind) {
    constexpr Bytes preamble = 10;
    std::string header =
        fmt::format("{{'descr': '{}{}{}', 'fortran_order': False, 'shape': ({})}}",
                    std::endian::native == std::endian::little ? '<' : '>', kind, width,
                    joined(shape, " ", [](std::int64_t size) { return fmt::format("{},", size); }));
    header.resize(aligned(preamble + std::ssize(header) + 1) - preamble, ' ');
    header.back() = '\n';
    std::string content(magic);
    content += {'\1', '\0', static_cast<char>(header.size() % 256),
                static_cast<char>(header.size() / 256)};
    return content + header;
}

}  // namespace tidemark
