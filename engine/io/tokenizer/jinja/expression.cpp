#include "engine/io/tokenizer/jinja/expression.h"

#include <algorithm>
#include <charconv>

#include "engine/io/tokenizer/jinja/builtins.h"
#include "engine/io/tokenizer/jinja/operators.h"
#include "engine/support/text.h"

namespace tidemark::jinja {
namespace {

Value undefined(Context& /*context*/) {
    return nullptr;
}

Expression constant(Json json) {
    return [value = std::make_shared<const Json>(std::move(json))](Context& context) {
        context.spend(8);
        return value;
    };
}

Expression negated(Expression inner) {
    return [inner = std::move(inner)](Context& context) {
        return context.make(!is_true(inner(context)));
    };
}

Expression calculation(std::string sign, Expression left, Expression right) {
    return [sign = std::move(sign), left = std::move(left),
            right = std::move(right)](Context& context) {
        const Value first = left(context);
        return context.make(calculate(sign, first, right(context)));
    };
}

Expression member(Expression owner, Expression key) {
    return [owner = std::move(owner), key = std::move(key)](Context& context) {
        const Value whole = owner(context);
        return member_of(whole, key(context), context);
    };
}

/// By Jinja's precedence, from the loosest.
class ExpressionParser {
public:
    explicit ExpressionParser(Tokens& tokens) : tokens_(tokens) {}

    Expression conditional() {
        if (++depth_ > 24) {
            reject("an expression nests too deep");
        }
        Expression value = logical(true);
        if (tokens_.accept("if")) {
            Expression test = logical(true);
            Expression other = tokens_.accept("else") ? conditional() : undefined;
            value = [first = std::move(value), test = std::move(test),
                     other = std::move(other)](Context& context) {
                return is_true(test(context)) ? first(context) : other(context);
            };
        }
        --depth_;
        return value;
    }

    Expression logical(bool is_or) {
        const auto operand = [&] { return is_or ? logical(false) : negation(); };
        Expression value = operand();
        while (tokens_.accept(is_or ? "or" : "and")) {
            value = [is_or, left = std::move(value), right = operand()](Context& context) {
                const Value first = left(context);
                return is_true(first) == is_or ? first : right(context);
            };
        }
        return value;
    }

private:
    using Callee = Value (*)(const Call&, Context&);

    /// Takes the next token if it is one of these.
    std::string accept_any(std::string_view signs) {
        for (const std::string_view sign : split(signs, ' ')) {
            if (tokens_.accept(sign)) {
                return std::string(sign);
            }
        }
        return "";
    }

    Expression negation() { return tokens_.accept("not") ? negated(negation()) : comparison(); }

    Expression comparison() {
        Expression left = arithmetic(0);
        const bool is_negated = tokens_.sees("in", 1) && tokens_.accept("not");
        const std::string sign = accept_any("== != < <= > >= in");
        if (sign.empty()) {
            return left;
        }
        Expression test = [sign, left = std::move(left), right = arithmetic(0)](Context& context) {
            const Value first = left(context);
            return context.make(compare(sign, first, right(context), context));
        };
        return is_negated ? negated(std::move(test)) : test;
    }

    Expression arithmetic(std::size_t level) {
        constexpr std::array<std::string_view, 3> levels{"+ -", "~", "* // %"};
        if (level == levels.size()) {
            return filtered(signed_value());
        }
        Expression value = arithmetic(level + 1);
        for (std::string sign; !(sign = accept_any(levels.at(level))).empty();) {
            value = calculation(sign, std::move(value), arithmetic(level + 1));
        }
        return value;
    }

    Expression signed_value() {
        return tokens_.accept("-") ? calculation("-", constant(0), signed_value())
                                   : with_members(primary());
    }

    Expression filtered(Expression value) {
        for (std::string sign; !(sign = accept_any("| is")).empty();) {
            const bool is_negated = sign == "is" && tokens_.accept("not");
            const std::string name = tokens_.expect(Token::Kind::name);
            std::vector arguments{std::move(value)};
            if (const Token::Kind next = tokens_.peek().kind;
                sign == "is" && (next == Token::Kind::string || next == Token::Kind::number)) {
                arguments.push_back(primary());
            }
            value = call(sign == "is" ? call_test : call_filter, name, std::move(arguments));
            if (is_negated) {
                value = negated(std::move(value));
            }
        }
        return value;
    }

    Expression with_members(Expression value) {
        for (std::string sign; !(sign = accept_any(". [")).empty();) {
            if (sign == "[") {
                value = subscript(std::move(value));
            } else if (tokens_.peek().kind == Token::Kind::number) {
                value = member(std::move(value), primary());
            } else if (const std::string name = tokens_.expect(Token::Kind::name);
                       tokens_.sees("(")) {
                value = call(call_method, name, {std::move(value)});
            } else {
                value = member(std::move(value), constant(name));
            }
        }
        return value;
    }

