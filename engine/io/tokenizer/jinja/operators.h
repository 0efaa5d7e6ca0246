#pragma once

#include "engine/io/tokenizer/jinja/context.h"

// What Python does with values. All throw an InputError where it would raise one.

namespace tidemark::jinja {

const Json& defined(const Value& value);
const std::string& string_of(const Value& value);
std::int64_t integer_of(const Value& value);

bool is_true(const Value& value);
/// As `{{ value }}` writes it.
std::string printed(const Value& value);
/// What a loop goes through: a list's items, an object's keys or a string's characters.
std::vector<Value> items_of(const Value& value, Context& context);

/// `owner[key]`, or `owner.key`.
Value member_of(const Value& owner, const Value& key, Context& context);
/// `owner[start:stop:step]`, any of which may be undefined.
Value slice_of(const Value& owner, const Value& start, const Value& stop, const Value& step,
               Context& context);

/// ==, !=, <, <=, >, >= and in.
bool compare(std::string_view sign, const Value& left, const Value& right, Context& context);
/// +, -, *, //, % and ~.
Json calculate(std::string_view sign, const Value& left, const Value& right);

}  // namespace tidemark::jinja
