#include "engine/infer/prediction_files.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "engine/data/sources/images/image_reader.h"
#include "engine/data/sources/images/mask_writer.h"
#include "engine/data/transforms/scaling.h"
#include "engine/io/arrays/npy.h"
#include "engine/io/csv/csv.h"
#include "engine/support/files.h"
#include "engine/support/text.h"

namespace tidemark {

namespace fs = std::filesystem;

namespace {

using Produce = std::function<void(const InferenceSink&)>;

enum class Destination { npy, npz, csv, mask, folder, unknown };

Destination destination_of(const fs::path& out) {
    const std::string ending = lower_case(out.extension().string());
    if (ending == ".npz") {
        return Destination::npz;
    }
    if (ending == ".npy" || ending == ".csv") {
        return ending == ".npy" ? Destination::npy : Destination::csv;
    }
    if (ending == ".png" || ending == ".nii" || lower_case(out.string()).ends_with(".nii.gz")) {
        return Destination::mask;
    }
    std::error_code ignored;
    return ending.empty() || fs::is_directory(out, ignored) ? Destination::folder
                                                            : Destination::unknown;
}

void write_rows(const fs::path& out, std::string header, const Produce& produce,
                const std::function<std::string(const Inference&)>& format) {
    write_file_atomically(out, [&, pending = std::move(header)](NewFile& file) mutable {
        produce([&](const Inference& sample) {
            if (pending.append(format(sample)).size() > 64 * kibibyte) {
                file.append(std::exchange(pending, {}));
            }
        });
        file.append(pending);
    });
}

/// Classes by number, and values in their own units.
Tensor truth_of(const PredictionFiles& to, std::int64_t index) {
    Sample sample = to.samples.sample(to.split, index);
    return std::move(sample.target.floats().empty() ? sample.input : sample.target);
}

void write_true_array(const PredictionFiles& to) {
    const auto stored = [&](std::int64_t index) {
        return on_source_grid(truth_of(to, index), to.samples.file(to.split, index),
                              to.samples.spec().description,
                              to.postprocessor.targets == Targets::values);
    };
    const std::int64_t count = to.samples.size(to.split);
    const auto each_sample = [&](const InferenceSink& sink) {
        for (std::int64_t index = 0; index < count; ++index) {
            sink({index});
        }
    };
    write_rows(truth_beside(to.out), format_npy_header(with_batch(count, stored(0).shape())),
               each_sample,
               [&](const Inference& sample) { return std::string(stored(sample.index).chars()); });
}

/// Whether no output must be whole, to be turned or resampled.
bool lies_on_source_grids(const Dataset& samples, Split split) {
    for (std::int64_t index = 0;
         !samples.spec().footprint.largest.empty() && index < samples.size(split); ++index) {
        if (!is_on_source_grid(samples.file(split, index), samples.spec().description)) {
            return false;
        }
    }
    return true;
}

/// Appends each sample's values, by way of the disk if they come in slabs.
class ArrayWriter {
public:
    ArrayWriter(const PredictionFiles& to, NewFile& file) : to_(to), file_(file) {}

    void add(const Inference& part) {
        const std::vector<double> values = to_.postprocessor.values(part.output);
        const Tensor rounded(part.output.shape(), {values.begin(), values.end()});
        if (!part.slab || to_.postprocessor.output_format.channels_last) {
            append(rounded.chars());
            return;
        }
        if (!joiner_) {
            joiner_.emplace(part.slab->size, rounded.shape(),
                            to_.samples.spec().footprint.share / 2);
        }
        joiner_->add(part.slab->first_plane, rounded);
        if (part.slab->is_last) {
            const Spool& joined = joiner_->values();
            for (Bytes done = 0; done < joined.size(); done += mebibyte) {
                append(joined.text(done, mebibyte));
            }
            joiner_.reset();
        }
    }

