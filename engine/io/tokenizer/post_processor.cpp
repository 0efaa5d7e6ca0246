#include "engine/io/tokenizer/post_processor.h"

#include "engine/io/tokenizer/vocabulary.h"
#include "engine/support/text.h"

namespace tidemark::tokenizing {
namespace {

SpecialFrame read_template(const Json& json) {
    constexpr std::size_t most = 1000;
    SpecialFrame frame;
    int texts = 0;
    for (const Json& piece : json.at("single")) {
        if (piece.contains("Sequence")) {
            ++texts;
            continue;
        }
        const auto name = piece.at("SpecialToken").at("id").get<std::string>();
        for (const Json& id : json.at("special_tokens").at(name).at("ids")) {
            (texts == 0 ? frame.before : frame.after).push_back(read_token_id(id));
        }
        if (frame.before.size() + frame.after.size() > most) {
            reject("the post-processor adds over {} tokens", most);
        }
    }
    if (texts != 1) {
        reject("a 'TemplateProcessing' that holds the text {} times is not supported", texts);
    }
    return frame;
}

}  // namespace

SpecialFrame read_post_processor(const Json& json) {
    if (json.is_null()) {
        return {};
    }
    const auto type = json.at("type").get<std::string>();
    if (type == "ByteLevel") {  // it changes only offsets
        return {};
    }
    if (type == "BertProcessing" || type == "RobertaProcessing") {
        const TokenId first = read_token_id(json.at("cls").at(1));
        const TokenId last = read_token_id(json.at("sep").at(1));
        return {{first}, {last}};
    }
    if (type == "TemplateProcessing") {
        return read_template(json);
    }
    if (type != "Sequence") {
        reject("the post-processor {} is not supported", in_quotes(type));
    }
    SpecialFrame all;
    for (const Json& step : json.at("processors")) {
        if (SpecialFrame own = read_post_processor(step);
            own.before.size() + own.after.size() > 0) {
            if (all.before.size() + all.after.size() > 0) {
                reject("a 'Sequence' of post-processors of which two add tokens is not supported");
            }
            all = std::move(own);
        }
    }
    return all;
}

}  // namespace tidemark::tokenizing
