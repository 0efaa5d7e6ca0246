#include "engine/io/tokenizer/jinja/context.h"

#include <algorithm>
#include <ranges>

#include "engine/support/text.h"

namespace tidemark::jinja {

Context::Context(const Json& variables) {
    for (const auto& [name, value] : variables.items()) {
        set(name, make(value));
    }
    budget_ = 50'000'000 + 100 * spent_;
}

void Context::spend(std::size_t cost) {
    if (spent_ += cost; spent_ > budget_) {
        reject("takes too long, or writes too much");
    }
}

void Context::spend_on(const Json& json, int depth) {
    if (depth > 32) {
        reject("meets a value that nests too deep");
    }
    spend(32 + (json.is_string() ? json.get_ref<const std::string&>().size() : 0));
    if (json.is_structured()) {
        for (const auto& item : json.items()) {
            spend(json.is_object() ? item.key().size() : 0);
            spend_on(item.value(), depth + 1);
        }
    }
}

Value Context::make(Json json) {
    spend_on(json);
    return std::make_shared<const Json>(std::move(json));
}

Value Context::find(const std::string& name) const {
    for (const auto& scope : std::views::reverse(scopes_)) {
        if (const auto found = scope.find(name); found != scope.end()) {
            return found->second;
        }
    }
    return nullptr;
}

void Context::set_member(const std::string& name, const std::string& key, const Json& value) {
    const Value owner = find(name);
    if (!owner || !owner->is_object()) {
        reject("{} is no namespace", in_quotes(name));
    }
    Json changed = *owner;
    changed[key] = value;
    const auto has_it = [&](const auto& scope) { return scope.contains(name); };
    (*std::ranges::find_if(std::views::reverse(scopes_), has_it))[name] = make(std::move(changed));
}

}  // namespace tidemark::jinja
