#pragma once

#include <functional>

#include "engine/io/tokenizer/jinja/context.h"
#include "engine/io/tokenizer/jinja/lexer.h"

namespace tidemark::jinja {

using Expression = std::function<Value(Context&)>;

Expression parse_expression(Tokens& tokens);
/// Up to any `if`, which in a `for` filters the items.
Expression parse_unconditional(Tokens& tokens);

}  // namespace tidemark::jinja
