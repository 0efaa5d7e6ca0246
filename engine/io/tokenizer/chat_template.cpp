#include "engine/io/tokenizer/chat_template.h"

#include <algorithm>
#include <ranges>

#include "engine/io/tokenizer/jinja/builtins.h"
#include "engine/io/tokenizer/unicode.h"
#include "engine/support/text.h"

namespace tidemark {
namespace {

constexpr std::string_view template_name = "the chat template";

void check_messages(const Json& messages) {
    if (!messages.is_array() || messages.empty()) {
        reject(R"(has no list of messages, such as [{{"role": "user", "content": "..."}}])");
    }
    for (std::size_t place = 0; place < messages.size(); ++place) {
        const Json& message = messages[place];
        for (const char* key : {"role", "content"}) {
            if (!message.contains(key) || !message[key].is_string()) {
                reject("message {} has no '{}' that is a string", place + 1, key);
            }
        }
    }
}

/// How many of a text's tokens lie within a start of it. One that spans its end counts if asked.
std::size_t count_within(const Tokenizer& tokenizer, const TokenIds& ids, std::string_view start,
                         bool counts_spanning) {
    const TokenIds own = tokenizer.encode(start);
    auto [at, differing] = std::ranges::mismatch(ids, own);
    // The start's last tokens may be other ones where more text follows.
    std::int64_t rest = 0;
    for (; differing != own.end(); ++differing) {
        rest += std::ssize(tokenizer.bytes_of(*differing));
    }
    while (rest > 0 && at != ids.end()) {
        rest -= std::ssize(tokenizer.bytes_of(*at));
        at += rest >= 0 || counts_spanning ? 1 : 0;
    }
    return at - ids.begin();
}

/// Just past the added token that follows an answer, with at most white space between.
std::optional<std::size_t> past_end_token(const Tokenizer& tokenizer, const TokenIds& ids,
                                          std::size_t at) {
    for (; at < ids.size(); ++at) {
        if (tokenizer.is_end(ids[at]) || tokenizer.is_added(ids[at])) {
            return at + 1;
        }
        if (!trimmed(tokenizer.bytes_of(ids[at])).empty()) {
            break;
        }
    }
    return std::nullopt;
}

}  // namespace

ChatTemplate::ChatTemplate(Tokenizer tokenizer, std::chrono::local_seconds now)
    : tokenizer_(std::move(tokenizer)), variables_(tokenizer_.config().special_tokens) {
    const std::string& source = tokenizer_.config().chat_template;
    if (source.empty()) {
        reject(
            "chat needs a template, and the model has none: that is a chat_template.jinja in the "
            "folder that data.tokenizer names, or the 'chat_template' of its "
            "tokenizer_config.json");
    }
    template_ = within(template_name, [&] { return jinja::parse_template(source); });
    variables_["tools"] = nullptr;
    variables_["documents"] = nullptr;
    variables_[jinja::clock_variable] = now.time_since_epoch().count();
}

std::string ChatTemplate::render(const Json& messages, bool opens_answer) const {
    Json variables = variables_;
    variables["messages"] = messages;
    variables["add_generation_prompt"] = opens_answer;
    return within(template_name, [&] { return template_(variables); });
}

TokenIds ChatTemplate::prompt(const Json& messages) const {
    check_messages(messages);
    return tokenizer_.encode(render(messages, true));
}

// It is where the text changes when the content does. Rendering only the messages before it would
// fail with templates that treat the last one differently.
std::optional<std::pair<std::size_t, std::size_t>> ChatTemplate::locate(
    Json messages, std::size_t place, std::string_view text) const {
    std::string mark = "\U0010FFFD";
    while (text.find(mark) != std::string_view::npos) {
        mark += mark;
    }
    messages[place]["content"] = mark;
    const std::string marked = render(messages, false);
    if (marked.find(mark) == std::string::npos) {
        return std::nullopt;
    }
    const std::string_view before = std::string_view(marked).substr(0, marked.find(mark));
    const std::string_view after =
        std::string_view(marked).substr(marked.rfind(mark) + mark.size());
    const auto whole_up_to = [&](std::size_t end) {
        return tokenizing::whole_characters(text.substr(0, end)).size();
    };
    const std::size_t begin = std::ranges::mismatch(text, before).in1 - text.begin();
    const std::size_t end =
        text.rend() -
        std::ranges::mismatch(std::views::reverse(text), std::views::reverse(after)).in1;
    return std::pair(whole_up_to(begin), whole_up_to(std::max(begin, end)));
}

Conversation ChatTemplate::encode(const Json& messages, std::size_t length) const {
    check_messages(messages);
    const std::string text = render(messages, false);
    Conversation found{.ids = tokenizer_.encode(text)};
    TokenIds& ids = found.ids;
    found.is_answer.resize(ids.size());
    for (std::size_t place = 0, done = 0; place < messages.size() && done < length; ++place) {
        const auto span =
            messages[place]["role"] == "assistant" ? locate(messages, place, text) : std::nullopt;
        if (!span) {
            continue;
        }
        const std::size_t first = count_within(tokenizer_, ids, text.substr(0, span->first), false);
        const std::size_t last = count_within(tokenizer_, ids, text.substr(0, span->second), true);
        const std::optional<std::size_t> end = past_end_token(tokenizer_, ids, last);
        found.lacks_end = found.lacks_end || !end;
        done = end.value_or(last);
        for (std::size_t at = first; at < done; ++at) {
            found.is_answer[at] = true;
        }
    }
    found.is_cut = ids.size() > length;
    ids.resize(std::min(ids.size(), length));
    found.is_answer.resize(ids.size());
    return found;
}

}  // namespace tidemark
