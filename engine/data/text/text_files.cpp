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
#include "engine/support/text_list.h"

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
          texts_(share_) {
        for (auto& entries : entries_.items) {
            entries = std::make_shared<Entries>(share_);
        }
    }

    Spool read(const fs::path& file) const {
        return read_text_file(file, settings_.table.encoding, share_).text;
    }

    void add_document(Split split, const Spool& text, std::string_view name,
                      const std::string& label = "") {
        add_entry(split, text.size(), name, label);
        for (Bytes done = 0; done < text.size(); done += document_chunk) {
            texts_.append(text.text(done, document_chunk));
        }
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
        Source source{.format = std::move(format),
                      .labelling = has_classes_ ? Labelling::numbers : Labelling::none};
        std::vector<float> classes(labels_.size());
        for (const auto& [name, number] : labels_) {
            classes[number] = static_cast<float>(source.classes.size());
            source.classes.push_back(name);
        }
        source.classes.resize(has_classes_ ? labels_.size() : 0);
        for (const Split split : all_splits) {
            source.splits[split] = samples_of(entries_[split], classes);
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
        /// Among the texts.
        Bytes start = 0;
        Bytes size = 0;
        std::size_t label = 0;
    };

    struct Entries {
        explicit Entries(Bytes share) : list(share), names(share), faults(share) {}

        SpooledVector<Entry> list;
        TextList names;
        TextList faults;
    };

    /// Before its text is appended.
    void add_entry(Split split, Bytes size, std::string_view name, const std::string& label,
                   std::string_view fault = "") {
        Entries& entries = *entries_[split];
        entries.list.push_back(
            {texts_.size(), size,
             labels_.try_emplace(normalized_label(label), labels_.size()).first->second});
        entries.names.push_back(name);
        entries.faults.push_back(fault);
    }

    void add(Split split, std::string_view text, std::string_view name, const std::string& label,
             std::string_view fault = "") {
        add_entry(split, std::ssize(text), name, label, fault);
        texts_.append(text);
    }

    Texts texts_of(Split split) const {
        return {entries_[split]->list.size(),
                [this, split](std::int64_t index, const ChunkSink& take) {
                    const auto [start, size, label] = entries_[split]->list[index];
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
                add_document(split, read(file), name.native(), label);
            }
        } catch (const MemoryShortage&) {
            throw;
        } catch (const InputError& error) {
            add(split, "??", name.native(), is_a_class ? name.stem().string() : label,
                error.what());
        }
    }

    /// `classes` has the class of each label.
    Samples samples_of(const std::shared_ptr<const Entries>& entries,
                       const std::vector<float>& classes) const {
        Samples samples{.count = entries->list.size()};
        samples.name = [entries](std::int64_t index) { return entries->names[index]; };
        if (has_classes_) {
            samples.label = [entries, classes](std::int64_t index) {
                return classes.at(entries->list[index].label);
            };
        }
        samples.read = [entries, label = samples.label](std::int64_t index, const Shape&) {
            if (entries->faults.has_text() && !entries->faults[index].empty()) {
                throw InputError(entries->faults[index]);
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
    BySplit<std::shared_ptr<Entries>> entries_;
    /// Numbered as they first occur.
    std::map<std::string, std::size_t> labels_;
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
        corpus.add_document(Split::training, corpus.read(settings.path),
                            settings.path.filename().native());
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
