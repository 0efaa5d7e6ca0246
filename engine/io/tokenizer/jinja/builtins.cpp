#include "engine/io/tokenizer/jinja/builtins.h"

#include <algorithm>
#include <array>
#include <ctime>
#include <iomanip>
#include <span>
#include <sstream>

#include "engine/io/tokenizer/jinja/operators.h"
#include "engine/io/tokenizer/unicode.h"
#include "engine/support/text.h"

namespace tidemark::jinja {
namespace {

struct Builtin {
    std::string_view name;
    std::size_t max_arguments;
    Value (*run)(const Call&, Context&);
};

Value call_builtin(std::string_view kind, std::span<const Builtin> builtins, const Call& call,
                   Context& context) {
    const auto found = std::ranges::find(builtins, call.name, &Builtin::name);
    if (found == builtins.end()) {
        reject("the {} {} is not supported", kind, in_quotes(call.name));
    }
    if (call.arguments.size() > found->max_arguments ||
        (!call.keywords.empty() && call.name != "namespace")) {
        reject("the {} {} is not supported with those arguments", kind, in_quotes(call.name));
    }
    for (const Value& argument : call.arguments) {
        context.spend(argument && argument->is_string() ? string_of(argument).size() : 0);
    }
    return found->run(call, context);
}

Value stripped(const Call& call, Context& context) {
    const std::string whole = printed(call.at(0));
    const auto is_stripped = [&](tokenizing::CodePoint character) {
        if (!call.at(1)) {
            return tokenizing::is_white_space(character) || (character >= 0x1c && character < 0x20);
        }
        std::string spelt;
        tokenizing::append_character(spelt, character);
        context.spend(string_of(call.at(1)).size());
        return string_of(call.at(1)).find(spelt) != std::string::npos;
    };
    std::size_t begin = 0;
    std::size_t end = whole.size();
    for (std::size_t at = begin;
         call.name != "rstrip" && at < end && is_stripped(tokenizing::next_character(whole, at));) {
        begin = at;
    }
    for (std::size_t at = end; call.name != "lstrip" && at > begin &&
                               is_stripped(tokenizing::previous_character(whole, at));) {
        end = at;
    }
    return context.make(whole.substr(begin, end - begin));
}

/// For roles, which are ASCII.
Value recased(const Call& call, Context& context) {
    std::string text = lower_case(printed(call.at(0)));
    bool starts_word = true;
    for (char& letter : text) {
        if (static_cast<unsigned char>(letter) >= 0x80) {
            reject("{} is supported only on ASCII", in_quotes(call.name));
        }
        const bool is_letter = letter >= 'a' && letter <= 'z';
        if (is_letter && (call.name == "upper" || (call.name != "lower" && starts_word))) {
            letter = static_cast<char>(letter - 'a' + 'A');
        }
        starts_word = call.name == "title" && !is_letter;
    }
    return context.make(text);
}

Value split_text(const Call& call, Context& context) {
    if (!is_true(call.at(1))) {
        reject("{} is supported only with a string to look for", in_quotes(call.name));
    }
    const std::string text = printed(call.at(0));
    const std::string separator = string_of(call.at(1));
    Json parts = Json::array();
    for (std::size_t begin = 0; begin <= text.size();) {
        const std::size_t end = std::min(text.find(separator, begin), text.size());
        context.spend(64);
        parts.push_back(text.substr(begin, end - begin));
        begin = end + separator.size();
    }
    return context.make(std::move(parts));
}

Value join_items(const Value& items, const Value& separator, Context& context) {
    const std::string gap = printed(separator);
    return context.make(joined(items_of(items, context), gap, [&](const Value& item) {
        context.spend(gap.size());
        return printed(item);
    }));
}

Value replaced(const Call& call, Context& context) {
    return join_items(split_text(call, context), call.at(2), context);
}

Value pairs_of(const Call& call, Context& context) {
    Json pairs = Json::array();
    for (const Value& key : items_of(call.at(0), context)) {
        pairs.push_back(Json::array({*key, defined(member_of(call.at(0), key, context))}));
    }
    return context.make(std::move(pairs));
}

Value length_of(const Call& call, Context& context) {
    return context.make(std::ssize(items_of(call.at(0), context)));
}

Value outermost_item(const Call& call, Context& context) {
    return member_of(call.at(0), context.make(call.name == "first" ? 0 : -1), context);
}

Value with_default(const Call& call, Context& context) {
    if (is_true(call.at(2)) ? is_true(call.at(0)) : call.at(0) != nullptr) {
        return call.at(0);
    }
    return call.at(1) ? call.at(1) : context.make("");
}

Value selected_by_attribute(const Call& call, Context& context) {
    Json kept = Json::array();
    for (const Value& item : items_of(call.at(0), context)) {
        Value verdict = member_of(item, call.at(1), context);
        if (call.at(2)) {
            Call test{string_of(call.at(2)), {verdict}, Json()};
            test.arguments.insert(test.arguments.end(), call.arguments.begin() + 3,
                                  call.arguments.end());
            verdict = call_test(test, context);
        }
        if (is_true(verdict) == (call.name == "selectattr")) {
            kept.push_back(*item);
        }
    }
    return context.make(std::move(kept));
}

Value listed(const Call& call, Context& context) {
    Json list = Json::array();
    for (const Value& item : items_of(call.at(0), context)) {
        list.push_back(*item);
    }
    return context.make(std::move(list));
}

Value range_of(const Call& call, Context& context) {
    const std::int64_t first = call.at(1) ? integer_of(call.at(0)) : 0;
    const std::int64_t end = integer_of(call.at(call.at(1) ? 1 : 0));
    const std::int64_t step = call.at(2) ? integer_of(call.at(2)) : 1;
    if (step == 0 || std::abs(step) > 1'000'000) {
        reject("has a range with a step of {}", step);
    }
    Json numbers = Json::array();
    for (std::int64_t number = first; step > 0 ? number < end : number > end; number += step) {
        context.spend(32);
        numbers.push_back(number);
    }
    return context.make(std::move(numbers));
}

Value formatted_date(const Call& call, Context& context) {
    const std::time_t seconds = integer_of(context.find(clock_variable));
    std::tm date{};
    ::gmtime_r(&seconds, &date);
    // The window takes the user's locale, and a model's months are English.
    std::ostringstream text;
    text.imbue(std::locale::classic());
    text << std::put_time(&date, string_of(call.at(0)).substr(0, 200).c_str());
    return context.make(tokenizing::repaired_utf8(text.str()));
}

Value has_type(const Call& call, Context& context) {
    const Value value = call.at(0);
    const std::string_view type = value ? value->type_name() : "undefined";
    const std::string_view name = call.name;
    const bool is_collection = !value || value->is_structured() || value->is_string();
    return context.make(name == type || (name == "defined" && value) ||
                        (name == "none" && type == "null") ||
                        (name == "mapping" && type == "object") ||
                        (name == "integer" && value && value->is_number_integer()) ||
                        (type == "boolean" && (name == "number" || name == value->dump())) ||
                        ((name == "iterable" || name == "sequence") && is_collection));
}

Value compared(const Call& call, Context& context) {
    const bool is_equality = call.name != "in" && call.name != "!=";
    return context.make(compare(is_equality ? "==" : call.name, call.at(0), call.at(1), context));
}

Value has_parity(const Call& call, Context& context) {
    return context.make((integer_of(call.at(0)) % 2 == 0) == (call.name == "even"));
}

Value has_end(const Call& call, Context& context) {
    const std::string& text = string_of(call.at(0));
    const std::string& end = string_of(call.at(1));
    return context.make(call.name == "startswith" ? text.starts_with(end) : text.ends_with(end));
}

Value member_or(const Call& call, Context& context) {
    const Value member = member_of(call.at(0), call.at(1), context);
    const Value fallback = call.at(2) ? call.at(2) : context.make(nullptr);
    return member ? member : fallback;
}

}  // namespace

Value call_function(const Call& call, Context& context) {
    static constexpr auto functions = std::to_array<Builtin>({
        {"raise_exception", 1,
         [](const Call& own, Context&) -> Value {
             reject("refuses these messages: {}", printable(printed(own.at(0))));
         }},
        {"namespace", 0, [](const Call& own, Context& maker) { return maker.make(own.keywords); }},
        {"range", 3, range_of},
        {"strftime_now", 1, formatted_date},
    });
    return call_builtin("function", functions, call, context);
}

Value call_filter(const Call& call, Context& context) {
    static constexpr auto filters = std::to_array<Builtin>({
        {"trim", 2, stripped},
        {"lower", 1, recased},
        {"upper", 1, recased},
        {"capitalize", 1, recased},
        {"replace", 3, replaced},
        {"length", 1, length_of},
        {"count", 1, length_of},
        {"first", 1, outermost_item},
        {"last", 1, outermost_item},
        {"default", 3, with_default},
        {"items", 1, pairs_of},
        {"list", 1, listed},
        {"selectattr", 4, selected_by_attribute},
        {"rejectattr", 4, selected_by_attribute},
        {"join", 2,
         [](const Call& own, Context& maker) { return join_items(own.at(0), own.at(1), maker); }},
        {"string", 1,
         [](const Call& own, Context& maker) { return maker.make(printed(own.at(0))); }},
        {"tojson", 1,
         [](const Call& own, Context& maker) { return maker.make(one_line(defined(own.at(0)))); }},
    });
    return call_builtin("filter", filters, call, context);
}

Value call_method(const Call& call, Context& context) {
    static constexpr auto methods = std::to_array<Builtin>({
        {"strip", 2, stripped},
        {"lstrip", 2, stripped},
        {"rstrip", 2, stripped},
        {"lower", 1, recased},
        {"upper", 1, recased},
        {"capitalize", 1, recased},
        {"title", 1, recased},
        {"split", 2, split_text},
        {"replace", 3, replaced},
        {"startswith", 2, has_end},
        {"endswith", 2, has_end},
        {"items", 1, pairs_of},
        {"get", 3, member_or},
    });
    defined(call.at(0));
    return call_builtin("method", methods, call, context);
}

Value call_test(const Call& call, Context& context) {
    static constexpr auto tests = std::to_array<Builtin>({
        {"defined", 1, has_type}, {"undefined", 1, has_type}, {"none", 1, has_type},
        {"string", 1, has_type},  {"number", 1, has_type},    {"integer", 1, has_type},
        {"boolean", 1, has_type}, {"true", 1, has_type},      {"false", 1, has_type},
        {"mapping", 1, has_type}, {"iterable", 1, has_type},  {"sequence", 1, has_type},
        {"equalto", 2, compared}, {"eq", 2, compared},        {"==", 2, compared},
        {"!=", 2, compared},      {"in", 2, compared},        {"even", 1, has_parity},
        {"odd", 1, has_parity},
    });
    return call_builtin("test", tests, call, context);
}

}  // namespace tidemark::jinja
