#include "engine/io/tokenizer/jinja/template.h"

#include <algorithm>

#include "engine/io/tokenizer/jinja/expression.h"
#include "engine/io/tokenizer/jinja/operators.h"
#include "engine/support/text.h"

namespace tidemark::jinja {
namespace {

using Statement = std::function<void(Context&, std::string& text)>;

Statement printing(Expression expression) {
    return [expression = std::move(expression)](Context& context, std::string& text) {
        const std::string part = printed(expression(context));
        context.spend(part.size());
        text += part;
    };
}

struct Loop {
    std::vector<std::string> names;
    Expression source;
    /// These two may be empty.
    Expression filter;
    Statement otherwise;
    Statement body;

    void operator()(Context& context, std::string& text) const {
        std::vector<Value> items = items_of(source(context), context);
        if (filter) {
            std::erase_if(items, [&](const Value& item) {
                enter(item, context);
                const bool is_kept = is_true(filter(context));
                context.close_scope();
                return !is_kept;
            });
        }
        for (std::int64_t place = 0; place < std::ssize(items); ++place) {
            enter(items[place], context);
            context.set("loop", context.make(state_at(place, items)));
            body(context, text);
            context.close_scope();
        }
        if (items.empty() && otherwise) {
            otherwise(context, text);
        }
    }

    void enter(const Value& item, Context& context) const {
        const std::vector<Value> parts =
            names.size() > 1 ? items_of(item, context) : std::vector{item};
        if (parts.size() != names.size()) {
            reject("unpacks {} into {}", counted(std::ssize(parts), "value"), joined(names, ", "));
        }
        context.open_scope();
        for (std::size_t place = 0; place < names.size(); ++place) {
            context.set(names[place], parts[place]);
        }
    }

    static Json state_at(std::int64_t place, const std::vector<Value>& items) {
        const std::int64_t left = std::ssize(items) - place;
        Json state{{"index", place + 1},         {"index0", place},       {"first", place == 0},
                   {"last", left == 1},          {"revindex0", left - 1}, {"revindex", left},
                   {"length", std::ssize(items)}};
        if (place > 0) {
            state["previtem"] = *items[place - 1];
        }
        if (left > 1) {
            state["nextitem"] = *items[place + 1];
        }
        return state;
    }
};

class TemplateParser {
public:
    explicit TemplateParser(std::string_view source) : tokens_(source) {}

    Statement whole() {
        Statement all = block();
        if (tokens_.peek().kind != Token::Kind::end) {
            reject("{} closes no block", in_quotes(tokens_.peek().text));
        }
        return all;
    }

private:
    void end_tag() { tokens_.expect(Token::Kind::tag_end); }

    void close(std::string_view word) {
        tokens_.expect(word);
        end_tag();
    }

    /// Up to the word of a tag that ends it.
    Statement block() {
        if (++depth_ > 24) {
            reject("its blocks nest too deep");
        }
        std::vector<Statement> all;
        for (Token token = tokens_.take(); token.kind != Token::Kind::end; token = tokens_.take()) {
            if (token.kind == Token::Kind::text) {
                all.push_back(printing([value = std::make_shared<const Json>(token.text)](
                                           Context&) { return value; }));
            } else if (token.kind == Token::Kind::print_start) {
                all.push_back(printing(parse_expression(tokens_)));
                end_tag();
            } else if (tokens_.peek().text.starts_with("end") || tokens_.sees("elif") ||
                       tokens_.sees("else")) {
                break;
            } else {
                all.push_back(statement());
            }
        }
        --depth_;
        return [all = std::move(all)](Context& context, std::string& text) {
            context.spend(8 * all.size());
            std::ranges::for_each(all, [&](const Statement& own) { own(context, text); });
        };
    }

    /// Empty if there is none.
    Statement else_block() {
        if (!tokens_.accept("else")) {
            return {};
        }
        end_tag();
        return block();
    }

    Statement statement() {
        const std::string word = tokens_.expect(Token::Kind::name);
        if (word == "if") {
            return choice();
        }
        if (word == "for") {
            return loop();
        }
        if (word == "set") {
            return assignment();
        }
        if (word != "generation") {  // transformers' own, which only marks an answer
            reject("the statement {} is not supported", in_quotes(word));
        }
        end_tag();
        Statement body = block();
        close("endgeneration");
        return body;
    }

    Statement choice() {
        std::vector<std::pair<Expression, Statement>> branches;
        do {
            Expression test = parse_expression(tokens_);
            end_tag();
            branches.emplace_back(std::move(test), block());
        } while (tokens_.accept("elif"));
        Statement otherwise = else_block();
        close("endif");
        return [branches = std::move(branches), otherwise = std::move(otherwise)](
                   Context& context, std::string& text) {
            const auto taken = std::ranges::find_if(
                branches, [&](const auto& branch) { return is_true(branch.first(context)); });
            if (const Statement& body = taken == branches.end() ? otherwise : taken->second) {
                body(context, text);
            }
        };
    }

    Statement loop() {
        Loop found;
        do {
            found.names.push_back(tokens_.expect(Token::Kind::name));
        } while (tokens_.accept(","));
        tokens_.expect("in");
        found.source = parse_unconditional(tokens_);
        if (tokens_.accept("if")) {
            found.filter = parse_expression(tokens_);
        }
        end_tag();
        found.body = block();
        found.otherwise = else_block();
        close("endfor");
        return found;
    }

    Statement assignment() {
        const std::string name = tokens_.expect(Token::Kind::name);
        const std::string key = tokens_.accept(".") ? tokens_.expect(Token::Kind::name) : "";
        tokens_.expect("=");
        Expression value = parse_expression(tokens_);
        end_tag();
        return [name, key, value = std::move(value)](Context& context, std::string&) {
            if (key.empty()) {
                context.set(name, value(context));
            } else {
                context.set_member(name, key, defined(value(context)));
            }
        };
    }

    Tokens tokens_;
    int depth_ = 0;
};

}  // namespace

Template parse_template(std::string_view source) {
    return [body = TemplateParser(source).whole()](const Json& variables) {
        Context context(variables);
        std::string text;
        body(context, text);
        return text;
    };
}

}  // namespace tidemark::jinja
