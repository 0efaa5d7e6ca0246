#include "engine/data/text/conversations.h"

#include <algorithm>

#include "engine/data/subsets.h"
#include "engine/data/text/packed_ids.h"
#include "engine/data/text/tokenize.h"
#include "engine/io/tokenizer/chat_template.h"
#include "engine/support/text.h"

namespace tidemark {
namespace {

/// A sample must not change overnight, so a template that writes the date gets the one that
/// Llama 3's falls back on.
constexpr std::chrono::local_days training_date{std::chrono::July / 26 / 2024};

struct ChatRow {
    PackedIds ids;
    std::vector<bool> is_answer;
    SampleId hash = 0;
    /// Why it cannot be read; else empty.
    std::string fault;

    Sample padded(std::int64_t length) const {
        Sample sample{ids.padded(length),
                      ids.part(std::min<std::int64_t>(ids.size(), 1), length).padded(length)};
        for (std::size_t place = 1; place < is_answer.size(); ++place) {
            if (!is_answer[place]) {
                sample.target.floats()[place - 1] = -1;
            }
        }
        return sample;
    }

    bool has_answer() const {
        return !is_answer.empty() && std::count(is_answer.begin() + 1, is_answer.end(), true) > 0;
    }
};

void attach_chat_rows(Samples& samples, std::vector<ChatRow> list, std::int64_t length) {
    const auto all = std::make_shared<const std::vector<ChatRow>>(std::move(list));
    samples.read = [=, read = samples.read](std::int64_t row, const Shape&) {
        read(row, {});  // it may be unreadable
        if (const std::string& fault = all->at(row).fault; !fault.empty()) {
            throw InputError(fault);
        }
        return all->at(row).padded(length);
    };
    samples.identity = [all, own = samples.identity](std::int64_t row) {
        const ChatRow& found = all->at(row);
        return Identity{found.hash, found.ids.hash(), found.hash, own ? own(row).subject : 0};
    };
}

void note_conversations(Source& rows, std::string_view what, std::int64_t count) {
    if (count > 0) {
        rows.notes.push_back(fmt::format("{}: {}.", what, counted(count, "conversation")));
    }
}

}  // namespace

bool are_conversations(const std::vector<std::string>& cells, const DataSettings& settings) {
    const bool is_named_so = settings.column == "messages" || settings.column == "conversations" ||
                             settings.column == "conversation";
    return std::ranges::any_of(cells, [&](const std::string& cell) {
        return cell.starts_with("[{") &&
               (is_named_so || (&cell == cells.data() && cell.find(R"("role":)") < cell.size() &&
                                cell.find(R"("content":)") < cell.size()));
    });
}

void attach_conversations(Source& rows, const std::vector<std::string>& cells,
                          const DataSettings& settings, bool has_targets) {
    constexpr std::int64_t max_length = 1024;
    if (!is_language_model(settings)) {
        reject("{} holds conversations, which only a language model can learn",
               in_quotes(settings.column));
    }
    take_tokenizer(rows, settings);
    const ChatTemplate chat(rows.tokenizer, training_date);
    const std::optional<std::int64_t> stated = stated_length(settings);
    std::vector<ChatRow> all;
    std::vector<std::int64_t> kept;
    std::int64_t longest = 0;
    std::int64_t cut = 0;
    std::int64_t endless = 0;
    for (const std::string& cell : cells) {
        ChatRow row{.ids = PackedIds(rows.vocabulary), .hash = hash_of(cell)};
        try {
            Conversation found = chat.encode(cell.starts_with('[') ? parse_json(cell) : Json(),
                                             stated.value_or(max_length));
            row.ids.append(found.ids);
            row.is_answer = std::move(found.is_answer);
            cut += static_cast<int>(found.is_cut);
            endless += static_cast<int>(found.lacks_end);
        } catch (const InputError& error) {
            row.fault = error.what();
        }
        if (!has_targets || row.has_answer() || !row.fault.empty()) {
            kept.push_back(std::ssize(all));
            longest = std::max(longest, row.ids.size());
        }
        all.push_back(std::move(row));
    }
    const std::int64_t length = stated.value_or(length_for(longest, max_length));
    if (kept.empty()) {
        reject(R"(has no conversation with an answer, of the role "assistant", in its first {})",
               counted(stated.value_or(max_length), "token"));
    }
    rows.notes.push_back(describe_tokens(rows, settings, length));
    note_conversations(rows, "Cut off at that length", cut);
    if (has_targets) {
        rows.settings["target"] = "next";
        rows.notes.emplace_back(
            "Each conversation goes through the chat template, and the assistant's answers are "
            "learnt, with their end tokens.");
        note_conversations(rows, "Left out, with no answer within that length",
                           std::ssize(all) - std::ssize(kept));
        note_conversations(rows, "With an answer that the template ends with no special token",
                           endless);
    }
    Samples& samples = rows.splits[Split::training];
    attach_chat_rows(samples, std::move(all), length);
    samples = subset(samples, std::move(kept));
}

}  // namespace tidemark
