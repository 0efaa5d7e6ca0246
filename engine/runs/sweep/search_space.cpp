#include "engine/runs/sweep/search_space.h"

#include <array>
#include <cctype>
#include <cmath>
#include <set>
#include <utility>

#include "engine/blocks/assignment.h"
#include "engine/data/identity.h"
#include "engine/model/property_text.h"
#include "engine/model/settings.h"
#include "engine/support/json.h"
#include "engine/support/random.h"
#include "engine/support/text.h"

namespace tidemark {
namespace {

constexpr const char* fold_key = "data.fold";

struct NumberRange {
    double low = 0;
    double high = 0;
    bool is_logarithmic = false;
    bool is_whole = false;

    /// To three digits, so that names stay short.
    PropertyValue draw(Random& random) const {
        const double share = static_cast<double>(random.next() >> 11U) * 0x1p-53;
        const double end = is_whole ? high + 1 : high;
        const double exact =
            is_logarithmic ? low * std::pow(end / low, share) : std::lerp(low, end, share);
        const int digits =
            3 + static_cast<int>(std::max(std::log10(std::abs(high) / (end - low)), 0.0));
        const double number =
            is_whole ? std::floor(exact)
                     : parse_finite(fmt::format("{:.{}g}", exact, digits)).value_or(exact);
        return from_json_value(std::clamp(number, low, high));
    }
};

struct Axis {
    std::string key;
    std::vector<std::optional<PropertyValue>> values;
    /// In place of those.
    std::optional<NumberRange> range;
};

/// At the commas that are not in brackets or quotes.
std::vector<std::string_view> split_values(std::string_view text) {
    std::vector<std::string_view> values;
    int depth = 0;
    bool is_quoted = false;
    std::size_t start = 0;
    for (std::size_t place = 0; place < text.size(); ++place) {
        if (is_quoted && text[place] == '\\') {
            ++place;
        } else if (text[place] == '"') {
            is_quoted = !is_quoted;
        } else if (!is_quoted && (text[place] == '[' || text[place] == ']')) {
            depth += text[place] == '[' ? 1 : -1;
        } else if (!is_quoted && depth == 0 && text[place] == ',') {
            values.push_back(trimmed(text.substr(start, place - start)));
            start = place + 1;
        }
    }
    values.push_back(trimmed(text.substr(start)));
    return values;
}

std::optional<NumberRange> parse_range(const PropertySpec& spec, std::string_view text) {
    const bool is_logarithmic = text.starts_with("log:");
    text.remove_prefix(is_logarithmic ? 4 : 0);
    const std::size_t dots = std::min(text.find(".."), text.size());
    const std::array ends{trimmed(text.substr(0, dots)),
                          trimmed(text.substr(std::min(dots + 2, text.size())))};
    const std::optional<double> low = parse_finite(ends[0]);
    const std::optional<double> high = parse_finite(ends[1]);
    if (!low || !high) {
        return std::nullopt;
    }
    for (const std::string_view end : ends) {
        parse_value(spec, end);
    }
    if (*low >= *high || (is_logarithmic && *low <= 0)) {
        reject("a range goes from a lower number to a higher one, and with log: both are above 0");
    }
    return NumberRange{*low, *high, is_logarithmic,
                       spec.kind != PropertyKind::number && spec.kind != PropertyKind::numbers};
}

Axis parse_axis(const Model& model, std::string_view text, bool is_grid) {
    const std::size_t equals = text.find('=');
    if (equals == std::string_view::npos) {
        reject("needs KEY=A,B,... or a range, such as training.lr=0.001,0.01");
    }
    Axis axis{std::string(trimmed(text.substr(0, equals)))};
    const PropertySpec& spec = spec_of_key(model, axis.key);
    const std::string_view values = trimmed(text.substr(equals + 1));
    const std::optional<NumberRange> range = parse_range(spec, values);
    if (range && !is_grid) {
        axis.range = range;
    } else if (range) {
        if (!range->is_whole || range->is_logarithmic ||
            range->high - range->low >= SearchSpace::max_variants) {
            reject("a range needs a number of trials to draw from it");
        }
        for (std::int64_t number = std::llround(range->low); number <= std::llround(range->high);
             ++number) {
            axis.values.emplace_back(number);
        }
    } else {
        for (const std::string_view value : split_values(values)) {
            if (value.empty()) {
                reject("has an empty value");
            }
            axis.values.push_back(parse_value(spec, value));
        }
    }
    return axis;
}

void check_count(std::size_t count) {
    if (std::cmp_greater(count, SearchSpace::max_variants)) {
        reject("the sweep has more than the limit of {} runs; a random search tries fewer",
               format_count(SearchSpace::max_variants));
    }
}

std::vector<Variant> crossed(const std::vector<Variant>& variants, const Axis& axis) {
    check_count(variants.size() * axis.values.size());
    std::vector<Variant> product;
    for (const Variant& variant : variants) {
        for (const std::optional<PropertyValue>& value : axis.values) {
            product.emplace_back(variant).values.push_back({axis.key, value});
        }
    }
    return product;
}

/// Fewer, if there are not so many different ones.
std::vector<Variant> draw_variants(const std::vector<Axis>& axes, std::int64_t trials,
                                   std::uint64_t seed) {
    check_count(trials);
    Random random(seed, "search");
    std::vector<Variant> variants;
    std::set<std::string> names;
    for (std::int64_t left = 100 * trials; left > 0 && std::ssize(variants) < trials; --left) {
        Variant variant;
        for (const auto& [key, values, range] : axes) {
            variant.values.push_back(
                {key, range ? range->draw(random) : values[random.below(std::ssize(values))]});
        }
        if (names.insert(variant.name()).second) {
            variants.push_back(std::move(variant));
        }
    }
    return variants;
}

}  // namespace

std::string Variant::Value::assignment() const {
    return key + "=" + (value ? to_json_text(*value) : "null");
}

std::string Variant::name() const {
    constexpr std::size_t max_length = 120;
    const std::string whole = joined(values, ",", [](const Value& entry) {
        return fmt::format("{}={}", short_key(entry.key),
                           entry.value ? to_text(*entry.value) : "default");
    });
    std::string name = whole.substr(0, max_length);
    std::erase(name, ' ');
    std::ranges::replace_if(
        name,
        [](unsigned char letter) {
            return std::isalnum(letter) == 0 &&
                   std::string_view("=,.+-_").find(static_cast<char>(letter)) ==
                       std::string_view::npos;
        },
        '_');
    // Two values that differ only in what was replaced must not share a folder.
    return name == whole ? name : fmt::format("{}-{:06x}", name, hash_of(whole) >> 40U);
}

Variant Variant::without_fold() const {
    Variant rest = *this;
    std::erase_if(rest.values, [](const Value& entry) { return entry.key == fold_key; });
    return rest;
}

std::vector<Variant> list_variants(const SearchSpace& space, const Model& model) {
    std::vector<Axis> axes;
    std::set<std::string> keys;
    if (space.folds) {
        keys = {fold_key, "data.folds"};
    }
    for (const std::string& text : space.axes) {
        within(printable(text), [&] {
            if (!keys.insert(axes.emplace_back(parse_axis(model, text, !space.trials)).key)
                     .second) {
                reject("that key is varied already");
            }
        });
    }
    if (keys.empty()) {
        reject("a sweep needs something to vary, or folds");
    }
    std::vector<Variant> variants(1);
    if (space.trials) {
        variants = draw_variants(axes, *space.trials, TrainingSettings(model).seed);
    } else {
        for (const Axis& axis : axes) {
            variants = crossed(variants, axis);
        }
    }
    if (space.folds) {
        variants = crossed(
            variants, parse_axis(model, fmt::format("{}=1..{}", fold_key, *space.folds), true));
    }
    std::set<std::string> names;
    std::erase_if(variants,
                  [&](const Variant& variant) { return !names.insert(variant.name()).second; });
    return variants;
}

std::string_view short_key(std::string_view key) {
    return key.substr(key.find('.') + 1);
}

}  // namespace tidemark
