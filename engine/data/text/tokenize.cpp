#include "engine/data/text/tokenize.h"

#include <algorithm>
#include <memory>

#include "engine/data/text/bytes.h"
#include "engine/support/error.h"
#include "engine/support/text.h"

namespace tidemark {
namespace {

using Texts = std::shared_ptr<const std::vector<std::string>>;

Tensor padded_ids(std::string_view text, std::int64_t length) {
    Tensor ids(TensorType{{length}});
    std::ranges::fill(ids.floats(), -1.0f);
    std::ranges::copy(encode_bytes(text.substr(0, length)), ids.floats().begin());
    return ids;
}

/// Room for the longest text, up to a length that still trains quickly.
std::int64_t choose_length(const BySplit<std::vector<std::string>>& texts, std::int64_t most) {
    std::int64_t longest = 1;
    for (const std::vector<std::string>& split : texts.items) {
        for (const std::string& text : split) {
            longest = std::max(longest, std::ssize(text));
        }
    }
    return std::min((longest + 15) / 16 * 16, most);
}

/// Each window's last token is the first of the next, so every token but a text's first is a target
/// once.
Samples windows_of(const Samples& documents, const Texts& texts, std::int64_t length) {
    auto starts = std::make_shared<std::vector<std::int64_t>>(1);
    for (const std::string& text : *texts) {
        starts->push_back(starts->back() + (std::ssize(text) + length - 2) / length);
    }
    const auto locate = [starts, length](std::int64_t window) {
        const std::int64_t document =
            std::ranges::upper_bound(*starts, window) - starts->begin() - 1;
        return std::pair(document, (window - (*starts)[document]) * length);
    };
    const auto text_of = [=](std::int64_t window) {
        const auto [document, offset] = locate(window);
        return std::string_view((*texts)[document]).substr(offset, length + 1);
    };
    Samples windows{.count = starts->back()};
    windows.read = [=, read = documents.read](std::int64_t window, const Shape&) {
        read(locate(window).first, {});  // it may be unreadable
        const std::string_view text = text_of(window);
        return Sample{padded_ids(text.substr(0, text.size() - 1), length),
                      padded_ids(text.substr(1), length)};
    };
    windows.name = [=, name = documents.name](std::int64_t window) {
        return fmt::format("{}, from byte {}", name(locate(window).first), locate(window).second);
    };
    windows.identity = [=, own = documents.identity](std::int64_t window) {
        const SampleId id = hash_of(text_of(window));
        return Identity{id, id, id, own ? own(locate(window).first).subject : 0};
    };
    return windows;
}

void attach_texts(Samples& samples, const Texts& texts, std::int64_t length) {
    samples.read = [=, read = samples.read](std::int64_t index, const Shape&) {
        Sample sample = read(index, {});
        sample.input = padded_ids(texts->at(index), length);
        return sample;
    };
    samples.identity = [=, own = samples.identity](std::int64_t index) {
        const SampleId id = hash_of(texts->at(index));
        return Identity{id, hash_of(std::string_view(texts->at(index)).substr(0, length)), id,
                        own ? own(index).subject : 0};
    };
}

}  // namespace

bool is_language_model(const DataSettings& settings) {
    return settings.targets_next() ||
           (settings.has_tokens && settings.targets.empty() &&
            settings.head.targets == Targets::classes && settings.head.has_positions == true);
}

void tokenize(Source& source, BySplit<std::vector<std::string>> texts, const DataSettings& settings,
              bool has_targets) {
    const bool takes_windows = has_targets && is_language_model(settings);
    const Shape known = settings.input.empty() && settings.description ? settings.description->input
                                                                       : settings.input;
    const std::int64_t length =
        known.empty() ? choose_length(texts, takes_windows ? 128 : 512) : known.front();
    std::int64_t cut = 0;
    std::int64_t empty = 0;
    for (const Split split : all_splits) {
        const Texts own = std::make_shared<const std::vector<std::string>>(std::move(texts[split]));
        if (own->empty()) {
            continue;
        }
        empty += std::ranges::count(*own, "");
        if (takes_windows) {
            source.splits[split] = windows_of(source.splits[split], own, length);
        } else {
            attach_texts(source.splits[split], own, length);
            cut += std::ranges::count_if(
                *own, [&](const std::string& text) { return std::ssize(text) > length; });
        }
    }
    if (std::ranges::count(source.splits.items, 0, &Samples::count) == std::ssize(all_splits)) {
        reject("holds no text");
    }
    source.vocabulary = byte_vocabulary;
    source.is_in_memory = true;
    source.notes.push_back(
        fmt::format("Each byte of the text is a token, and a sample has {} of them; the input "
                    "block's shape sets that.",
                    length));
    if (takes_windows) {
        source.settings["target"] = "next";
        source.notes.emplace_back("Each position learns the token after it.");
    }
    if (empty > 0) {
        source.notes.push_back(fmt::format("Empty, and so {}: {}.",
                                           takes_windows ? "left out" : "all padding",
                                           counted(empty, "text")));
    }
    if (cut > 0) {
        source.notes.push_back(fmt::format("Cut off at that length: {}.", counted(cut, "text")));
    }
}

}  // namespace tidemark
