#include "engine/data/text/text_files.h"

#include <algorithm>
#include <map>
#include <memory>

#include "engine/data/labels/labels.h"
#include "engine/data/sources/listing.h"
#include "engine/data/text/tokenize.h"
#include "engine/io/csv/jsonl.h"
#include "engine/io/csv/text_file.h"
#include "engine/support/error.h"
#include "engine/support/text.h"

namespace tidemark {
namespace {

namespace fs = std::filesystem;

constexpr Bytes document_chunk = 256 * kibibyte;

std::optional<Split> split_of_folder(const std::string& folder) {
    const std::string name = lower_case(folder);
    if (name == "train" || name == "training") {
        return Split::training;
    }
    if (name == "val" || name == "valid" || name == "validation" || name == "dev") {
        return Split::validation;
    }
    return name == "test" || name == "testing" ? std::optional(Split::test) : std::nullopt;
}

/// Gathers texts with their names and classes.
class Corpus {
public:
    Corpus(const DataSettings& settings, bool has_targets)
        : settings_(settings),
          has_targets_(has_targets),
          has_classes_(has_targets && !is_language_model(settings)),
          share_(settings.memory_share()),
          texts_(share_) {}

    Spool read(const fs::path& file) const {
        return read_text_file(file, settings_.table.encoding, share_).text;
    }

    void add_document(Split split, const Spool& text, std::string name,
                      const std::string& label = "") {
        places_[split].emplace_back(texts_.size(), text.size());
        for (Bytes done = 0; done < text.size(); done += document_chunk) {
            texts_.append(text.text(done, document_chunk));
        }
        entries_[split].push_back({std::move(name), normalized_label(label)});
    }

    void add_lines(Split split, const Spool& text, const std::string& file,
                   const std::string& label, bool keeps_blank) {
        for_each_line(text, [&](std::string_view line, std::int64_t number) {
            if (keeps_blank || !trimmed(line).empty()) {
                add(split, line, fmt::format("{}line {}", file, number), label);
            }
        });
    }

    /// `folder` is from the data's own. `depth` counts the folders below a split's.
    void add_folder(Split split, const fs::path& folder, const std::string& label = "",
                    int depth = 0) {
        constexpr int max_depth = 16;
        const Listing listing(settings_.path / folder);
        for (const std::string& name :
             depth < max_depth ? listing.folders : std::vector<std::string>()) {
            const std::optional<Split> own = folder.empty() ? split_of_folder(name) : std::nullopt;
            add_folder(own.value_or(split), folder / name, depth == 0 && !own ? name : label,
                       own ? 0 : depth + 1);
        }
        for (const std::string& name : listing.files) {
            if (has_classes_ && depth == 0 && !listing.folders.empty()) {
                strays_.push_back(folder / name);
            } else {
                add_file(split, folder / name, label, has_classes_ && depth == 0);
            }
        }
    }

    Source finish(std::string format) && {
        std::map<std::string, float> numbers;
        for (const std::vector<Entry>& entries : entries_.items) {
            for (const Entry& entry : entries) {
                numbers.emplace(entry.label, 0);
            }
        }
        Source source{.format = std::move(format),
                      .labelling = has_classes_ ? Labelling::numbers : Labelling::none};
        for (auto& [name, number] : numbers) {
            number = static_cast<float>(source.classes.size());
            source.classes.push_back(name);
        }
        source.classes.resize(has_classes_ ? numbers.size() : 0);
        for (const Split split : all_splits) {
            source.splits[split] = samples_of(std::move(entries_[split]), numbers);
        }
        if (!strays_.empty()) {
            source.notes.push_back(fmt::format("Left out, as no text or of no class: {}.",
                                               joined_at_most(strays_, 5, ", ")));
        }
        tokenize(source,
                 {{texts_of(Split::training), texts_of(Split::validation), texts_of(Split::test)}},
                 settings_, has_targets_);
        return source;
    }

private:
    struct Entry {
        std::string name;
        std::string label;
        std::string fault;
    };

    void add(Split split, std::string_view text, std::string name, const std::string& label,
             std::string fault = "") {
        places_[split].emplace_back(texts_.size(), std::ssize(text));
        texts_.append(text);
        entries_[split].push_back({std::move(name), normalized_label(label), std::move(fault)});
    }

    Texts texts_of(Split split) const {
        return {std::ssize(places_[split]),
                [this, split](std::int64_t index, const ChunkSink& take) {
                    const auto [start, size] = places_[split][index];
                    for (Bytes done = 0; done < size; done += document_chunk) {
                        take(texts_.text(start + done, std::min(document_chunk, size - done)));
                    }
                }};
    }

    void add_file(Split split, const fs::path& name, const std::string& label, bool is_a_class) {
        try {
            if (const fs::path file = settings_.path / name; !may_be_text(file)) {
                strays_.push_back(name);
            } else if (is_a_class) {
                add_lines(split, read(file), name.string() + ", ", name.stem(), false);
            } else {
                add_document(split, read(file), name, label);
            }
        } catch (const MemoryShortage&) {
            throw;
        } catch (const InputError& error) {
            add(split, "??", name, is_a_class ? name.stem().string() : label, error.what());
        }
    }

    Samples samples_of(std::vector<Entry> list, const std::map<std::string, float>& numbers) const {
        const auto entries = std::make_shared<const std::vector<Entry>>(std::move(list));
        Samples samples{.count = std::ssize(*entries)};
        samples.name = [entries](std::int64_t index) { return entries->at(index).name; };
        if (has_classes_) {
            samples.label = [entries, numbers](std::int64_t index) {
                return numbers.at(entries->at(index).label);
            };
        }
        samples.read = [entries, label = samples.label](std::int64_t index, const Shape&) {
            if (const std::string& fault = entries->at(index).fault; !fault.empty()) {
                throw InputError(fault);
            }
            return Sample{.target = label ? Tensor({}, {label(index)}) : Tensor()};
        };
        return samples;
    }

    const DataSettings& settings_;
    bool has_targets_;
    bool has_classes_;
    Bytes share_;
    Spool texts_;
    /// Where in those each begins, and its size.
    BySplit<std::vector<std::pair<Bytes, Bytes>>> places_;
    BySplit<std::vector<Entry>> entries_;
    std::vector<std::string> strays_;
};

}  // namespace

bool is_plain_text(const DataSettings& settings) {
    const std::string ending = text_ending(settings.path);
    return settings.has_tokens && settings.others.empty() && !is_jsonl(settings.path) &&
           ending != ".csv" && ending != ".tsv" && !settings.table.header;
}

Source read_plain_text(const DataSettings& settings, bool has_targets) {
    if (has_targets && !is_language_model(settings)) {
        reject(
            R"(is plain text, and so has no classes; give a folder for each class, a .csv, a .tsv or a .jsonl, or set "target" to "next" for a language model)");
    }
    Corpus corpus(settings, has_targets);
    if (has_targets) {
        corpus.add_document(Split::training, corpus.read(settings.path), settings.path.filename());
    } else {
        corpus.add_lines(Split::training, corpus.read(settings.path), "", "", true);
    }
    return std::move(corpus).finish(has_targets ? "text" : "lines of text");
}

Source read_text_folder(const DataSettings& settings, bool has_targets) {
    Corpus corpus(settings, has_targets);
    corpus.add_folder(Split::training, "");
    return std::move(corpus).finish("text files");
}

}  // namespace tidemark
