#pragma once

#include <optional>
#include <set>
#include <string>

#include "engine/ir/shape.h"
#include "engine/support/json.h"

namespace tidemark::interop {

/// A JSON object of a publisher's, read by type. A key that is absent or null gives the fallback,
/// which is the default of the publisher's library. Any fault is an InputError that names the key.
class Config {
public:
    static constexpr std::int64_t max_size = std::int64_t{1} << 24U;
    /// Of layers, and of the entries of a list.
    static constexpr std::int64_t max_depth = 512;

    explicit Config(Json json = Json::object());

    const Json& json() const { return json_; }
    bool has(const std::string& key) const { return find(key) != nullptr; }

    std::int64_t size(const std::string& key, std::int64_t fallback,
                      std::int64_t max = max_size) const;
    /// With `count` entries, if that is not 0.
    Shape sizes(const std::string& key, const Shape& fallback, std::size_t count = 0,
                std::int64_t max = max_size) const;
    /// Height and width, from one number or two.
    Shape pair(const std::string& key, std::int64_t fallback) const;
    /// From 0 to `max`.
    double number(const std::string& key, double fallback, double max = 1) const;
    /// From one number or a list.
    std::vector<double> numbers(const std::string& key, std::vector<double> fallback) const;
    bool flag(const std::string& key, bool fallback) const;
    std::string text(const std::string& key, std::string fallback = "") const;
    /// The first is the fallback.
    std::string choice(const std::string& key, const std::vector<std::string_view>& choices) const;
    /// As a block's `activation` names it.
    std::string activation(const std::string& key, std::string fallback) const;
    /// Empty if it is absent.
    Config section(const std::string& key) const;

    /// Refuses the key, unless it has this value or none.
    void require(const std::string& key, const Json& supported) const;
    [[noreturn]] void refuse(const std::string& key, std::string_view reason) const;
    /// Refuses the first key that nothing has asked for.
    void refuse_unread() const;

private:
    const Json* find(const std::string& key) const;

    Json json_;
    mutable std::set<std::string> read_;
};

}  // namespace tidemark::interop
