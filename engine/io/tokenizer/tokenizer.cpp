#include "engine/io/tokenizer/tokenizer.h"

#include <algorithm>
#include <unordered_set>

#include "engine/io/tokenizer/added_tokens.h"
#include "engine/io/tokenizer/decoder.h"
#include "engine/io/tokenizer/normalizer.h"
#include "engine/io/tokenizer/post_processor.h"
#include "engine/io/tokenizer/pre_tokenizer.h"
#include "engine/io/tokenizer/subwords.h"
#include "engine/io/tokenizer/unicode.h"
#include "engine/support/text.h"

namespace tidemark {
namespace {

/// Older files leave it to be told from the keys.
std::string model_type_of(const Json& model) {
    std::string type = model.at("vocab").is_array() ? "Unigram" : "WordLevel";
    if (model.contains("merges")) {
        type = "BPE";
    } else if (model.contains("max_input_chars_per_word")) {
        type = "WordPiece";
    }
    type = model.value("type", type);
    if (type != "BPE" && type != "WordPiece") {
        reject("the model {} is not supported, only byte-level BPE and WordPiece", in_quotes(type));
    }
    return type;
}

}  // namespace

struct Tokenizer::Pipeline {
    explicit Pipeline(const Json& json) {
        using namespace tokenizing;
        const Json& model = json.at("model");
        const bool is_bpe = model_type_of(model) == "BPE";
        vocabulary = std::make_shared<const Vocabulary>(model.at("vocab"));
        subwords = is_bpe ? read_bpe(model, vocabulary) : read_word_piece(model, vocabulary);
        normalizer = read_normalizer(json.value("normalizer", Json()));
        pre_tokenizer = read_pre_tokenizer(json.value("pre_tokenizer", Json()));
        frame = read_post_processor(json.value("post_processor", Json()));
        decoder = read_decoder(json.value("decoder", Json()));
        for (const auto& [token, id] : vocabulary->ids()) {
            entry_of(id) = token;
        }
        for (const AddedToken& token :
             read_added_tokens(json.value("added_tokens", Json()), *vocabulary)) {
            entry_of(token.id) = token.content;
            added.insert(token.id);
            if (token.is_normalized) {
                normalized_tokens.add(normalizer(token.content), token);
            } else {
                raw_tokens.add(token.content, token);
            }
        }
        for (const TokenIds& ids : {frame.before, frame.after}) {
            std::ranges::for_each(ids, [&](TokenId id) { entry_of(id); });
        }
    }

    std::string& entry_of(TokenId id) {
        tokens.resize(std::max<std::size_t>(tokens.size(), id + 1));
        return tokens[id];
    }

    std::optional<TokenId> find(std::string_view token) const {
        const auto found = std::ranges::find(tokens, token);
        return token.empty() || found == tokens.end()
                   ? std::nullopt
                   : std::optional(static_cast<TokenId>(found - tokens.begin()));
    }

    std::shared_ptr<const tokenizing::Vocabulary> vocabulary;
    tokenizing::AddedTokenFinder raw_tokens;
    tokenizing::Normalizer normalizer;
    tokenizing::AddedTokenFinder normalized_tokens;
    tokenizing::PreTokenizer pre_tokenizer;
    tokenizing::SubwordModel subwords;
    tokenizing::SpecialFrame frame;
    tokenizing::Decoder decoder;
    /// By id; empty where there is none.
    std::vector<std::string> tokens;
    std::unordered_set<TokenId> added;
};

Tokenizer::Tokenizer(const TokenizerFiles& files) : config_(read_tokenizer_config(files)) {
    const auto file = files.find(tokenizer_file_names.front());
    if (file == files.end()) {
        return;
    }
    pipeline_ = within(file->first, [&] {
        return read_json(file->second,
                         [](const Json& json) { return std::make_shared<const Pipeline>(json); });
    });
    prefix_ = pipeline_->frame.before;
    suffix_ = pipeline_->frame.after;
    if (const auto named = config_.special_tokens.find("eos_token");
        named != config_.special_tokens.end()) {
        end_token_ = pipeline_->find(named->second);
    }
    if (!end_token_ && !config_.end_tokens.empty() && config_.end_tokens.front() < size()) {
        end_token_ = config_.end_tokens.front();
    }
    if (!end_token_) {  // GPT-2's files leave it to the class in transformers
        end_token_ = pipeline_->find("<|endoftext|>");
    }
}

std::int64_t Tokenizer::size() const {
    return is_bytes() ? 256 : std::ssize(pipeline_->tokens);
}

TokenIds Tokenizer::encode(std::string_view text) const {
    TokenIds all;
    encode(text,
           [&](std::span<const TokenId> ids) { all.insert(all.end(), ids.begin(), ids.end()); });
    return all;
}

void Tokenizer::encode(std::string_view text, const IdSink& take) const {
    TokenIds ids;
    if (is_bytes()) {
        for (constexpr std::size_t run = 4096; !text.empty(); text.remove_prefix(ids.size())) {
            ids.resize(std::min(run, text.size()));
            std::ranges::transform(text.substr(0, run), ids.begin(),
                                   [](unsigned char byte) { return byte; });
            take(ids);
        }
        return;
    }
    if (!tokenizing::is_utf8(text)) {
        reject("the text is not UTF-8");
    }
    const auto take_token = [&](TokenId id) { take({&id, 1}); };
    const tokenizing::WordSink take_word = [&](std::string_view word) {
        ids.clear();
        pipeline_->subwords(word, ids);
        take(ids);
    };
    const auto take_normalized = [&](std::string_view part) {
        pipeline_->pre_tokenizer(part, take_word);
    };
    const auto take_raw = [&](std::string_view part) {
        pipeline_->normalized_tokens.split(pipeline_->normalizer(part), take_normalized,
                                           take_token);
    };
    pipeline_->raw_tokens.split(text, take_raw, take_token);
}

bool Tokenizer::is_end(TokenId id) const {
    return id == end_token_ || std::ranges::count(config_.end_tokens, id) > 0;
}

bool Tokenizer::is_added(TokenId id) const {
    return !is_bytes() && pipeline_->added.contains(id);
}

std::string Tokenizer::bytes_of(TokenId id, bool is_first) const {
    if (id >= 0 && is_bytes()) {
        return {static_cast<char>(std::min(id, 0xff))};
    }
    const bool is_known = id >= 0 && id < size() && !pipeline_->tokens[id].empty();
    return is_known ? pipeline_->decoder(pipeline_->tokens[id], is_first) : "";
}

std::string Tokenizer::decode(std::span<const TokenId> ids) const {
    std::string bytes;
    for (const TokenId id : ids) {
        bytes += bytes_of(id, bytes.empty());
    }
    return tokenizing::repaired_utf8(bytes);
}

Tokenizer load_tokenizer(const std::filesystem::path& place) {
    const TokenizerFiles files = read_tokenizer_files(place);
    return within(place.string(), [&] { return Tokenizer(files); });
}

std::string TextStream::add(TokenId id) {
    pending_ += tokenizer_.bytes_of(id, is_first_);
    is_first_ = is_first_ && pending_.empty();
    const std::string_view whole = tokenizing::whole_characters(pending_);
    std::string text = tokenizing::repaired_utf8(whole);
    pending_.erase(0, whole.size());
    return text;
}

std::string TextStream::finish() {
    return tokenizing::repaired_utf8(std::exchange(pending_, {}));
}

}  // namespace tidemark
