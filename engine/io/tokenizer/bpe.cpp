#include <queue>

#include "engine/io/tokenizer/subwords.h"
#include "engine/io/tokenizer/unicode.h"
#include "engine/support/text.h"

namespace tidemark::tokenizing {
namespace {

class BytePairEncoding {
public:
    BytePairEncoding(const Json& model, std::shared_ptr<const Vocabulary> vocabulary)
        : vocabulary_(std::move(vocabulary)),
          prefix_(text_or(model, "continuing_subword_prefix")),
          suffix_(text_or(model, "end_of_word_suffix")),
          unknown_(text_or(model, "unk_token")),
          fuses_unknown_(model.value("fuse_unk", Json()) == true),
          ignores_merges_(model.value("ignore_merges", Json()) == true) {
        std::int32_t rank = 0;
        for (const Json& merge : model.at("merges")) {
            if (merge.is_array() && merge.size() == 2) {
                add_merge(merge[0].get<std::string>(), merge[1].get<std::string>(), rank++);
            } else if (const auto line = merge.get<std::string>(); !line.starts_with("#version")) {
                const std::vector<std::string_view> parts = split(line, ' ');
                if (parts.size() != 2) {
                    reject("the merge {} is not of two tokens", in_quotes(line));
                }
                add_merge(std::string(parts[0]), std::string(parts[1]), rank++);
            }
        }
    }

    void operator()(std::string_view word, TokenIds& ids) const {
        if (const auto whole =
                ignores_merges_ ? vocabulary_->find(std::string(word)) : std::nullopt) {
            ids.push_back(*whole);
            return;
        }
        std::vector<Symbol> symbols = characters_of(word);
        merge_all(symbols);
        for (const Symbol& symbol : symbols) {
            if (symbol.id != merged_away) {
                ids.push_back(symbol.id);
            }
        }
    }

private:
    static constexpr TokenId merged_away = -1;

    struct Merge {
        std::int32_t rank;
        TokenId result;
    };

    /// Of a linked list.
    struct Symbol {
        TokenId id;
        std::int64_t previous;
        std::int64_t next;
    };

    static std::uint64_t key_of(TokenId left, TokenId right) {
        return static_cast<std::uint64_t>(left) << 32U | static_cast<std::uint32_t>(right);
    }

    void add_merge(const std::string& left, const std::string& right, std::int32_t rank) {
        constexpr std::string_view role = "which a merge needs";
        const std::string both = left + right.substr(std::min(prefix_.size(), right.size()));
        const TokenId first = vocabulary_->at(left, role);
        const TokenId second = vocabulary_->at(right, role);
        merges_[key_of(first, second)] = {rank, vocabulary_->at(both, role)};
    }

    /// Without an unknown token, `tokenizers` drops a character that the vocabulary lacks.
    std::vector<Symbol> characters_of(std::string_view word) const {
        std::vector<Symbol> symbols;
        symbols.reserve(word.size());
        bool was_unknown = false;
        for (std::size_t at = 0; at < word.size();) {
            const std::size_t begin = at;
            next_character(word, at);
            std::string token = begin > 0 ? prefix_ : "";
            token.append(word.substr(begin, at - begin)).append(at == word.size() ? suffix_ : "");
            std::optional<TokenId> id = vocabulary_->find(token);
            const bool is_fused = std::exchange(was_unknown, !id) && fuses_unknown_;
            if (!id && !unknown_.empty() && !is_fused) {
                id = vocabulary_->at(unknown_, "its unknown token");
            }
            if (id) {
                symbols.push_back({*id, std::ssize(symbols) - 1, std::ssize(symbols) + 1});
            }
        }
        return symbols;
    }

    /// The lowest rank goes first, and of equal ones the leftmost.
    void merge_all(std::vector<Symbol>& symbols) const {
        const auto merge_at = [&](std::int64_t left) -> const Merge* {
            if (left < 0 || symbols[left].next == std::ssize(symbols)) {
                return nullptr;
            }
            const auto found =
                merges_.find(key_of(symbols[left].id, symbols[symbols[left].next].id));
            return found == merges_.end() ? nullptr : &found->second;
        };
        using Candidate = std::tuple<std::int32_t, std::int64_t, TokenId>;
        std::priority_queue<Candidate, std::vector<Candidate>, std::greater<>> queue;
        const auto consider = [&](std::int64_t left) {
            if (const Merge* merge = merge_at(left)) {
                queue.emplace(merge->rank, left, merge->result);
            }
        };
        for (std::int64_t left = 0; left < std::ssize(symbols); ++left) {
            consider(left);
        }
        while (!queue.empty()) {
            const auto [rank, left, result] = queue.top();
            queue.pop();
            if (const Merge* merge = merge_at(left); merge == nullptr || merge->result != result) {
                continue;  // one of the two has been merged since
            }
            Symbol& symbol = symbols[left];
            symbol.id = result;
            symbols[symbol.next].id = merged_away;
            symbol.next = symbols[symbol.next].next;
            if (symbol.next < std::ssize(symbols)) {
                symbols[symbol.next].previous = left;
            }
            consider(symbol.previous);
            consider(left);
        }
    }

    std::shared_ptr<const Vocabulary> vocabulary_;
    std::string prefix_;
    std::string suffix_;
    std::string unknown_;
    bool fuses_unknown_;
    bool ignores_merges_;
    std::unordered_map<std::uint64_t, Merge> merges_;
};

}  // namespace

SubwordModel read_bpe(const Json& model, std::shared_ptr<const Vocabulary> vocabulary) {
    if (model.value("byte_fallback", Json()) == true) {
        reject("BPE with 'byte_fallback' is not supported, only byte-level BPE and WordPiece");
    }
    if (const Json dropout = model.value("dropout", Json()); !dropout.is_null() && dropout != 0) {
        reject("BPE with 'dropout' is not supported");
    }
    return BytePairEncoding(model, std::move(vocabulary));
}

}  // namespace tidemark::tokenizing
