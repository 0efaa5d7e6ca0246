#include "engine/data/sources/table/table_fields.h"

#include <algorithm>
#include <set>

#include "engine/data/sources/images/image_folder.h"
#include "engine/data/sources/images/image_reader.h"
#include "engine/data/sources/listing.h"
#include "engine/data/sources/table/table.h"
#include "engine/data/text/conversations.h"
#include "engine/data/text/tokenize.h"
#include "engine/io/csv/jsonl.h"
#include "engine/support/error.h"
#include "engine/support/text.h"

namespace tidemark {
namespace {

namespace fs = std::filesystem;

std::string cell_at(const RawTable& raw, std::int64_t row, std::size_t column) {
    const OwnedCells cells = raw.cells(row);
    return column < cells->size() ? std::string(cells->at(column)) : "";
}

/// They refer to the table.
Texts texts_of(const RawTable& raw, std::size_t column, std::int64_t rows) {
    return {rows, [&raw, column](std::int64_t row, const ChunkSink& take) {
                take(cell_at(raw, row, column));
            }};
}

std::vector<std::string> cells_of(const RawTable& raw, std::size_t column,
                                  std::int64_t max = INT64_MAX) {
    std::vector<std::string> found(std::min(raw.rows(), max));
    for (std::int64_t row = 0; row < std::ssize(found); ++row) {
        found[row] = cell_at(raw, row, column);
    }
    return found;
}

/// The table's folder, or that in it, which has the most of a column's first files as images.
std::optional<fs::path> find_image_root(const RawTable& raw, std::size_t column,
                                        const fs::path& table) {
    const std::vector<std::string> names = cells_of(raw, column, 20);
    const fs::path folder = fs::absolute(table).parent_path();
    std::vector<std::string> candidates = Listing(folder).folders;
    candidates.emplace(candidates.begin());
    const auto count_in = [&](const std::string& candidate) {
        return std::ranges::count_if(names, [&](const std::string& name) {
            std::error_code ignored;
            const fs::path file = folder / candidate / name;
            return fs::is_regular_file(file, ignored) && image_kind(file) != ImageKind::none;
        });
    };
    const std::string best = std::ranges::max(candidates, {}, count_in);
    return count_in(best) > 0 ? std::optional(folder / best) : std::nullopt;
}

/// Settles each field's `column` and `target`, and tells the input of numbers which are taken.
class ColumnDealer {
public:
    ColumnDealer(const RawTable& raw, DataSettings& first) : raw_(raw), first_(first) {
        for (DataSettings& other : first.others) {
            (other.is_target_alone() ? outputs_ : inputs_).push_back(&other);
        }
    }

    /// Returns a note on each choice.
    std::vector<std::string> deal(bool needs_targets) && {
        if (outputs_.size() > 1 && needs_targets) {
            deal_targets();
        }
        for (const DataSettings* output : outputs_) {
            std::ranges::for_each(output->targets, std::bind_front(&ColumnDealer::take, this));
        }
        for (const DataSettings* input : inputs_) {
            take(input->column);
        }
        std::ranges::for_each(inputs_, std::bind_front(&ColumnDealer::find_column, this));
        if (std::ranges::count(inputs_, "", &DataSettings::column) > 1) {
            reject(
                "can give its columns to only one input; each other needs a column of text or of "
                "image files");
        }
        if (first_.others.empty() && first_.column.empty()) {
            return {};
        }
        if (first_.targets.empty() && needs_targets && !is_language_model(first_)) {
            find_target();
        }
        for (DataSettings* input : inputs_) {
            for (const std::size_t place : taken_) {
                input->table.taken.push_back(raw_.name(place));
            }
        }
        return std::move(notes_);
    }

private:
    void take(const std::string& name) {
        if (const std::optional<std::size_t> place =
                name.empty() ? std::nullopt : raw_.find(name)) {
            taken_.insert(*place);
        }
    }

    void deal_targets() {
        const std::vector<std::string> listed = first_.targets;
        for (std::size_t place = 0; place < outputs_.size(); ++place) {
            DataSettings& output = *outputs_[place];
            if (listed.size() == outputs_.size()) {
                output.targets = {listed[place]};
            } else if (output.targets.empty() && raw_.find(output.output_block)) {
                output.targets = {output.output_block};
            } else if (output.targets.empty()) {
                reject(
                    "has no column {} for that output block; name the block after its column, or "
                    "list a column for each output in 'target'",
                    in_quotes(output.output_block));
            }
        }
    }

    bool is_free(std::size_t place) const {
        return !taken_.contains(place) &&
               std::ranges::count(first_.table.ignored, raw_.name(place)) == 0;
    }

    /// How well a column suits an input; 0 for not at all.
    std::size_t fitness(const DataSettings& input, std::size_t place) const {
        if (!is_free(place) || (!input.has_tokens && !find_image_root(raw_, place, first_.path))) {
            return 0;
        }
        if (place == raw_.find(input.input_block) ||
            (input.has_tokens && place == raw_.find("text"))) {
            return SIZE_MAX;
        }
        if (input.has_tokens && place == raw_.find("messages") && is_language_model(input)) {
            return SIZE_MAX - 1;
        }
        std::size_t length = 0;
        for (std::int64_t row = 0;
             input.has_tokens && row < std::min<std::int64_t>(raw_.rows(), 1000); ++row) {
            length += cell_at(raw_, row, place).size() + (row > 0 ? 1 : 0);
        }
        return input.has_tokens ? length : raw_.columns() - place;
    }

