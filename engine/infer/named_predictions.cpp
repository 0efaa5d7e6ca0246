#include "engine/infer/named_predictions.h"

#include "engine/io/arrays/npy.h"
#include "engine/io/arrays/npz.h"
#include "engine/io/csv/csv.h"
#include "engine/support/error.h"
#include "engine/support/files.h"
#include "engine/support/text.h"

namespace tidemark {
namespace {

const Tensor& output_at(const Inference& sample, std::size_t place) {
    return place == 0 ? sample.output : sample.others[place - 1];
}

std::string headings_of(const NamedOutput& output) {
    if (element_count(output.shape) != output.shape.front()) {
        reject("--out: a .csv has a row for each sample, but '{}' gives {} for each; write an .npz",
               output.name, to_string(output.shape));
    }
    if (output.postprocessor.picks_one(output.shape)) {
        return fmt::format(",{},{}", format_text_cell(output.name),
                           format_text_cell(output.name + "_score"));
    }
    return joined(output.postprocessor.names(output.shape), "", [&](const std::string& name) {
        return "," +
               format_text_cell(output.shape.front() == 1 ? output.name : output.name + "_" + name);
    });
}

std::string cells_for(const NamedOutput& output, const Tensor& values) {
    const Postprocessor& answer = output.postprocessor;
    const auto cell = [](auto number) { return fmt::format(",{}", number); };
    if (answer.picks_one(output.shape)) {
        const auto label = static_cast<std::size_t>(answer.labels(values).floats().front());
        return "," + format_text_cell(answer.names(output.shape).at(label)) +
               cell(answer.confidence(values));
    }
    return answer.scales_back() ? joined(answer.values(values), "", cell)
                                : joined(answer.scores(values).floats(), "", cell);
}

}  // namespace

void write_named_predictions(const std::filesystem::path& out, const Dataset& samples,
                             const std::vector<NamedOutput>& outputs,
                             const std::function<void(const InferenceSink&)>& produce) {
    const std::string ending = lower_case(out.extension().string());
    if (ending == ".csv") {
        write_file_atomically(out, [&, header = "name" + joined(outputs, "", headings_of) +
                                                "\n"](NewFile& file) {
            file.append(header);
            produce([&](const Inference& sample) {
                std::string line = format_text_cell(samples.name(Split::training, sample.index));
                for (std::size_t place = 0; place < outputs.size(); ++place) {
                    line += cells_for(outputs[place], output_at(sample, place));
                }
                file.append(line + "\n");
            });
        });
        return;
    }
    if (ending != ".npz") {
        reject("--out: the model has {} outputs, so give an .npz or a .csv", outputs.size());
    }
    if (samples.spec().fit == Fit::patches) {
        reject(
            "--out: an .npz cannot hold samples that are predicted in tiles; give an .npy or a "
            "folder");
    }
    NpzWriter archive;
    for (const auto& [name, shape, answer] : outputs) {
        archive.append(name, format_npy_header(with_batch(samples.size(Split::training),
                                                          answer.output_format.shape_for(shape))));
    }
    produce([&](const Inference& sample) {
        for (std::size_t place = 0; place < outputs.size(); ++place) {
            const std::vector<double> values =
                outputs[place].postprocessor.values(output_at(sample, place));
            archive.append(outputs[place].name,
                           Tensor(outputs[place].shape, {values.begin(), values.end()}).chars());
        }
    });
    std::move(archive).save(out);
}

}  // namespace tidemark
