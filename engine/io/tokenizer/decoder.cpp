#include "engine/io/tokenizer/decoder.h"

#include <array>

#include "engine/io/tokenizer/byte_level.h"
#include "engine/support/text.h"

namespace tidemark::tokenizing {
namespace {

/// Takes back the spaces that splitting put into English.
std::string tidied(std::string piece) {
    using Change = std::pair<std::string_view, std::string_view>;
    constexpr std::array<Change, 11> changes{{{" .", "."},
                                              {" ?", "?"},
                                              {" !", "!"},
                                              {" ,", ","},
                                              {" ' ", "'"},
                                              {" n't", "n't"},
                                              {" 'm", "'m"},
                                              {" do not", " don't"},
                                              {" 's", "'s"},
                                              {" 've", "'ve"},
                                              {" 're", "'re"}}};
    for (const auto& [from, to] : changes) {
        for (std::size_t at = piece.find(from); at != std::string::npos;
             at = piece.find(from, at + to.size())) {
            piece.replace(at, from.size(), to);
        }
    }
    return piece;
}

Decoder word_piece_decoder(const Json& json) {
    return [prefix = json.value("prefix", "##"), tidies = json.value("cleanup", true)](
               const std::string& token, bool is_first) {
        std::string piece = token;
        if (!is_first) {
            piece = token.starts_with(prefix) ? token.substr(prefix.size()) : " " + token;
        }
        return tidies ? tidied(piece) : piece;
    };
}

}  // namespace

Decoder read_decoder(const Json& json) {
    if (json.is_null()) {
        return
            [](const std::string& token, bool is_first) { return is_first ? token : " " + token; };
    }
    const auto type = json.at("type").get<std::string>();
    if (type == "ByteLevel") {
        return
            [](const std::string& token, bool) { return from_byte_level(token).value_or(token); };
    }
    if (type == "WordPiece") {
        return word_piece_decoder(json);
    }
    if (type != "Sequence") {
        reject("the decoder {} is not supported", in_quotes(type));
    }
    std::vector<Decoder> steps;
    for (const Json& step : json.at("decoders")) {
        steps.push_back(read_decoder(step));
    }
    if (steps.size() != 1) {
        reject("a 'Sequence' of {} is not supported", counted(std::ssize(steps), "decoder"));
    }
    return steps.front();
}

}  // namespace tidemark::tokenizing