    void append(std::string_view bytes) {
        if (pending_.size() + bytes.size() <= 64 * kibibyte) {
            pending_.append(bytes);
            return;
        }
        flush();
        file_.append(bytes);
    }
    void flush() { file_.append(std::exchange(pending_, {})); }

private:
    const PredictionFiles& to_;
    NewFile& file_;
    std::optional<SlabJoiner> joiner_;
    std::string pending_;
};

void write_npy(const PredictionFiles& to, const Produce& produce) {
    const auto shape_of = [&](std::int64_t index) {
        return on_source_grid(whole_output(to.samples, to.split, index, to.output),
                              to.samples.file(to.split, index), to.samples.spec().description);
    };
    const Shape first = shape_of(0);
    for (std::int64_t index = 0; index < to.samples.size(to.split); ++index) {
        if (const Shape other = shape_of(index); other != first) {
            reject(
                "--out: one array cannot hold {} for {} and {} for {}; give a folder for the masks",
                to_string(first), to.samples.name(to.split, 0), to_string(other),
                to.samples.name(to.split, index));
        }
    }
    write_file_atomically(to.out, [&](NewFile& file) {
        ArrayWriter writer(to, file);
        writer.append(format_npy_header(with_batch(
            to.samples.size(to.split), to.postprocessor.output_format.shape_for(first))));
        const auto add_regridded = [&](const Inference& sample) {
            writer.add({sample.index,
                        on_source_grid(sample.output, to.samples.file(to.split, sample.index),
                                       to.samples.spec().description, true)});
        };
        const InferenceSink add_whole = joining_slabs(to.samples, add_regridded);
        const bool streams = lies_on_source_grids(to.samples, to.split);
        produce([&](const Inference& part) {
            part.slab&& streams ? writer.add(part) : add_whole(part);
        });
        writer.flush();
    });
    if (to.adds_truth) {
        write_true_array(to);
    }
}

/// The label; or, of several labels, those that apply.
std::string label_of(const Tensor& output, const Postprocessor& postprocessor,
                     const std::vector<std::string>& names) {
    if (postprocessor.picks_one(output.shape())) {
        return names.at(static_cast<std::size_t>(postprocessor.labels(output).floats().front()));
    }
    std::vector<std::string> labels;
    for (std::size_t label = 0; label < names.size(); ++label) {
        if (output.floats()[label] > postprocessor.margin) {
            labels.push_back(names[label]);
        }
    }
    return joined(labels, "|");
}

/// What joins a table's predictions to its rows: the row's number, and the id and the prediction
/// under the table's own headings.
class RowColumns {
public:
    RowColumns(const PredictionFiles& to, const std::string& header)
        : is_table_(to.samples.row(to.split, 0).has_value()) {
        const DataSettings& settings = to.samples.settings();
        const Properties& read_by = to.samples.spec().description.settings;
        const auto is_new = [taken = header + ",row,"](const std::string& name) {
            return !name.empty() && ("," + taken).find("," + name + ",") == std::string::npos;
        };
        if (const auto id = read_by.find("id"); id != read_by.end() && is_new(id->second.text())) {
            id_ = id->second.text();
        }
        if (settings.description && settings.description->target_columns.size() == 1 &&
            !to.adds_truth) {
            const std::string& name = settings.description->target_columns.front().name;
            target_ = is_new(name) ? name : "predicted_" + name;
        }
    }

    std::string header() const {
        return is_table_ ? ",row" + cell(id_, format_text_cell(id_)) +
                               cell(target_, format_text_cell(target_))
                         : "";
    }

    std::string cells(const RowName& row, const std::string& prediction) const {
        return fmt::format(",{}{}{}", row.number, cell(id_, format_text_cell(row.id)),
                           cell(target_, prediction));
    }

private:
    static std::string cell(const std::string& heading, const std::string& text) {
        return heading.empty() ? "" : "," + text;
    }