    Expression subscript(Expression owner) {
        std::vector<Expression> parts;
        do {
            const bool is_left_out = tokens_.sees(":") || tokens_.sees("]");
            parts.push_back(is_left_out ? undefined : conditional());
        } while (parts.size() < 3 && tokens_.accept(":"));
        tokens_.expect("]");
        if (parts.size() == 1) {
            return member(std::move(owner), std::move(parts.front()));
        }
        parts.resize(3, undefined);
        return [owner = std::move(owner), parts = std::move(parts)](Context& context) {
            return slice_of(owner(context), parts[0](context), parts[1](context), parts[2](context),
                            context);
        };
    }

    /// Up to the closing sign, with commas between.
    void read_items(std::string_view end, const std::function<void()>& read_item) {
        while (!tokens_.accept(end)) {
            read_item();
            if (!tokens_.sees(end)) {
                tokens_.expect(",");
            }
        }
    }

    using Members = std::vector<std::pair<Expression, Expression>>;

    static Json object_of(const Members& members, Context& context) {
        Json object = Json::object();
        for (const auto& [key, value] : members) {
            const Value item = value(context);
            context.spend_on(defined(item));
            object[string_of(key(context))] = *item;
        }
        return object;
    }

    /// Reads the arguments in parentheses, if there are any.
    Expression call(Callee callee, const std::string& name, std::vector<Expression> arguments) {
        Members keywords;
        if (tokens_.accept("(")) {
            read_items(")", [&] {
                if (tokens_.sees("=", 1)) {
                    Expression key = constant(tokens_.expect(Token::Kind::name));
                    tokens_.expect("=");
                    keywords.emplace_back(std::move(key), conditional());
                } else {
                    arguments.push_back(conditional());
                }
            });
        }
        return [callee, name, arguments = std::move(arguments),
                keywords = std::move(keywords)](Context& context) {
            std::vector<Value> values(arguments.size());
            std::ranges::transform(arguments, values.begin(),
                                   [&](const Expression& argument) { return argument(context); });
            Json named = object_of(keywords, context);
            return callee({name, std::move(values), std::move(named)}, context);
        };
    }

    Expression list(std::vector<Expression> items, std::string_view end) {
        read_items(end, [&] { items.push_back(conditional()); });
        return [items = std::move(items)](Context& context) {
            Json all = Json::array();
            for (const Expression& item : items) {
                const Value value = item(context);
                context.spend_on(defined(value));
                all.push_back(*value);
            }
            return context.make(std::move(all));
        };
    }

    Expression object() {
        Members members;
        read_items("}", [&] {
            Expression key = conditional();
            tokens_.expect(":");
            members.emplace_back(std::move(key), conditional());
        });
        return [members = std::move(members)](Context& context) {
            return context.make(object_of(members, context));
        };
    }

    Expression number() {
        const std::string digits = tokens_.take().text;
        std::int32_t value = 0;
        const auto [end, failure] =
            std::from_chars(digits.data(), digits.data() + digits.size(), value);
        if (failure != std::errc() || *end != '\0' ||
            (tokens_.sees(".") && tokens_.peek(1).kind == Token::Kind::number)) {
            reject("the number at {} is not supported, only small integers", in_quotes(digits));
        }
        return constant(value);
    }

    Expression named() {
        const std::string name = tokens_.expect(Token::Kind::name);
        if (name == "true" || name == "True" || name == "false" || name == "False") {
            return constant(lower_case(name) == "true");
        }
        if (name == "none" || name == "None") {
            return constant(nullptr);
        }
        if (tokens_.sees("(")) {
            return call(call_function, name, {});
        }
        return [name](Context& context) {
            context.spend(8 + name.size());
            return context.find(name);
        };
    }

    Expression primary() {
        if (tokens_.peek().kind == Token::Kind::string) {
            std::string text;
            while (tokens_.peek().kind == Token::Kind::string) {
                text += tokens_.take().text;
            }
            return constant(text);
        }
        if (tokens_.accept("(")) {
            Expression inner = conditional();
            if (tokens_.accept(",")) {
                return list({std::move(inner)}, ")");
            }
            tokens_.expect(")");
            return inner;
        }
        if (const std::string sign = accept_any("[ {"); !sign.empty()) {
            return sign == "[" ? list({}, "]") : object();
        }
        return tokens_.peek().kind == Token::Kind::number ? number() : named();
    }

    Tokens& tokens_;
    int depth_ = 0;
};

}  // namespace

Expression parse_expression(Tokens& tokens) {
    return ExpressionParser(tokens).conditional();
}

Expression parse_unconditional(Tokens& tokens) {
    return ExpressionParser(tokens).logical(true);
}

}  // namespace tidemark::jinja
