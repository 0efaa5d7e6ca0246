#include "engine/handover/export.h"

#include "engine/data/npy.h"
#include "engine/exchange/safetensors.h"
#include "engine/handover/onnx/file.h"
#include "engine/handover/scripts.h"
#include "engine/handover/snapshot.h"
#include "engine/handover/staging.h"
#include "engine/handover/to_onnx/network.h"
#include "engine/handover/to_pytorch/model_source.h"
#include "engine/handover/to_pytorch/prepared_data.h"
#include "engine/handover/to_pytorch/settings_file.h"
#include "engine/model/data_settings.h"
#include "engine/model/model_file.h"
#include "engine/runtime/run_folder.h"
#include "engine/support/error.h"
#include "engine/support/files.h"

namespace tidemark {

namespace {

namespace fs = std::filesystem;
using handover::Snapshot;
using handover::Staging;

/// Where an export's files go, and what they are called.
struct Destination {
    fs::path folder;
    std::string main_file;
    /// What the names of the other files begin with.
    std::string prefix;
    /// Among the scripts.
    std::string_view check;
};

Destination destination_of(const ExportJob& job) {
    std::error_code ignored;
    const fs::path out = fs::is_symlink(job.out, ignored) ? fs::weakly_canonical(job.out) : job.out;
    if (job.format == ExportFormat::pytorch) {
        if (fs::exists(out, ignored) && !fs::is_directory(out, ignored)) {
            reject("{}: is a file, but a PyTorch export is a folder", out.string());
        }
        if (fs::exists(RunFolder::source_in(out), ignored)) {
            reject("{}: is a run, and an export never replaces one", out.string());
        }
        return {out, "model.py", "", "check_pytorch.py"};
    }
    if (fs::is_directory(out, ignored) ||
        !fs::is_directory(fs::absolute(out).parent_path(), ignored)) {
        reject("{}: is a folder, or is in a folder that does not exist", out.string());
    }
    // With the extension in it, the samples of m.json and m.onnx stay apart.
    return {out.parent_path(), out.filename(), out.filename().string() + ".",
            job.format == ExportFormat::onnx ? "check_onnx.py" : "check_frozen.py"};
}

bool holds(const fs::path& file, std::string_view content) {
    std::error_code ignored;
    return fs::file_size(file, ignored) == content.size() &&
           read_file(file, std::ssize(content)) == content;
}

void stage_model(Staging& staging, const std::string& name, Model model) {
    model.data.erase("path");  // it means nothing on another machine
    staging.write(name, format_model(model));
}

/// Weights may be hours of work, and the user has not named this file. So it replaces only those of
/// an earlier export, whose main file is still there.
void stage_weights(Staging& staging, const std::string& name, const Snapshot& snapshot,
                   const Destination& to, const Recipe& recipe) {
    std::error_code ignored;
    const fs::path old = to.folder / name;
    if (!recipe.keeps_what_fits && name != to.main_file &&
        fs::equivalent(old, recipe.weights, ignored)) {
        return;  // they are in place already
    }
    const fs::path draft = staging.add(name);
    save_safetensors(draft, snapshot.weights);
    if (fs::exists(old, ignored) && !fs::exists(to.folder / to.main_file, ignored) &&
        !holds(old, read_file(draft, static_cast<Bytes>(fs::file_size(draft))))) {
        reject(
            "{}: holds other weights, which this export would replace; move it, or export "
            "elsewhere",
            old.string());
    }
}

void stage_sample(Staging& staging, const Snapshot& snapshot, const Destination& to) {
    const std::string input = to.prefix + "input.npy";
    const std::string output = to.prefix + "output.npy";
    const std::string check = to.prefix + "check.py";
    if (const auto& sample = snapshot.sample) {
        staging.write(input,
                      format_npy_header(sample->input.shape()).append(sample->input.chars()));
        staging.write(output,
                      format_npy_header(sample->output.shape()).append(sample->output.chars()));
        staging.write(check, handover::script(to.check));
    } else if (holds(to.folder / check, handover::script(to.check))) {
        // An earlier export's sample would fail against these weights.
        for (const std::string& name : {input, output, check}) {
            staging.retire(name);
        }
    }
}

void stage_training(Staging& staging, Model model, const ExportJob& job) {
    if (job.with_data) {
        model.data["path"] = ".";
    }
    staging.write("settings.json", handover::format_training_settings(model));
    for (const char* name : {"recipe.py", "samples.py", "train.py"}) {
        staging.write(name, handover::script(name));
    }
}

void stage_network(Staging& staging, const Snapshot& snapshot, const Destination& to,
                   const ExportJob& job) {
    const auto of_model = [&](const auto& work) { return within(job.recipe.origin, work); };
    switch (job.format) {
    case ExportFormat::frozen:
        stage_weights(staging, fs::path(to.main_file).replace_extension(".safetensors"), snapshot,
                      to, job.recipe);
        stage_model(staging, to.main_file, snapshot.model);
        break;
    case ExportFormat::onnx:
        staging.write(to.main_file,
                      of_model([&] { return handover::format_onnx(handover::to_onnx(snapshot)); }));
        break;
    case ExportFormat::pytorch:
        stage_weights(staging, "weights.safetensors", snapshot, to, job.recipe);
        stage_model(staging, "model.json", snapshot.model);
        stage_training(staging, snapshot.model, job);
        staging.write(to.main_file,
                      of_model([&] { return handover::format_model_source(snapshot); }));
        break;
    }
}

std::vector<std::string> notices_of(const ExportJob& job) {
    std::vector<std::string> notices;
    const Model& model = job.recipe.model;
    if (job.recipe.weights.empty()) {
        notices.emplace_back("no weights are given, so the model is untrained");
    }
    if (!model.frozen && !job.data && DataSettings(model).normalize) {
        notices.emplace_back(
            "there is no data to measure, so the export does not normalise its input");
    }
    return notices;
}

}  // namespace

Exported export_model(const ExportJob& job, const Backend& backend, const Monitor& monitor) {
    if (job.with_data &&
        (job.format != ExportFormat::pytorch || DataSettings(job.recipe.model).path.empty())) {
        reject("{}: only a PyTorch export takes data along, and only if the model names some",
               job.recipe.origin);
    }
    const Destination to = destination_of(job);
    const Snapshot snapshot = handover::take_snapshot(job.recipe, job.data ? &*job.data : nullptr,
                                                      job.with_sample, backend);
    Staging staging(to.folder);
    stage_network(staging, snapshot, to, job);
    stage_sample(staging, snapshot, to);
    if (job.with_data) {
        handover::stage_prepared_data(staging, snapshot.model, monitor);
    }
    monitor.check();
    return {staging.commit(), notices_of(job)};
}

}  // namespace tidemark
