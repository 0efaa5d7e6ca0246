#include "engine/data/text/conversations.h"

#include <algorithm>

#include "engine/data/subsets.h"
#include "engine/data/text/packed_ids.h"
#include "engine/io/tokenizer/chat_template.h"
#include "engine/support/text.h"
#include "engine/support/text_list.h"

namespace tidemark {
namespace {

/// A sample must not change overnight, so a template that writes the date gets the one that
/// Llama 3's falls back on.
constexpr std::chrono::local_days training_date{std::chrono::July / 26 / 2024};

struct ChatRows {
    IdLists ids;
    /// 1 for each token of an answer.
    IdLists answers;
    SpooledVector<SampleId> hashes;
    /// For each row, why it cannot be read.
    TextList faults;

    void add(SampleId hash, const Conversation& conversation) {
        hashes.push_back(hash);
        ids.append(conversation.ids);
        ids.end_list();
        answers.append(TokenIds(conversation.is_answer.begin(), conversation.is_answer.end()));
        answers.end_list();
    }

    Sample padded(std::int64_t row, std::int64_t length) const {
        Sample sample{ids.part(row).padded(length), ids.part(row, 1).padded(length)};
        const Tensor is_answer = answers.part(row, 1).padded(length);
        std::ranges::transform(sample.target.floats(), is_answer.floats(),
                               sample.target.floats().begin(),
                               [](float id, float counts) { return counts == 1 ? id : -1; });
        return sample;
    }
};

bool has_answer(const Conversation& conversation) {
    const std::vector<bool>& marks = conversation.is_answer;
    return !marks.empty() && std::count(marks.begin() + 1, marks.end(), true) > 0;
}

void attach_chat_rows(Samples& samples, ChatRows rows, std::int64_t length) {
    const auto all = std::make_shared<const ChatRows>(std::move(rows));
    samples.read = [=, read = samples.read](std::int64_t row, const Shape&) {
        read(row, {});  // it may be unreadable
        if (const std::string fault = all->faults[row]; !fault.empty()) {
            throw InputError(fault);
        }
        return all->padded(row, length);
    };
    samples.identity = [all, own = samples.identity](std::int64_t row) {
        const SampleId id = all->hashes[row];
        return Identity{id, all->ids.part(row).hash(), id, own ? own(row).subject : 0};
    };
}

void note_conversations(Source& rows, std::string_view what, std::int64_t count) {
    if (count > 0) {
        rows.notes.push_back(fmt::format("{}: {}.", what, counted(count, "conversation")));
    }
}

}  // namespace

bool are_conversations(const Texts& cells, const DataSettings& settings) {
    const bool is_named_so = settings.column == "messages" || settings.column == "conversations" ||
                             settings.column == "conversation";
    for (std::int64_t row = 0;
         row < (is_named_so ? cells.count : std::min<std::int64_t>(cells.count, 1)); ++row) {
        if (const std::string cell = cells.whole(row);
            cell.starts_with("[{") && (is_named_so || (cell.find(R"("role":)") < cell.size() &&
                                                       cell.find(R"("content":)") < cell.size()))) {
            return true;
        }
    }
    return false;
}

void attach_conversations(Source& rows, const Texts& cells, const DataSettings& settings,
                          bool has_targets) {
    constexpr std::int64_t max_length = 1024;
    if (!is_language_model(settings)) {
        reject("{} holds conversations, which only a language model can learn",
               in_quotes(settings.column));
    }
    take_tokenizer(rows, settings);
    const ChatTemplate chat(rows.tokenizer, training_date);
    const std::optional<std::int64_t> stated = stated_length(settings);
    const Bytes share = settings.memory_share();
    ChatRows all{IdLists(rows.vocabulary, share), IdLists(2, share), SpooledVector<SampleId>(share),
                 TextList(share, cells.count)};
    Indices kept(share);
    std::int64_t longest = 0;
    std::int64_t cut = 0;
    std::int64_t endless = 0;
    for (std::int64_t row = 0; row < cells.count; ++row) {
        const std::string cell = cells.whole(row);
        Conversation found;
        try {
            found = chat.encode(cell.starts_with('[') ? parse_json(cell) : Json(),
                                stated.value_or(max_length));
        } catch (const InputError& error) {
            all.faults.fill_in(row, error.what());
        }
        cut += static_cast<int>(found.is_cut);
        endless += static_cast<int>(found.lacks_end);
        if (!has_targets || has_answer(found) || !all.faults[row].empty()) {
            kept.push_back(row);
            longest = std::max(longest, std::ssize(found.ids));
        }
        all.add(hash_of(cell), found);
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
                           cells.count - std::ssize(kept));
        note_conversations(rows, "With an answer that the template ends with no special token",
                           endless);
    }
    Samples& samples = rows.splits[Split::training];
    attach_chat_rows(samples, std::move(all), length);
    samples = subset(samples, std::move(kept));
}

}  // namespace tidemark
