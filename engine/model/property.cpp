#include "engine/model/property.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <stdexcept>

#include <fmt/core.h>

#include "engine/model/property_text.h"
#include "engine/support/text.h"

namespace tidemark {
namespace {

constexpr std::size_t max_spatial_axes = 3;
constexpr std::size_t any_length = std::numeric_limits<std::size_t>::max();

bool is_weight_of_a_class(const PropertyValue& item) {
    return (item.is<std::int64_t>() || item.is<double>()) && item.number() > 1e-20 &&
           item.number() < 1e20;
}

template <class Test>
bool is_list_of(const PropertyValue& value, std::size_t fewest, std::size_t max, Test test) {
    return value.is<PropertyValue::List>() && value.list().size() >= fewest &&
           value.list().size() <= max && std::ranges::all_of(value.list(), test);
}

bool is_valid(const PropertySpec& spec, const PropertyValue& value) {
    const auto in_range = [&](double number) { return number >= spec.min && number <= spec.max; };
    const auto is_count = [&](const PropertyValue& item) {
        return item.is<std::int64_t>() && in_range(item.number());
    };
    const auto is_number = [&](const PropertyValue& item) {
        return is_count(item) || (item.is<double>() && in_range(item.number()));
    };
    const auto is_count_or_pair = [&](const PropertyValue& item) {
        return is_count(item) || is_list_of(item, 2, 2, is_count);
    };
    const auto is_name = [&](const PropertyValue& item) {
        return item.is<std::string>() &&
               (spec.choices.empty() || std::ranges::count(spec.choices, item.text()) > 0);
    };
    switch (spec.kind) {
    case PropertyKind::names:
        return is_name(value) || is_list_of(value, 0, any_length, is_name);
    case PropertyKind::weights:
        return value == "balanced" || is_list_of(value, 1, any_length, is_weight_of_a_class);
    case PropertyKind::flag:
        return value.is<bool>();
    case PropertyKind::integer:
        return is_count(value);
    case PropertyKind::number:
        return is_number(value);
    case PropertyKind::numbers:
        return is_number(value) || is_list_of(value, 0, any_length, is_number);
    case PropertyKind::choice:
        return value.is<std::string>() && std::ranges::count(spec.choices, value.text()) > 0;
    case PropertyKind::text:
    case PropertyKind::path:
    case PropertyKind::id:
        return value.is<std::string>() && !value.text().empty();
    case PropertyKind::size:
        return is_count(value) || value == "auto" || multiple_of_input(value).has_value();
    case PropertyKind::per_axis:
        return is_count(value) || is_list_of(value, 1, max_spatial_axes, is_count);
    case PropertyKind::padding:
        return is_count(value) || value == "same" ||
               is_list_of(value, 1, max_spatial_axes, is_count_or_pair);
    case PropertyKind::shape:
        return is_list_of(value, 1, max_spatial_axes + 1, is_count);
    case PropertyKind::bytes:
        return parse_bytes(to_text(value)).has_value() || value == spec.fallback;
    }
    return false;
}

}  // namespace

double PropertyValue::number() const {
    return is<double>() ? std::get<double>(value_) : static_cast<double>(integer());
}

Shape PropertyValue::shape() const {
    Shape sizes;
    for (const PropertyValue& item : list()) {
        sizes.push_back(item.integer());
    }
    return sizes;
}

std::vector<std::string> PropertyValue::names() const {
    if (is<std::string>()) {
        return {text()};
    }
    std::vector<std::string> found(list().size());
    std::ranges::transform(list(), found.begin(), &PropertyValue::text);
    return found;
}

std::vector<double> PropertyValue::numbers() const {
    if (!is<List>()) {
        return {number()};
    }
    std::vector<double> found(list().size());
    std::ranges::transform(list(), found.begin(), &PropertyValue::number);
    return found;
}

bool PropertyValue::operator==(const PropertyValue& other) const = default;

const PropertySpec* find_spec(const PropertySpecs& specs, std::string_view name) {
    const auto found = std::ranges::find(specs, name, &PropertySpec::name);
    return found == specs.end() ? nullptr : &*found;
}

std::optional<std::int64_t> multiple_of_input(const PropertyValue& value) {
    constexpr std::string_view prefix = "in*";
    if (value == "in") {
        return 1;
    }
    if (!value.is<std::string>() || !value.text().starts_with(prefix)) {
        return std::nullopt;
    }
    const std::string_view text = value.text();
    std::uint16_t factor = 0;
    const auto [rest, failure] = std::from_chars(text.begin() + prefix.size(), text.end(), factor);
    return failure == std::errc{} && rest == text.end() && factor > 0 ? std::optional(factor)
                                                                      : std::nullopt;
}

std::string expectation(const PropertySpec& spec) {
    const std::string range =
        fmt::format("from {} to {}", spec.min,
                    spec.max < PropertySpec{}.max ? fmt::format("{}", spec.max)
                                                  : fmt::format("2^{}", std::ilogb(spec.max)));
    switch (spec.kind) {
    case PropertyKind::flag:
        return "true or false";
    case PropertyKind::integer:
        return "a whole number " + range;
    case PropertyKind::number:
        return "a number " + range;
    case PropertyKind::numbers:
        return "a number or a list of numbers";
    case PropertyKind::choice:
        return (spec.choices.size() > 1 ? "one of " : "") + joined(spec.choices, ", ");
    case PropertyKind::text:
        return "text in quotes";
    case PropertyKind::names:
        return spec.choices.empty() ? "a list of names" : "a list of " + joined(spec.choices, ", ");
    case PropertyKind::weights:
        return R"("balanced", or a positive number for each class)";
    case PropertyKind::path:
        return "the path of a file or folder";
    case PropertyKind::id:
        return "the id of a block in the same list";
    case PropertyKind::size:
        return R"("auto", "in", "in*N" or a whole number )" + range;
    case PropertyKind::per_axis:
        return "a whole number " + range + ", or one for each spatial axis";
    case PropertyKind::padding:
        return "\"same\", a whole number " + range + ", or a number or pair for each spatial axis";
    case PropertyKind::shape:
        return "one to four sizes, channels first, such as [3, 32, 32]";
    case PropertyKind::bytes:
        return std::string(spec.fallback ? "\"auto\" or " : "") +
               "a size, in bytes or such as \"96MiB\"";
    }
    return {};
}

std::optional<std::string> find_fault(const PropertySpec& spec, const PropertyValue& value) {
    if (is_valid(spec, value)) {
        return std::nullopt;
    }
    return fmt::format("'{}' must be {}, not {}", spec.name, expectation(spec),
                       to_json_text(value));
}

std::vector<std::string> find_faults(const PropertySpecs& specs, const Properties& stated) {
    std::vector<std::string> faults;
    for (const auto& [name, value] : stated) {
        if (const PropertySpec* spec = find_spec(specs, name); spec == nullptr) {
            std::vector<std::string_view> known(specs.size());
            std::ranges::transform(specs, known.begin(), &PropertySpec::name);
            faults.push_back(unknown_name("property", name, known));
        } else if (auto fault = find_fault(*spec, value)) {
            faults.push_back(std::move(*fault));
        }
    }
    for (const PropertySpec& spec : specs) {
        if (spec.initial && !stated.contains(spec.name)) {
            faults.push_back(fmt::format("needs '{}': {}", spec.name, expectation(spec)));
        }
    }
    return faults;
}

const PropertyValue* PropertyView::find(std::string_view name) const {
    if (const auto found = stated_->find(name); found != stated_->end()) {
        return &found->second;
    }
    const PropertySpec* spec = find_spec(*specs_, name);
    return spec != nullptr && spec->fallback ? &*spec->fallback : nullptr;
}

const PropertyValue& PropertyView::operator[](std::string_view name) const {
    const PropertyValue* value = find(name);
    if (value == nullptr) {
        throw std::logic_error(fmt::format("the property '{}' has no value", name));
    }
    return *value;
}

}  // namespace tidemark
