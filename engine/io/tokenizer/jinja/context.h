#pragma once

#include <map>
#include <memory>

#include "engine/support/json.h"

namespace tidemark::jinja {

/// Null where it is undefined. A member shares its owner's memory.
using Value = std::shared_ptr<const Json>;

/// The variables of one rendering, and the work that it may still do.
class Context {
public:
    /// The keys of an object.
    explicit Context(const Json& variables);

    /// A byte costs 1. Throws an InputError when too much has been spent.
    void spend(std::size_t cost);
    /// Pays for going through all of a value.
    void spend_on(const Json& json, int depth = 0);
    Value make(Json json);

    Value find(const std::string& name) const;
    void set(const std::string& name, Value value) { scopes_.back()[name] = std::move(value); }
    /// In the scope that the variable is from.
    void set_member(const std::string& name, const std::string& key, const Json& value);
    void open_scope() { scopes_.emplace_back(); }
    void close_scope() { scopes_.pop_back(); }

private:
    std::vector<std::map<std::string, Value>> scopes_{1};
    std::size_t spent_ = 0;
    std::size_t budget_ = SIZE_MAX;
};

}  // namespace tidemark::jinja
