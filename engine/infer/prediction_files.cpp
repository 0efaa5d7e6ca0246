#include "engine/infer/prediction_files.h"

#include <algorithm>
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

enum class Destination { npy, csv, mask, folder, unknown };

Destination destination_of(const fs::path& out) {
    const std::string ending = lower_case(out.extension().string());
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

void write_npy(const fs::path& out, const Dataset& samples, const Shape& output,
               const Postprocessor& postprocessor, const Produce& produce) {
    const auto shape_of = [&](std::int64_t index) {
        return on_source_grid(whole_output(samples, index, output),
                              samples.file(Split::training, index), samples.spec().description);
    };
    const Shape first = shape_of(0);
    for (std::int64_t index = 0; index < samples.size(Split::training); ++index) {
        if (const Shape other = shape_of(index); other != first) {
            reject(
                "--out: one array cannot hold {} for {} and {} for {}; give a folder for the masks",
                to_string(first), samples.name(Split::training, 0), to_string(other),
                samples.name(Split::training, index));
        }
    }
    write_rows(out,
               format_npy_header(with_batch(samples.size(Split::training),
                                            postprocessor.output_format.shape_for(first))),
               produce, [&](const Inference& sample) {
                   const std::vector<double> values = postprocessor.values(
                       on_source_grid(sample.output, samples.file(Split::training, sample.index),
                                      samples.spec().description));
                   return std::string(Tensor(first, {values.begin(), values.end()}).chars());
               });
}

/// The label; or, of several labels, those that apply.
std::string label_of(const Tensor& output, const Postprocessor& postprocessor,
                     const std::vector<std::string>& names) {
    if (postprocessor.picks_one(output.shape())) {
        return names.at(static_cast<std::size_t>(postprocessor.labels(output).floats().front()));
    }
    std::vector<std::string> labels;
    for (std::size_t label = 0; label < names.size(); ++label) {
        if (output.floats()[label] > 0) {
            labels.push_back(names[label]);
        }
    }
    return joined(labels, "|");
}

/// What joins a table's predictions to its rows: the row's number, and the id and the prediction
/// under the table's own headings.
class RowColumns {
public:
    RowColumns(const Dataset& samples, const std::string& header)
        : is_table_(samples.row(Split::training, 0).has_value()) {
        const DataSettings& settings = samples.settings();
        const Properties& read_by = samples.spec().description.settings;
        const auto is_new = [taken = header + ",row,"](const std::string& name) {
            return !name.empty() && ("," + taken).find("," + name + ",") == std::string::npos;
        };
        if (const auto id = read_by.find("id"); id != read_by.end() && is_new(id->second.text())) {
            id_ = id->second.text();
        }
        if (settings.description && settings.description->target_column) {
            const std::string& name = settings.description->target_column->name;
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

void write_csv(const fs::path& out, const Dataset& samples, const Shape& output,
               const Postprocessor& postprocessor, const Produce& produce) {
    if (element_count(output) != output.front()) {
        reject(
            "--out: a .csv has a row for each sample, but the model gives {} for each; write an "
            ".npy, or give a folder for masks",
            to_string(output));
    }
    const bool has_labels = postprocessor.targets != Targets::values;
    const std::vector<std::string> names = postprocessor.names(output);
    const std::string header = csv_header(output, postprocessor);
    const RowColumns row_columns(samples, header);
    write_rows(out, header + row_columns.header() + "\n", produce, [&](const Inference& sample) {
        const std::optional<RowName> row = samples.row(Split::training, sample.index);
        const auto shortest = [](auto number) { return fmt::format("{}", number); };
        const std::string values =
            needs_doubles(postprocessor.target_normalization)
                ? joined(postprocessor.values(sample.output), ",", shortest)
                : joined(postprocessor.scores(sample.output).floats(), ",", shortest);
        const std::string label =
            has_labels ? format_text_cell(label_of(sample.output, postprocessor, names)) : "";

        std::string line = format_text_cell(
            row && !row->id.empty() ? row->id : samples.name(Split::training, sample.index));
        line += has_labels ? "," + label : "";
        line += postprocessor.picks_one(output)
                    ? fmt::format(",{}", postprocessor.confidence(sample.output))
                    : "";
        line += "," + values;
        if (row) {
            line += row_columns.cells(*row, has_labels || names.size() > 1 ? label : values);
        }
        return line + "\n";
    });
}

/// Named as the images are or, where two of those share a name, after their whole paths.
std::vector<fs::path> mask_files(const fs::path& folder, const Dataset& samples) {
    std::vector<fs::path> plain;
    std::vector<fs::path> nested;
    for (std::int64_t index = 0; index < samples.size(Split::training); ++index) {
        const fs::path image = samples.file(Split::training, index);
        const std::string ending = mask_ending(image, samples.spec().description);
        plain.push_back(folder / (image_stem(image) + ending));
        nested.push_back(folder / (samples.name(Split::training, index) + ending));
    }
    return std::set(plain.begin(), plain.end()).size() == plain.size() ? plain : nested;
}

void write_masks(const fs::path& out, const Dataset& samples, const Shape& output,
                 const Postprocessor& postprocessor, const Produce& produce) {
    const fs::path first = samples.file(Split::training, 0);
    if (!postprocessor.picks_one(output) || output.size() != samples.input_shape().size() ||
        first.empty()) {
        reject(
            "--out: {} must end in .npy or .csv; masks need a model with a class for each "
            "position, and images or volumes as data",
            out.string());
    }
    const bool is_single = destination_of(out) == Destination::mask;
    if (is_single && (samples.size(Split::training) > 1 ||
                      (mask_ending(first, samples.spec().description) == ".png") !=
                          (lower_case(out.extension().string()) == ".png"))) {
        reject("--out: give a folder or, for a single sample, a {} file",
               mask_ending(first, samples.spec().description));
    }
    const std::vector<fs::path> files = is_single ? std::vector{out} : mask_files(out, samples);
    for (std::int64_t index = 0; index < std::ssize(files); ++index) {
        const fs::path& file = files[index];
        if (std::error_code ignored;
            fs::equivalent(file, samples.file(Split::training, index), ignored)) {
            reject("--out: the mask would replace its own image, {}", file.string());
        }
        if (within(file.string(), [&] { return is_users_image(file); })) {
            reject(
                "--out: {} is no earlier prediction, and is never replaced; choose another place",
                file.string());
        }
    }
    produce([&](const Inference& sample) {
        const fs::path& file = files.at(sample.index);
        fs::create_directories(fs::absolute(file).parent_path());
        write_mask(postprocessor.labels(sample.output), samples.file(Split::training, sample.index),
                   file, samples.spec().description);
    });
}

}  // namespace

void check_destination(const fs::path& out) {
    const Destination destination = destination_of(out);
    if (destination == Destination::unknown) {
        reject(
            "--out: {} must end in .npy or .csv or, for masks, be a folder or end in .png, .nii or "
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

Shape whole_output(const Dataset& samples, std::int64_t index, const Shape& output) {
    const std::optional<Tiling> tiling = samples.tiling(Split::training, index);
    return tiling ? with_batch(output.front(), tiling->whole()) : output;
}

void write_predictions(const fs::path& out, const Dataset& samples, const Shape& output,
                       const Postprocessor& postprocessor, const Produce& produce) {
    check_destination(out);
    if (const Destination destination = destination_of(out); destination == Destination::npy) {
        write_npy(out, samples, output, postprocessor, produce);
    } else if (destination == Destination::csv) {
        write_csv(out, samples, output, postprocessor, produce);
    } else {
        write_masks(out, samples, output, postprocessor, produce);
    }
}

}  // namespace tidemark