    void find_column(DataSettings* input) {
        const bool has_read_numbers = input->description && !input->description->columns.empty();
        if (!input->column.empty() || has_read_numbers ||
            (!input->has_tokens && !input->expects_image)) {
            return;
        }
        std::size_t best = 0;
        for (std::size_t place = 0; place < raw_.columns(); ++place) {
            if (const std::size_t own = fitness(*input, place); own > best) {
                best = own;
                input->column = raw_.name(place);
            }
        }
        if (best == 0 && input->has_tokens) {
            reject("has no column left that could hold the text");
        }
        if (best > 0) {
            take(input->column);
            notes_.push_back(
                fmt::format("Column {} {}; 'column' names another.", in_quotes(input->column),
                            input->has_tokens ? "holds the text" : "names the images"));
        }
    }

    void find_target() {
        std::vector<std::string> names{first_.output_block, "label", "class", "target"};
        for (std::size_t place = raw_.columns(); place-- > 0;) {
            names.push_back(raw_.name(place));
        }
        for (const std::string& name : names) {
            if (const auto place = name.empty() ? std::nullopt : raw_.find(name);
                place && is_free(*place)) {
                take(first_.targets.emplace_back(raw_.name(*place)));
                notes_.push_back(fmt::format("The target is {}; 'target' names another.",
                                             in_quotes(raw_.name(*place))));
                return;
            }
        }
        reject("has no column that could be the target");
    }

    const RawTable& raw_;
    DataSettings& first_;
    std::vector<DataSettings*> inputs_{&first_};
    std::vector<DataSettings*> outputs_{&first_};
    std::set<std::size_t> taken_;
    std::vector<std::string> notes_;
};

/// Puts the images that a column names in the place of the rows' inputs.
void attach_images(Source& rows, const RawTable& raw, const DataSettings& settings) {
    const std::size_t column = raw.place_of(settings.column);
    const std::optional<fs::path> root = find_image_root(raw, column, settings.path);
    if (!root) {
        reject("column {} names no images, beside the table or in a folder there",
               in_quotes(settings.column));
    }
    Source images = read_listed_images(settings, *root, cells_of(raw, column));
    Samples& samples = rows.splits[Split::training];
    const Samples files = images.splits[Split::training];
    samples.read = [files, read = samples.read](std::int64_t row, const Shape& wanted) {
        Sample sample = read(row, {});
        Sample image = files.read(row, wanted);
        sample.input = std::move(image.input);
        sample.decoding_bytes = image.decoding_bytes;
        return sample;
    };
    samples.identity = [files, own = samples.identity](std::int64_t row) {
        const SampleId id = hash_of_file(files.file(row));
        return Identity{id, id, id, own(row).subject};
    };
    samples.name = [files, line = samples.name](std::int64_t row) {
        return fmt::format("{} ({})", files.name(row), line(row));
    };
    samples.file = files.file;
    rows.fit = images.fit;
    rows.levels = images.levels;
    rows.settings.merge(images.settings);
    std::ranges::move(images.notes, std::back_inserter(rows.notes));
}

/// Only the tokenizer needs the whole of a text, unless that also tells rows or groups apart.
void abridge_text(RawTable& raw, const DataSettings& settings) {
    if (const auto column = settings.has_tokens ? raw.find(settings.column) : std::nullopt;
        column && column != raw.find(settings.group) && column != raw.find(settings.table.id)) {
        raw.abridge(*column);
    }
}

Source read_field(const RawTable& raw, const DataSettings& settings, bool has_targets) {
    const bool is_own_target = settings.head.is_flow || is_language_model(settings) ||
                               (!settings.column.empty() && settings.targets_input());
    Source source = read_columns(raw, settings, has_targets && !is_own_target);
    if (settings.has_tokens) {
        const std::size_t column = raw.place_of(settings.column);
        if (const Texts cells = texts_of(raw, column, raw.rows());
            are_conversations(cells, settings)) {
            attach_conversations(source, cells, settings, has_targets);
        } else if (is_jsonl(settings.path) && !settings.tokenizer.empty()) {
            // A tokenizer tells " a" from "a", and only now is the column known.
            const RawTable verbatim(settings);
            tokenize(source, {{texts_of(verbatim, column, raw.rows())}}, settings, has_targets);
        } else {
            tokenize(source, {{cells}}, settings, has_targets);
        }
    } else if (!settings.column.empty()) {
        attach_images(source, raw, settings);
    }
    if (!settings.column.empty()) {
        source.settings["column"] = settings.column;
    }
    return source;
}

}  // namespace

Source read_table_fields(const DataSettings& settings, bool has_targets) {
    RawTable raw(settings);
    const std::vector<std::string> footer =
        drop_footer(raw, raw.delimiter() == '\0' ? 0 : settings.table.footer);
    DataSettings dealt = settings;
    const std::vector<std::string> choices =
        ColumnDealer(raw, dealt).deal(has_targets && !settings.head.is_flow);
    abridge_text(raw, dealt);
    for (const DataSettings& other : dealt.others) {
        abridge_text(raw, other);
    }
    Source source = read_field(raw, dealt, has_targets);
    for (const DataSettings& other : dealt.others) {
        source.others.push_back(read_field(raw, other, other.is_target_alone()));
    }
    for (const auto& notes : {choices, raw.notes(), footer}) {
        source.notes.insert(source.notes.end(), notes.begin(), notes.end());
    }
    return source;
}

}  // namespace tidemark
