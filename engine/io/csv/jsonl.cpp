#include "engine/io/csv/jsonl.h"

#include <algorithm>

#include "engine/io/csv/text_file.h"
#include "engine/support/error.h"
#include "engine/support/json.h"
#include "engine/support/text.h"

namespace tidemark {
namespace {

constexpr std::size_t max_keys = 1000;

template <class Visit>
void for_each_object(const Spool& text, const Visit& visit) {
    for_each_line(text, [&](std::string_view line, std::int64_t number) {
        if (trimmed(line).empty()) {
            return;
        }
        const Json object =
            within(fmt::format("line {}", number), [&] { return parse_json(line); });
        if (!object.is_object()) {
            reject(R"(line {}: is no JSON object, such as {{"text": "..."}})", number);
        }
        visit(number, object);
    });
}

void add_record(Records& records, std::int64_t line, const std::vector<std::string>& cells) {
    const auto width = static_cast<std::uint32_t>(cells.size());
    std::string text;
    for (const std::string& cell : cells) {
        if (cell.find('\0') != std::string::npos) {
            reject("line {}: holds a zero byte", line);
        }
        text.append(cell).push_back('\0');
    }
    records.add({.line = line, .width = width, .used_width = width}, text);
}

}  // namespace

bool is_jsonl(const std::filesystem::path& file) {
    const std::string ending = text_ending(file);
    return ending == ".jsonl" || ending == ".ndjson" || ending == ".json";
}

Records jsonl_records(const Spool& text, std::string_view verbatim, Bytes max_in_memory) {
    std::vector<std::string> keys;
    for_each_object(text, [&](std::int64_t line, const Json& object) {
        for (const auto& item : object.items()) {
            if (std::ranges::count(keys, item.key()) == 0) {
                keys.push_back(item.key());
            }
            if (keys.size() > max_keys) {
                reject("line {}: brings the keys over the limit of {}", line, max_keys);
            }
        }
    });
    if (keys.empty()) {
        reject("holds no JSON objects with keys");
    }
    Records records(max_in_memory);
    add_record(records, 1, keys);
    for_each_object(text, [&](std::int64_t line, const Json& object) {
        std::vector<std::string> cells(keys.size());
        std::ranges::transform(keys, cells.begin(), [&](const std::string& key) {
            const Json value = object.value(key, Json());
            if (value.is_string()) {
                // As a table's cell, but a text of several lines keeps its layout.
                const std::string string = value.get<std::string>();
                const bool is_cell = key != verbatim && string.find('\n') == std::string::npos;
                return is_cell ? std::string(trimmed(string)) : string;
            }
            return value.is_null() ? std::string() : value.dump();
        });
        add_record(records, line, cells);
    });
    return records;
}

}  // namespace tidemark