    bool is_table_;
    std::string id_;
    std::string target_;
};

std::string csv_header(const Shape& output, const Postprocessor& postprocessor) {
    const bool has_labels = postprocessor.targets != Targets::values;
    const std::vector<std::string> names = postprocessor.names(output);
    std::string header = has_labels ? "name,label" : "name";
    header += postprocessor.picks_one(output) ? ",score" : "";
    for (const std::string& name : std::span(names).last(output.front())) {
        header +=
            "," + format_text_cell(names.size() == 1 ? "value"
                                                     : (has_labels ? "score_" : "value_") + name);
    }
    return header;
}

/// Whether the truth is a class, though the model may give a value or a label for each.
bool has_true_class(const PredictionFiles& to) {
    return !to.samples.spec().description.classes.empty() &&
           element_count(to.samples.target_shape()) == 1;
}

std::string truth_header(const PredictionFiles& to, const std::vector<std::string>& names) {
    if (has_true_class(to) || to.output.front() == 1) {
        return ",true";
    }
    return joined(names, "",
                  [](const std::string& name) { return "," + format_text_cell("true_" + name); });
}

std::string truth_cells(const PredictionFiles& to, std::int64_t index,
                        const std::vector<std::string>& names) {
    const auto cell = [](auto number) { return fmt::format(",{}", number); };
    const Tensor truth = truth_of(to, index);
    if (has_true_class(to)) {
        const float label = truth.floats().front();
        return "," + (label < 0 ? "" : format_text_cell(names.at(static_cast<std::size_t>(label))));
    }
    const std::vector<double> exact = to.samples.sample(to.split, index).exact_target;
    return exact.empty() ? joined(truth.floats(), "", cell) : joined(exact, "", cell);
}

void write_csv(const PredictionFiles& to, const Produce& produce) {
    if (element_count(to.output) != to.output.front()) {
        reject(
            "--out: a .csv has a row for each sample, but the model gives {} for each; write an "
            ".npy, or give a folder for masks",
            to_string(to.output));
    }
    const bool has_labels = to.postprocessor.targets != Targets::values;
    const std::vector<std::string> names = to.postprocessor.names(to.output);
    const std::string header =
        csv_header(to.output, to.postprocessor) + (to.adds_truth ? truth_header(to, names) : "");
    const RowColumns row_columns(to, header);
    write_rows(to.out, header + row_columns.header() + "\n", produce, [&](const Inference& sample) {
        const std::optional<RowName> row = to.samples.row(to.split, sample.index);
        const auto shortest = [](auto number) { return fmt::format("{}", number); };
        const std::string values =
            needs_doubles(to.postprocessor.target_normalization)
                ? joined(to.postprocessor.values(sample.output), ",", shortest)
                : joined(to.postprocessor.scores(sample.output).floats(), ",", shortest);
        const std::string label =
            has_labels ? format_text_cell(label_of(sample.output, to.postprocessor, names)) : "";

        std::string line = format_text_cell(
            row && !row->id.empty() ? row->id : to.samples.name(to.split, sample.index));
        line += has_labels ? "," + label : "";
        line += to.postprocessor.picks_one(to.output)
                    ? fmt::format(",{}", to.postprocessor.confidence(sample.output))
                    : "";
        line += "," + values + (to.adds_truth ? truth_cells(to, sample.index, names) : "");
        if (row) {
            line += row_columns.cells(*row, has_labels || names.size() > 1 ? label : values);
        }
        return line + "\n";
    });
}

/// Named as the images are or, where two of those share a name, after their whole paths.
std::vector<fs::path> mask_files(const PredictionFiles& to) {
    std::vector<fs::path> plain;
    std::vector<fs::path> nested;
    for (std::int64_t index = 0; index < to.samples.size(to.split); ++index) {
        const fs::path image = to.samples.file(to.split, index);
        const std::string ending = mask_ending(image, to.samples.spec().description);
        plain.push_back(to.out / (image_stem(image) + ending));
        nested.push_back(to.out / (to.samples.name(to.split, index) + ending));
    }
    return std::set(plain.begin(), plain.end()).size() == plain.size() ? plain : nested;
}

void check_is_no_users_image(const fs::path& file) {
    if (within(file.string(), [&] { return is_users_image(file); })) {
        reject("--out: {} is no earlier prediction, and is never replaced; choose another place",
               file.string());
    }
}

/// A position that is left out becomes background.
Tensor true_mask(const PredictionFiles& to, std::int64_t index, const Shape& size) {
    Tensor mask = truth_of(to, index).reshaped(size);
    for (float& label : mask.floats()) {
        label = std::max(std::round(label), 0.0f);
    }
    return mask;
}

void write_masks(const PredictionFiles& to, const Produce& produce) {
    const fs::path first = to.samples.file(to.split, 0);
    if (!to.postprocessor.picks_one(to.output) ||
        to.output.size() != to.samples.input_shape().size() || first.empty()) {
        reject(
            "--out: {} must end in .npy or .csv; masks need a model with a class for each "
            "position, and images or volumes as data",
            to.out.string());
    }
    const bool is_single = destination_of(to.out) == Destination::mask;
    if (is_single && (to.samples.size(to.split) > 1 ||
                      (mask_ending(first, to.samples.spec().description) == ".png") !=
                          (lower_case(to.out.extension().string()) == ".png"))) {
        reject("--out: give a folder or, for a single sample, a {} file",
               mask_ending(first, to.samples.spec().description));
    }
    const std::vector<fs::path> files = is_single ? std::vector{to.out} : mask_files(to);
    for (std::int64_t index = 0; index < std::ssize(files); ++index) {
        const fs::path& file = files[index];
        if (std::error_code ignored;
            fs::equivalent(file, to.samples.file(to.split, index), ignored)) {
            reject("--out: the mask would replace its own image, {}", file.string());
        }
        check_is_no_users_image(file);
        if (to.adds_truth) {
            check_is_no_users_image(truth_beside(file));
        }
    }
    const auto write = [&](std::int64_t index, Tensor labels) {
        const fs::path& file = files.at(index);
        fs::create_directories(fs::absolute(file).parent_path());
        const fs::path image = to.samples.file(to.split, index);
        const Shape size = labels.shape();
        write_mask(std::move(labels), image, file, to.samples.spec().description);
        if (to.adds_truth) {
            write_mask(true_mask(to, index, size), image, truth_beside(file),
                       to.samples.spec().description);
        }
    };
    std::optional<SlabJoiner> joiner;
    produce([&](const Inference& part) {
        Tensor labels = to.postprocessor.labels(part.output);
        if (!part.slab) {
            write(part.index, std::move(labels));
            return;
        }
        if (!joiner) {
            joiner.emplace(part.slab->size, labels.shape(), to.samples.spec().footprint.share / 2);
        }
        joiner->add(part.slab->first_plane, labels);
        if (part.slab->is_last) {
            labels = joiner->whole();
            joiner.reset();
            write(part.index, std::move(labels));
        }
    });
}

}  // namespace

void check_destination(const fs::path& out) {
    const Destination destination = destination_of(out);
    if (destination == Destination::unknown) {
        reject(
            "--out: {} must end in .npy, .npz or .csv or, for masks, be a folder or end in .png, "
            ".nii or "
            ".nii.gz",
            out.string());
    }
    std::error_code ignored;
    if (destination == Destination::folder) {
        if (fs::exists(out, ignored) && !fs::is_directory(out, ignored)) {
            reject("--out: {} is a file, where masks need a folder", out.string());
        }
    } else if (fs::is_directory(out, ignored) ||
               !fs::is_directory(fs::absolute(out).parent_path(), ignored)) {
        reject("--out: {} is a folder, or is in a folder that does not exist", out.string());
    }
    remove_abandoned_drafts(
        destination == Destination::folder ? out : out.parent_path(),
        destination == Destination::folder ? "" : out.filename().string() + ".");
}

Shape whole_output(const Dataset& samples, Split split, std::int64_t index, const Shape& output) {
    const std::optional<Tiling> tiling = samples.tiling(split, index);
    return tiling ? with_batch(output.front(), tiling->whole()) : output;
}

fs::path truth_beside(const fs::path& file) {
    const std::string ending =
        (lower_case(file.extension().string()) == ".gz" ? file.stem().extension().string() : "") +
        file.extension().string();
    return file.string().insert(file.native().size() - ending.size(), ".truth");
}

OutputCopies copies_to_write(const fs::path& out, const Dataset& samples, Split split) {
    if (destination_of(out) != Destination::npy) {
        return {.per_joined_position = 8};  // the mask, and a turned or a packed copy
    }
    return {.per_joined_value = lies_on_source_grids(samples, split) ? 0 : 24};
}

void write_predictions(const PredictionFiles& to, const Produce& produce) {
    check_destination(to.out);
    if (const Destination destination = destination_of(to.out); destination == Destination::npy) {
        write_npy(to, produce);
    } else if (destination == Destination::csv) {
        write_csv(to, produce);
    } else {
        write_masks(to, produce);
    }
}

}  // namespace tidemark
