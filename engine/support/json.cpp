#include "engine/support/json.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <vector>

#include "engine/support/error.h"
#include "engine/support/text.h"

namespace tidemark {
namespace {

constexpr std::size_t deepest_nesting = 128;

/// The library's own builder would keep the last of two equal keys in silence, and take time in the
/// square of an object's keys.
class JsonBuilder final : public Json::json_sax_t {
public:
    Json result() && { return std::move(open_.front().values.front()); }

    bool null() override { return add(nullptr); }
    bool boolean(bool value) override { return add(value); }
    bool number_integer(number_integer_t value) override { return add(value); }
    bool number_unsigned(number_unsigned_t value) override { return add(value); }
    bool number_float(number_float_t value, const string_t& /*text*/) override {
        return add(value);
    }
    bool string(string_t& value) override { return add(std::move(value)); }
    bool binary(binary_t& /*value*/) override { return false; }
    bool start_object(std::size_t /*size*/) override { return enter(); }
    bool start_array(std::size_t /*size*/) override { return enter(); }
    bool end_array() override { return add(leave().values); }

    bool key(string_t& name) override {
        Container& object = open_.back();
        if (!object.places.try_emplace(name, object.values.size()).second) {
            reject("the key '{}' appears twice in one object", name);
        }
        return true;
    }

    bool end_object() override {
        Container done = leave();
        std::vector<std::string_view> keys(done.values.size());
        for (const auto& [name, place] : done.places) {
            keys[place] = name;
        }
        Json::object_t object;
        object.reserve(keys.size());
        for (std::size_t place = 0; place < keys.size(); ++place) {
            object.emplace_back(keys[place], std::move(done.values[place]));
        }
        return add(std::move(object));
    }

    bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                     const Json::exception& error) override {
        reject("not valid JSON: {}", without_error_number(error));
    }

private:
    struct Container {
        Json::array_t values;
        /// Of an object's keys, among its values.
        std::map<std::string, std::size_t> places;
    };

    bool add(Json value) {
        open_.back().values.push_back(std::move(value));
        return true;
    }

    bool enter() {
        if (open_.size() > deepest_nesting) {
            reject("the JSON nests more than {} levels deep", deepest_nesting);
        }
        open_.emplace_back();
        return true;
    }

    Container leave() {
        Container done = std::move(open_.back());
        open_.pop_back();
        return done;
    }

    /// The first holds the whole document.
    std::vector<Container> open_ = std::vector<Container>(1);
};

}  // namespace

Json parse_json(std::string_view text) {
    if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
        reject("is UTF-16 text; save it as UTF-8");
    }
    JsonBuilder builder;
    Json::sax_parse(text, &builder);
    return std::move(builder).result();
}

std::int64_t count_from(const Json& value) {
    constexpr double max = 0x1p62;
    const double number = value.is_number() ? value.get<double>() : -1;
    if (number < 0 || number >= max || number != std::floor(number)) {
        reject("{:.40} is not a size or a count", one_line(value));
    }
    return value.get<std::int64_t>();
}

std::vector<std::int64_t> counts_from(const Json& list) {
    if (!list.is_array()) {
        reject("{:.40} is not a list of sizes", one_line(list));
    }
    std::vector<std::int64_t> counts(list.size());
    std::ranges::transform(list, counts.begin(), count_from);
    return counts;
}

std::string without_error_number(const Json::exception& error) {
    constexpr std::size_t longest = 200;  // the message may quote the input at any length
    const std::string_view message = error.what();
    return std::string(message.substr(message.find("] ") + 2, longest));
}

std::string one_line(const Json& value) {
    if (value.is_array()) {
        return fmt::format("[{}]", joined(value, ", ", one_line));
    }
    if (value.is_object()) {
        return fmt::format("{{{}}}", joined(value.items(), ", ", [](const auto& item) {
                               return one_line(item.key()) + ": " + one_line(item.value());
                           }));
    }
    return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace tidemark
