#include "engine/support/json.h"

#include <set>
#include <vector>

#include "engine/support/error.h"
#include "engine/support/text.h"

namespace tidemark {
namespace {

constexpr std::size_t deepest_nesting = 128;

/// A first pass over the text. The parser itself would keep the last of two equal keys in silence.
class Checker final : public Json::json_sax_t {
public:
    bool null() override { return true; }
    bool boolean(bool /*value*/) override { return true; }
    bool number_integer(number_integer_t /*value*/) override { return true; }
    bool number_unsigned(number_unsigned_t /*value*/) override { return true; }
    bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return true; }
    bool string(string_t& /*value*/) override { return true; }
    bool binary(binary_t& /*value*/) override { return true; }
    bool start_object(std::size_t /*size*/) override { return enter(); }
    bool start_array(std::size_t /*size*/) override { return enter(); }
    bool end_object() override { return leave(); }
    bool end_array() override { return leave(); }

    bool key(string_t& name) override {
        if (!open_keys_.back().insert(name).second) {
            reject("the key '{}' appears twice in one object", name);
        }
        return true;
    }

    bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                     const Json::exception& error) override {
        reject("not valid JSON: {}", without_error_number(error));
    }

private:
    bool enter() {
        if (open_keys_.size() == deepest_nesting) {
            reject("the JSON nests more than {} levels deep", deepest_nesting);
        }
        open_keys_.emplace_back();
        return true;
    }

    bool leave() {
        open_keys_.pop_back();
        return true;
    }

    std::vector<std::set<std::string>> open_keys_;
};

}  // namespace

Json parse_json(std::string_view text) {
    if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
        reject("is UTF-16 text; save it as UTF-8");
    }
    Checker checker;
    Json::sax_parse(text, &checker);
    return Json::parse(text);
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
