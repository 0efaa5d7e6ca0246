#include "engine/interop/huggingface/config.h"

#include <algorithm>
#include <map>

#include "engine/support/text.h"

namespace tidemark::interop {

namespace {

bool is_size_up_to(const Json& value, std::int64_t max) {
    return value.is_number_integer() && value >= 1 && value <= max;
}

}  // namespace

Config::Config(Json json) : json_(std::move(json)) {
    if (!json_.is_object()) {
        reject("is not a JSON object");
    }
}

const Json* Config::find(const std::string& key) const {
    read_.insert(key);
    const auto found = json_.find(key);
    return found == json_.end() || found->is_null() ? nullptr : &*found;
}

std::int64_t Config::size(const std::string& key, std::int64_t fallback, std::int64_t max) const {
    const Json* value = find(key);
    if (value != nullptr && !is_size_up_to(*value, max)) {
        refuse(key, "it must be a whole number from 1 to " + format_count(max));
    }
    return value == nullptr ? fallback : value->get<std::int64_t>();
}

Shape Config::sizes(const std::string& key, const Shape& fallback, std::size_t count,
                    std::int64_t max) const {
    const Json* stated = find(key);
    const Json list = stated == nullptr ? Json(fallback) : *stated;
    if (!list.is_array() || list.empty() || std::ssize(list) > max_depth ||
        (count > 0 && list.size() != count) ||
        !std::ranges::all_of(list, [&](const Json& item) { return is_size_up_to(item, max); })) {
        refuse(key, fmt::format("it must list {}whole numbers from 1 to {}",
                                count > 0 ? fmt::format("{} ", count) : "", format_count(max)));
    }
    return list.get<Shape>();
}

Shape Config::pair(const std::string& key, std::int64_t fallback) const {
    constexpr std::int64_t max_side = 1 << 16;
    return has(key) && json_.at(key).is_array() ? sizes(key, {}, 2, max_side)
                                                : Shape(2, size(key, fallback, max_side));
}

double Config::number(const std::string& key, double fallback, double max) const {
    const Json* value = find(key);
    if (value != nullptr && (!value->is_number() || *value < 0 || *value > max)) {
        refuse(key, fmt::format("it must be a number from 0 to {}", max));
    }
    return value == nullptr ? fallback : value->get<double>();
}

std::vector<double> Config::numbers(const std::string& key, std::vector<double> fallback) const {
    const Json* value = find(key);
    if (value == nullptr) {
        return fallback;
    }
    const Json list = value->is_array() ? *value : Json::array({*value});
    if (!std::ranges::all_of(list, std::mem_fn(&Json::is_number))) {
        refuse(key, "it must be a number or a list of numbers");
    }
    return list.get<std::vector<double>>();
}

bool Config::flag(const std::string& key, bool fallback) const {
    const Json* value = find(key);
    if (value != nullptr && !value->is_boolean()) {
        refuse(key, "it must be true or false");
    }
    return value == nullptr ? fallback : value->get<bool>();
}

std::string Config::text(const std::string& key, std::string fallback) const {
    const Json* value = find(key);
    if (value != nullptr && !value->is_string()) {
        refuse(key, "it must be text");
    }
    return value == nullptr ? std::move(fallback) : value->get<std::string>();
}

std::string Config::choice(const std::string& key,
                           const std::vector<std::string_view>& choices) const {
    std::string chosen = text(key, std::string(choices.front()));
    if (std::ranges::count(choices, chosen) == 0) {
        refuse(key, "Tidemark supports " + joined(choices, ", ", in_quotes));
    }
    return chosen;
}

std::string Config::activation(const std::string& key, std::string fallback) const {
    const std::map<std::string, std::string> own_names{
        {"gelu", "gelu"},           {"gelu_accurate", "gelu_tanh"},
        {"gelu_fast", "gelu_tanh"}, {"gelu_new", "gelu_tanh"},
        {"gelu_python", "gelu"},    {"gelu_pytorch_tanh", "gelu_tanh"},
        {"gelu_tanh", "gelu_tanh"}, {"hard_swish", "hardswish"},
        {"hardswish", "hardswish"}, {"leaky_relu", "leaky_relu"},
        {"linear", "none"},         {"relu", "relu"},
        {"relu6", "relu6"},         {"sigmoid", "sigmoid"},
        {"silu", "silu"},           {"swish", "silu"},
        {"tanh", "tanh"},
    };
    const auto found = own_names.find(text(key, std::move(fallback)));
    if (found == own_names.end()) {
        refuse(key, "Tidemark has no such activation");
    }
    return found->second;
}

Config Config::section(const std::string& key) const {
    const Json* value = find(key);
    if (value != nullptr && !value->is_object()) {
        refuse(key, "it must be an object");
    }
    return value == nullptr ? Config() : Config(*value);
}

void Config::require(const std::string& key, const Json& supported) const {
    if (const Json* value = find(key); value != nullptr && *value != supported) {
        refuse(key, supported.is_null() ? "Tidemark does not support it"
                                        : "Tidemark supports only " + one_line(supported));
    }
}

void Config::refuse(const std::string& key, std::string_view reason) const {
    constexpr std::size_t max_shown = 60;
    const std::string value = has(key) ? json_.at(key).dump(-1, ' ', true) : "absent";
    reject("{} is {}{}, but {}", in_quotes(key), value.substr(0, max_shown),
           value.size() > max_shown ? "..." : "", reason);
}

void Config::refuse_unread() const {
    for (const auto& item : json_.items()) {
        if (!read_.contains(item.key())) {
            require(item.key(), nullptr);
        }
    }
}

}  // namespace tidemark::interop
