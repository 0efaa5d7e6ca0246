#pragma once

#include <limits>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "engine/interop/onnx/constant.h"
#include "engine/support/error.h"

namespace tidemark::interop {

// An ONNX model as a plain value. Only the reader and the writer know the library's own types.

/// By the names of their tensors.
using Constants = std::map<std::string, Constant>;

using Attribute = std::variant<std::int64_t, float, std::string, std::vector<std::int64_t>,
                               std::vector<float>, Constant>;
using Attributes = std::map<std::string, Attribute, std::less<>>;

constexpr std::int64_t newest_opset = std::numeric_limits<std::int64_t>::max();

struct OnnxNode {
    std::string name;
    /// With its domain before it, unless it is a standard operator.
    std::string op;
    /// Names of tensors. An optional one that is left out is empty.
    std::vector<std::string> inputs;
    std::vector<std::string> outputs;
    Attributes attributes;
    /// The version of the standard that gives the operator its meaning.
    std::int64_t opset = newest_opset;

    /// Throws an InputError if it has another type.
    template <class T>
    T attribute(std::string_view key, const T& fallback) const {
        const auto found = attributes.find(key);
        if (found != attributes.end() && !std::holds_alternative<T>(found->second)) {
            reject("its attribute '{}' has the wrong type", key);
        }
        return found == attributes.end() ? fallback : std::get<T>(found->second);
    }
    std::int64_t integer(std::string_view key, std::int64_t fallback) const {
        return attribute(key, fallback);
    }
    std::string text(std::string_view key, const std::string& fallback) const {
        return attribute(key, fallback);
    }

    bool operator==(const OnnxNode&) const = default;
};

/// A size, or the name of a free axis.
using OnnxAxis = std::variant<std::int64_t, std::string>;

/// An input or an output of the graph.
struct OnnxPort {
    std::string name;
    std::vector<OnnxAxis> axes;
    bool is_float = true;
    bool is_double = false;

    bool operator==(const OnnxPort&) const = default;
};

struct OnnxGraph {
    std::string name;
    std::vector<OnnxPort> inputs;
    std::vector<OnnxPort> outputs;
    /// Each after those whose outputs it reads.
    std::vector<OnnxNode> nodes;
    Constants constants;
    std::map<std::string, std::string, std::less<>> metadata;

    bool operator==(const OnnxGraph&) const = default;
};

/// Keys of the metadata that Tidemark writes. Each holds a JSON array.
constexpr std::string_view classes_key = "classes";
constexpr std::string_view input_shape_key = "input_shape";
/// This one holds an object: the keys of the `data` section that say how an image is prepared.
constexpr std::string_view preparation_key = "preparation";

/// Removes the nodes and constants that no output depends on.
void drop_unused(OnnxGraph& graph);

}  // namespace tidemark::interop
