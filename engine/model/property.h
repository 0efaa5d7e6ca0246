#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "engine/ir/shape.h"

namespace tidemark {

/// What a user can write as a block's property or as a setting, whether or not it is valid there.
class PropertyValue {
public:
    using List = std::vector<PropertyValue>;

    PropertyValue() = default;
    PropertyValue(bool flag) : value_(flag) {}
    PropertyValue(int integer) : value_(std::int64_t{integer}) {}
    PropertyValue(std::int64_t integer) : value_(integer) {}
    PropertyValue(double number) : value_(number) {}
    PropertyValue(const char* text) : value_(std::string(text)) {}
    PropertyValue(std::string text) : value_(std::move(text)) {}
    PropertyValue(List items) : value_(std::move(items)) {}
    explicit PropertyValue(const Shape& sizes) : value_(List(sizes.begin(), sizes.end())) {}

    template <class T>
    bool is() const {
        return std::holds_alternative<T>(value_);
    }

    bool flag() const { return std::get<bool>(value_); }
    std::int64_t integer() const { return std::get<std::int64_t>(value_); }
    /// An integer counts as a number too.
    double number() const;
    const std::string& text() const { return std::get<std::string>(value_); }
    const List& list() const { return std::get<List>(value_); }
    Shape shape() const;
    /// Of one text or a list of them.
    std::vector<std::string> names() const;
    /// Of one number or a list of them.
    std::vector<double> numbers() const;

    bool operator==(const PropertyValue& other) const;

private:
    std::variant<bool, std::int64_t, double, std::string, List> value_;
};

/// Only what the user stated: defaults live in the declarations.
using Properties = std::map<std::string, PropertyValue, std::less<>>;

enum class PropertyKind {
    flag,
    integer,
    number,
    choice,
    text,
    names,    ///< one text or a list of them, from the choices if there are any
    weights,  ///< "balanced", or a list of positive numbers
    numbers,  ///< one number or a list of them
    path,
    id,        ///< of another node in the same list
    size,      ///< a count, "auto", or "in" or "in*N" for a multiple of the list's input channels
    per_axis,  ///< one integer, or one for each spatial axis
    padding,   ///< as per_axis, but an axis may be a pair, and the whole may be "same"
    shape,
    bytes,  ///< a count of bytes, text such as "96MiB", or the fallback
};

/// Declares a property. The checks, the inspector and the reference page all follow from it.
struct PropertySpec {
    std::string_view name;
    PropertyKind kind = PropertyKind::integer;
    std::string_view help;
    /// What holds when the property is left out.
    std::optional<PropertyValue> fallback;
    /// Set for a property that cannot be left out: what a new block starts with.
    std::optional<PropertyValue> initial;
    /// For a property with neither: what leaving it out means, in a word or two.
    std::string_view absent;
    double min = 1;
    double max = 1 << 30;
    std::vector<std::string_view> choices;
};

using PropertySpecs = std::vector<PropertySpec>;

const PropertySpec* find_spec(const PropertySpecs& specs, std::string_view name);

/// 1 for "in" and N for "in*N"; empty for any other value.
std::optional<std::int64_t> multiple_of_input(const PropertyValue& value);

/// What a valid value looks like: "a whole number from 1 to 2^30".
std::string expectation(const PropertySpec& spec);

/// What is wrong with the value, if anything.
std::optional<std::string> find_fault(const PropertySpec& spec, const PropertyValue& value);

/// A message for each unknown, missing or invalid property.
std::vector<std::string> find_faults(const PropertySpecs& specs, const Properties& stated);

/// Stated properties with their defaults behind them. It refers to both, and owns neither.
class PropertyView {
public:
    PropertyView(const PropertySpecs& specs, const Properties& stated)
        : specs_(&specs), stated_(&stated) {}

    /// Null for a property that is left out and has no default.
    const PropertyValue* find(std::string_view name) const;
    bool declares(std::string_view name) const { return find_spec(*specs_, name) != nullptr; }
    const PropertyValue& operator[](std::string_view name) const;

    /// What `read` makes of a property that may be absent: `get("clip", &PropertyValue::number)`.
    template <class Read>
    auto get(std::string_view name, Read read) const {
        using Result = std::decay_t<std::invoke_result_t<Read, const PropertyValue&>>;
        const PropertyValue* value = find(name);
        return value == nullptr ? std::optional<Result>() : std::invoke(read, *value);
    }

    /// A choice as the enumerator in its place, counted from `first`.
    template <class Enum>
    std::optional<Enum> choice(std::string_view name, Enum first = {}) const {
        return get(name, [&](const PropertyValue& value) {
            const auto& choices = find_spec(*specs_, name)->choices;
            const auto place = std::ranges::find(choices, value.text()) - choices.begin();
            return static_cast<Enum>(static_cast<int>(first) + place);
        });
    }

private:
    const PropertySpecs* specs_;
    const Properties* stated_;
};

}  // namespace tidemark
