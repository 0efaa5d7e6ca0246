#include <algorithm>

#include "engine/io/tokenizer/subwords.h"
#include "engine/io/tokenizer/unicode.h"

namespace tidemark::tokenizing {
namespace {

class WordPiece {
public:
    WordPiece(const Json& model, std::shared_ptr<const Vocabulary> vocabulary)
        : vocabulary_(std::move(vocabulary)),
          prefix_(text_or(model, "continuing_subword_prefix", "##")),
          unknown_(vocabulary_->at(text_or(model, "unk_token", "[UNK]"), "its unknown token")),
          max_characters_(count_from(model.value("max_input_chars_per_word", Json(100)))) {
        for (const auto& [token, id] : vocabulary_->ids()) {
            longest_ = std::max(longest_, token.size());
        }
    }

    void operator()(std::string_view word, TokenIds& ids) const {
        if (const std::size_t before = ids.size(); is_too_long(word) || !take_pieces(word, ids)) {
            ids.resize(before);
            ids.push_back(unknown_);
        }
    }

private:
    bool is_too_long(std::string_view word) const {
        std::int64_t count = 0;
        for (std::size_t at = 0; at < word.size(); ++count) {
            next_character(word, at);
        }
        return count > max_characters_;
    }

    /// Each time the longest that the vocabulary has. None ends within a character.
    bool take_pieces(std::string_view word, TokenIds& ids) const {
        for (std::string_view prefix; !word.empty(); prefix = prefix_) {
            std::string piece = std::string(prefix).append(word.substr(0, longest_));
            std::optional<TokenId> id = vocabulary_->find(piece);
            while (!id && piece.size() > prefix.size() + 1) {
                piece.pop_back();
                id = vocabulary_->find(piece);
            }
            if (!id || piece.size() == prefix.size()) {
                return false;
            }
            ids.push_back(*id);
            word.remove_prefix(piece.size() - prefix.size());
        }
        return true;
    }

    std::shared_ptr<const Vocabulary> vocabulary_;
    std::string prefix_;
    TokenId unknown_;
    std::int64_t max_characters_;
    /// In bytes.
    std::size_t longest_ = 0;
};

}  // namespace

SubwordModel read_word_piece(const Json& model, std::shared_ptr<const Vocabulary> vocabulary) {
    return WordPiece(model, std::move(vocabulary));
}

}  // namespace tidemark::tokenizing
