#include "engine/io/tokenizer/jinja/operators.h"

#include <algorithm>

#include "engine/io/tokenizer/unicode.h"
#include "engine/support/text.h"

namespace tidemark::jinja {
namespace {

bool holds(const Value& all, const Value& part) {
    if (!all) {
        return false;
    }
    if (all->is_string()) {
        return string_of(all).find(string_of(part)) != std::string::npos;
    }
    if (!all->is_structured()) {
        reject("looks for something in a {}", all->type_name());
    }
    return part && (all->is_object() ? part->is_string() && all->contains(string_of(part))
                                     : std::find(all->begin(), all->end(), *part) != all->end());
}

std::int64_t calculate_integers(std::string_view sign, std::int64_t left, std::int64_t right) {
    if (constexpr std::int64_t most = 1LL << 31;
        std::max(left, right) > most || std::min(left, right) < -most) {
        reject("calculates with a number beyond {}", format_count(most));
    }
    if (sign == "+" || sign == "-") {
        return sign == "+" ? left + right : left - right;
    }
    if (sign == "*") {
        return left * right;
    }
    if (right == 0) {
        reject("divides by zero");
    }
    const std::int64_t rest = (left % right + right) % right;
    return sign == "%" ? rest : (left - rest) / right;
}

}  // namespace

const Json& defined(const Value& value) {
    if (!value) {
        reject("uses a value that is undefined");
    }
    return *value;
}

const std::string& string_of(const Value& value) {
    if (!defined(value).is_string()) {
        reject("has a {} where it needs a string", value->type_name());
    }
    return value->get_ref<const std::string&>();
}

std::int64_t integer_of(const Value& value) {
    if (!defined(value).is_number_integer()) {
        reject("has a {} where it needs an integer", value->type_name());
    }
    return value->get<std::int64_t>();
}

bool is_true(const Value& value) {
    if (value && value->is_string()) {
        return !string_of(value).empty();
    }
    return value && !value->empty() && *value != false && *value != 0;
}

std::string printed(const Value& value) {
    if (!value || value->is_string()) {
        return value ? string_of(value) : "";
    }
    if (value->is_structured()) {
        reject("printing an {} is not supported", value->type_name());
    }
    if (value->is_boolean()) {
        return *value == true ? "True" : "False";
    }
    return value->is_null() ? "None" : value->dump();
}

std::vector<Value> items_of(const Value& value, Context& context) {
    std::vector<Value> items;
    if (value && value->is_string()) {
        const std::string& text = string_of(value);
        for (std::size_t at = 0; at < text.size();) {
            const std::size_t begin = at;
            tokenizing::next_character(text, at);
            items.push_back(context.make(text.substr(begin, at - begin)));
        }
    } else if (value && value->is_structured()) {
        context.spend(4 * value->size());
        for (const auto& item : value->items()) {
            items.push_back(value->is_object() ? context.make(item.key())
                                               : Value(value, &item.value()));
        }
    } else if (value) {
        reject("goes through a {}", value->type_name());
    }
    return items;
}

Value member_of(const Value& owner, const Value& key, Context& context) {
    if (defined(owner).is_object() && key && key->is_string()) {
        const auto found = owner->find(string_of(key));
        return found == owner->end() ? nullptr : Value(owner, &*found);
    }
    if (!key || !key->is_number_integer() || !(owner->is_array() || owner->is_string())) {
        return nullptr;
    }
    const std::vector<Value> items = items_of(owner, context);
    const std::int64_t place = integer_of(key) + (*key < 0 ? std::ssize(items) : 0);
    return place >= 0 && place < std::ssize(items) ? items[place] : nullptr;
}

Value slice_of(const Value& owner, const Value& start, const Value& stop, const Value& step,
               Context& context) {
    const bool is_text = defined(owner).is_string();
    const std::vector<Value> items = items_of(owner, context);
    const std::int64_t size = std::ssize(items);
    const std::int64_t stride = step ? std::clamp(integer_of(step), -size - 1, size + 1) : 1;
    if (stride == 0) {
        reject("slices with a step of 0");
    }
    const std::int64_t low = stride < 0 ? -1 : 0;
    const auto place_of = [&](const Value& stated, bool is_low) {
        if (!stated || stated->is_null()) {
            return is_low ? low : size + low;
        }
        return std::clamp(integer_of(stated) + (*stated < 0 ? size : 0), low, size + low);
    };
    Json list = Json::array();
    std::string text;
    const std::int64_t end = place_of(stop, stride < 0);
    for (std::int64_t at = place_of(start, stride > 0); (end - at) * stride > 0; at += stride) {
        if (is_text) {
            text += string_of(items[at]);
        } else {
            list.push_back(*items[at]);
        }
    }
    return context.make(is_text ? Json(text) : list);
}

bool compare(std::string_view sign, const Value& left, const Value& right, Context& context) {
    if (left && right) {
        context.spend_on(*left);
        context.spend_on(*right);
    }
    if (sign == "in") {
        return holds(right, left);
    }
    if (sign == "==" || sign == "!=") {
        return (left && right ? *left == *right : left == right) == (sign == "==");
    }
    const std::strong_ordering order = defined(left).is_string()
                                           ? string_of(left) <=> string_of(right)
                                           : integer_of(left) <=> integer_of(right);
    return std::is_eq(order) ? sign.ends_with('=') : std::is_lt(order) == sign.starts_with('<');
}

Json calculate(std::string_view sign, const Value& left, const Value& right) {
    if (sign == "~") {
        return printed(left) + printed(right);
    }
    if (sign == "+" && defined(left).is_string()) {
        return string_of(left) + string_of(right);
    }
    if (sign == "+" && left->is_array() && defined(right).is_array()) {
        Json both = *left;
        both.insert(both.end(), right->begin(), right->end());
        return both;
    }
    if (!defined(left).is_number_integer()) {
        reject("'{}' on a {} is not supported", sign, left->type_name());
    }
    return calculate_integers(sign, integer_of(left), integer_of(right));
}

}  // namespace tidemark::jinja
