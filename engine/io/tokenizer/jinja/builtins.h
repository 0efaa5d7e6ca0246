#pragma once

#include "engine/io/tokenizer/jinja/context.h"

// What a template can call. A name that is not here is refused when it is called, so that a branch
// which does not run, such as one for tools, does no harm.

namespace tidemark::jinja {

/// A variable with the date, as seconds from 1970 to its local time, for `strftime_now` to format.
constexpr const char* clock_variable = "strftime_now";

struct Call {
    std::string name;
    /// The first is what a filter, a test or a method is applied to.
    std::vector<Value> arguments;
    /// An object.
    Json keywords;

    /// Undefined past the last.
    Value at(std::size_t place) const {
        return place < arguments.size() ? arguments[place] : nullptr;
    }
};

Value call_function(const Call& call, Context& context);
Value call_filter(const Call& call, Context& context);
Value call_method(const Call& call, Context& context);
Value call_test(const Call& call, Context& context);

}  // namespace tidemark::jinja
