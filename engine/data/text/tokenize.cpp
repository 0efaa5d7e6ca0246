#include "engine/data/text/tokenize.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "engine/data/text/packed_ids.h"
#include "engine/support/error.h"
#include "engine/support/text.h"

namespace tidemark {
namespace {

struct Encoded {
    /// With the special tokens around them.
    IdLists ids;
    /// Of the texts, which stay the same under another tokenizer.
    SpooledVector<SampleId> hashes;
    std::int64_t empty = 0;
};

using Documents = std::shared_ptr<const Encoded>;

/// The last place at which no token reaches across, or 0: before a space that lies between two
/// words or, for scripts without spaces, after a lone line feed.
std::size_t last_seam(std::string_view text) {
    const auto is_letter = [](char byte) { return (byte | 0x20) >= 'a' && (byte | 0x20) <= 'z'; };
    const auto is_ink = [](unsigned char byte) { return byte > ' '; };
    for (std::size_t place = std::max<std::size_t>(text.size(), 2) - 2; place > 0; --place) {
        if (text[place] == ' ' && is_letter(text[place - 1]) && is_letter(text[place + 1])) {
            return place;
        }
        if (text[place] == '\n' && is_ink(text[place - 1]) && is_ink(text[place + 1])) {
            return place + 1;
        }
    }
    return 0;
}

/// An empty text gives a language model nothing to learn, and so has no tokens there.
Documents encode_all(const Texts& texts, const Tokenizer& tokenizer, bool takes_windows,
                     Bytes max_in_memory) {
    const std::optional<TokenId> end = takes_windows ? tokenizer.end_token() : std::nullopt;
    const TokenIds suffix = end ? TokenIds{*end} : tokenizer.suffix();
    Encoded all{IdLists(tokenizer.size(), max_in_memory), SpooledVector<SampleId>(max_in_memory)};
    const auto append = [&](std::span<const TokenId> some) { all.ids.append(some); };
    for (std::int64_t index = 0; index < texts.count; ++index) {
        std::string pending;
        bool is_empty = true;
        all.hashes.push_back(hash_of_chunks([&](const ChunkSink& add_to_hash) {
            texts.read(index, [&](std::string_view chunk) {
                if (!chunk.empty() && std::exchange(is_empty, false)) {
                    append(tokenizer.prefix());
                }
                add_to_hash(chunk);
                const std::size_t seam = tokenizer.is_bytes() ? chunk.size() : last_seam(chunk);
                if (std::ssize(pending) >= mebibyte && seam > 0) {
                    tokenizer.encode(pending.append(chunk.substr(0, seam)), append);
                    pending.clear();
                    chunk.remove_prefix(seam);
                }
                pending.append(chunk);
            });
        }));
        if (is_empty && !takes_windows) {
            append(tokenizer.prefix());
        }
        if (!is_empty || !takes_windows) {
            tokenizer.encode(pending, append);
            append(suffix);
        }
        all.empty += is_empty ? 1 : 0;
        all.ids.end_list();
    }
    return std::make_shared<const Encoded>(std::move(all));
}

/// The special tokens stay.
PackedIds truncated(const IdLists& ids, std::int64_t index, const Tokenizer& tokenizer,
                    std::int64_t length) {
    if (ids.length(index) <= length) {
        return ids.part(index);
    }
    const std::int64_t head = tokenizer.config().truncates_left
                                  ? std::ssize(tokenizer.prefix())
                                  : length - std::ssize(tokenizer.suffix());
    PackedIds kept = ids.part(index, 0, head);
    kept.append(ids.part(index, ids.length(index) - (length - head)));
    return kept;
}

/// Each window's last token is the first of the next, so every token but a text's first is a target
/// once.
Samples windows_of(const Samples& samples, const Documents& documents, std::int64_t length,
                   std::string_view unit) {
    struct Window {
        std::int64_t document = 0;
        std::int64_t offset = 0;
    };
    const auto places = std::make_shared<SpooledVector<Window>>(documents->hashes.share());
    for (std::int64_t index = 0; index < documents->ids.size(); ++index) {
        for (std::int64_t offset = 0; offset + 1 < documents->ids.length(index); offset += length) {
            places->push_back({index, offset});
        }
    }
    const auto locate = [places](std::int64_t window) { return (*places)[window]; };
    const auto ids_of = [=](std::int64_t window) {
        const auto [document, offset] = locate(window);
        return documents->ids.part(document, offset, length + 1);
    };
    Samples windows{.count = places->size()};
    windows.read = [=, read = samples.read](std::int64_t window, const Shape&) {
        read(locate(window).document, {});  // it may be unreadable
        const PackedIds ids = ids_of(window);
        return Sample{ids.part(0, ids.size() - 1).padded(length),
                      ids.part(1, length).padded(length)};
    };
    windows.name = [=, name = samples.name](std::int64_t window) {
        return fmt::format("{}, from {} {}", name(locate(window).document), unit,
                           locate(window).offset);
    };
    windows.identity = [=, own = samples.identity](std::int64_t window) {
        const SampleId id = ids_of(window).hash();
        return Identity{id, id, id, own ? own(locate(window).document).subject : 0};
    };
    return windows;
}

void attach_texts(Samples& samples, const Documents& documents, const Tokenizer& tokenizer,
                  std::int64_t length) {
    if (const std::int64_t special =
            std::ssize(tokenizer.prefix()) + std::ssize(tokenizer.suffix());
        length <= special) {
        reject("the input's length, {}, leaves no room beside the tokenizer's {}", length,
               counted(special, "special token"));
    }
    const auto ids_of = [=](std::int64_t index) {
        return truncated(documents->ids, index, tokenizer, length);
    };
    samples.read = [=, read = samples.read](std::int64_t index, const Shape&) {
        Sample sample = read(index, {});
        sample.input = ids_of(index).padded(length);
        return sample;
    };
    samples.identity = [=, own = samples.identity](std::int64_t index) {
        const SampleId id = documents->hashes[index];
        return Identity{id, ids_of(index).hash(), id, own ? own(index).subject : 0};
    };
}

void note_empty_texts(Source& source, std::int64_t count, bool takes_windows) {
    const Tokenizer& tokenizer = source.tokenizer;
    const bool is_bare = tokenizer.prefix().empty() && tokenizer.suffix().empty();
    const std::string_view kept_as = is_bare ? "all padding" : "only special tokens";
    if (count > 0) {
        source.notes.push_back(fmt::format(
            "Empty, and so {}: {}.", takes_windows ? "left out" : kept_as, counted(count, "text")));
    }
}

}  // namespace

std::string Texts::whole(std::int64_t index) const {
    std::string text;
    read(index, [&](std::string_view chunk) { text.append(chunk); });
    return text;
}

bool is_language_model(const DataSettings& settings) {
    return settings.targets_next() ||
           (settings.has_tokens && settings.targets.empty() &&
            settings.head.targets == Targets::classes && settings.head.has_positions == true);
}

void take_tokenizer(Source& source, const DataSettings& settings) {
    source.tokenizer = load_tokenizer(settings.tokenizer);
    source.vocabulary = source.tokenizer.size();
    source.is_in_memory = true;
    // A model of bytes may do with those of ASCII.
    if (!source.tokenizer.is_bytes() &&
        settings.vocabulary.value_or(source.vocabulary) < source.vocabulary) {
        reject("the tokenizer in {} has {}, but the model's embedding has only {}",
               settings.tokenizer.string(), counted(source.vocabulary, "id"),
               counted(settings.vocabulary.value_or(0), "row"));
    }
}

std::optional<std::int64_t> stated_length(const DataSettings& settings) {
    const Shape known = settings.input.empty() && settings.description ? settings.description->input
                                                                       : settings.input;
    return known.empty() ? std::nullopt : std::optional(known.front());
}

std::int64_t length_for(std::int64_t longest, std::int64_t most) {
    return std::clamp<std::int64_t>((longest + 15) / 16 * 16, 16, most);
}

std::string describe_tokens(const Source& source, const DataSettings& settings,
                            std::int64_t length) {
    return fmt::format("{}, and a sample has {} of them; the input block's shape sets that.",
                       source.tokenizer.is_bytes()
                           ? "Each byte of the text is a token"
                           : fmt::format("The tokens are those of {}", settings.tokenizer.string()),
                       length);
}

void tokenize(Source& source, const BySplit<Texts>& texts, const DataSettings& settings,
              bool has_targets) {
    take_tokenizer(source, settings);
    const Tokenizer& tokenizer = source.tokenizer;
    const bool takes_windows = has_targets && is_language_model(settings);
    BySplit<Documents> documents;
    Indices sizes(settings.memory_share(), 1);
    std::int64_t empty = 0;
    for (const Split split : all_splits) {
        documents[split] =
            encode_all(texts[split], tokenizer, takes_windows, settings.memory_share());
        empty += documents[split]->empty;
        for (std::int64_t index = 0; index < texts[split].count; ++index) {
            sizes.push_back(documents[split]->ids.length(index));
        }
    }
    const std::int64_t length = stated_length(settings).value_or(
        length_for(std::ranges::max(sizes), takes_windows ? 128 : 512));
    for (const Split split : all_splits) {
        if (texts[split].count == 0) {
            continue;
        }
        if (takes_windows) {
            source.splits[split] = windows_of(source.splits[split], documents[split], length,
                                              tokenizer.is_bytes() ? "byte" : "token");
        } else {
            attach_texts(source.splits[split], documents[split], tokenizer, length);
        }
    }
    if (std::ranges::count(source.splits.items, 0, &Samples::count) == std::ssize(all_splits)) {
        reject("holds no text");
    }
    source.notes.push_back(describe_tokens(source, settings, length));
    if (takes_windows) {
        source.settings["target"] = "next";
        source.notes.emplace_back("Each position learns the token after it.");
    }
    note_empty_texts(source, empty, takes_windows);
    if (const std::int64_t cut =
            std::ranges::count_if(sizes, [&](std::int64_t size) { return size > length; });
        cut > 0 && !takes_windows) {
        source.notes.push_back(fmt::format("Cut off at that length: {}.", counted(cut, "text")));
    }
}

}  // namespace tidemark
