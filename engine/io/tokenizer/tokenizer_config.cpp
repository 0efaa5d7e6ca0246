#include "engine/io/tokenizer/tokenizer_config.h"

#include "engine/io/tokenizer/vocabulary.h"

namespace tidemark {
namespace {

template <class Read>
void read_if_there(const TokenizerFiles& files, std::string_view name, const Read& read) {
    if (const auto file = files.find(name); file != files.end()) {
        within(name, [&] { read_json(file->second, read); });
    }
}

void read_roles(const Json& json, TokenizerConfig& config) {
    for (const char* role : {"bos_token", "eos_token", "unk_token", "sep_token", "pad_token",
                             "cls_token", "mask_token"}) {
        if (const Json token = json.value(role, Json()); !token.is_null()) {
            config.special_tokens[role] =
                (token.is_object() ? token.at("content") : token).get<std::string>();
        }
    }
}

std::string default_template(const Json& stated) {
    if (!stated.is_array()) {
        return stated.is_null() ? "" : stated.get<std::string>();
    }
    for (const Json& named : stated) {
        if (named.at("name") == "default") {
            return named.at("template").get<std::string>();
        }
    }
    return "";
}

}  // namespace

TokenizerConfig read_tokenizer_config(const TokenizerFiles& files) {
    TokenizerConfig config;
    bool is_complete = false;
    read_if_there(files, "tokenizer_config.json", [&](const Json& json) {
        read_roles(json, config);
        config.chat_template = default_template(json.value("chat_template", Json()));
        config.truncates_left = json.value("truncation_side", Json()) == "left";
        is_complete = json.contains("added_tokens_decoder");
    });
    // As in transformers, the map overrides only a config of the older kind.
    read_if_there(files, "special_tokens_map.json", [&](const Json& json) {
        auto stated = config.special_tokens;
        read_roles(json, config);
        if (is_complete) {
            stated.merge(config.special_tokens);
            config.special_tokens = std::move(stated);
        }
    });
    read_if_there(files, "generation_config.json", [&](const Json& json) {
        // A lone number iterates as a list of one, and null as an empty one.
        for (const Json& id : json.value("eos_token_id", Json())) {
            if (!id.is_number() || id >= 0) {
                config.end_tokens.push_back(tokenizing::read_token_id(id));
            }
        }
    });
    if (const auto file = files.find("chat_template.jinja"); file != files.end()) {
        config.chat_template = file->second;
    }
    return config;
}

}  // namespace tidemark
