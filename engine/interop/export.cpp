#include "engine/interop/export.h"

#include <cmath>

#include "engine/interop/huggingface/published_form.h"
#include "engine/interop/onnx/export/network.h"
#include "engine/interop/onnx/file.h"
#include "engine/interop/pytorch/model_source.h"
#include "engine/interop/pytorch/prepared_data.h"
#include "engine/interop/pytorch/settings_file.h"
#include "engine/interop/scripts.h"
#include "engine/interop/snapshot.h"
#include "engine/interop/staging.h"
#include "engine/io/arrays/npy.h"
#include "engine/io/arrays/npz.h"
#include "engine/io/safetensors/safetensors.h"
#include "engine/io/tokenizer/tokenizer_files.h"
#include "engine/model/data_settings.h"
#include "engine/model/model_file.h"
#include "engine/model/settings.h"
#include "engine/runs/protected_files.h"
#include "engine/runs/run_folder.h"
#include "engine/runs/run_state.h"
#include "engine/support/error.h"
#include "engine/support/files.h"
#include "engine/support/json.h"

namespace tidemark {

namespace {

namespace fs = std::filesystem;
using interop::Snapshot;
using interop::Staging;

constexpr std::array training_scripts{"checkpoint.py", "recipe.py", "samples.py", "split.py",
                                      "train.py"};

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
    if (job.format != ExportFormat::frozen && job.format != ExportFormat::onnx) {
        if (fs::exists(out, ignored) && !fs::is_directory(out, ignored)) {
            reject("{}: is a file, but this export is a folder", out.string());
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

/// Returns the model with the path that its tokenizer's copy has.
Model stage_tokenizer(Staging& staging, Model model, const Destination& to) {
    const TokenizerFiles files = read_tokenizer_files(tokenizer_path(model));
    if (files.empty()) {
        return model;
    }
    const std::string folder = to.prefix + "tokenizer";
    for (const std::string_view name : tokenizer_file_names) {
        const std::string file = fmt::format("{}/{}", folder, name);
        if (const auto found = files.find(name); found != files.end()) {
            staging.write(file, found->second);
        } else {
            staging.retire(file);
        }
    }
    model.data["tokenizer"] = folder;
    return model;
}

void stage_model(Staging& staging, const std::string& name, Model model) {
    model.data.erase("path");  // it means nothing on another machine
    staging.write(name, format_model(model));
}

void stage_weights(Staging& staging, const std::string& name, const Snapshot& snapshot,
                   const Destination& to, const RunConfig& config) {
    // They may be in place already.
    if (std::error_code ignored; config.keeps_what_fits || name == to.main_file ||
                                 !fs::equivalent(to.folder / name, config.weights, ignored)) {
        save_safetensors(staging.add(name), snapshot.weights.types(), snapshot.weights.rows(),
                         format_provenance(snapshot.provenance));
    }
}

std::string npy_of(const Tensor& tensor) {
    return format_npy_header(tensor.shape(), sizeof(float), tensor.floats().empty() ? 'i' : 'f')
        .append(tensor.chars());
}

void stage_arrays(Staging& staging, const std::string& stem, const NamedTensors& arrays,
                  bool are_named) {
    if (!are_named) {
        staging.write(stem + ".npy", npy_of(arrays.begin()->second));
        return;
    }
    NpzWriter archive;
    for (const auto& [name, tensor] : arrays) {
        archive.append(name, npy_of(tensor));
    }
    std::move(archive).save(staging.add(stem + ".npz"));
}

void stage_sample(Staging& staging, const Snapshot& snapshot, const Destination& to) {
    const std::string check = to.prefix + "check.py";
    const bool are_named = snapshot.has_several_ports();
    // An earlier export's sample would fail against these weights.
    if (holds(to.folder / check, interop::script(to.check))) {
        for (const std::string name :
             {"input.npy", "output.npy", "input.npz", "output.npz", "check.py"}) {
            if (!snapshot.sample || name.ends_with(are_named ? ".npy" : ".npz")) {
                staging.retire(to.prefix + name);
            }
        }
    }
    if (const auto& sample = snapshot.sample) {
        stage_arrays(staging, to.prefix + "input", sample->inputs, are_named);
        stage_arrays(staging, to.prefix + "output", sample->outputs, are_named);
        staging.write(check, interop::script(to.check));
    }
}

/// Why train.py cannot train the model; empty if it can.
std::string_view beyond_train_script(const Model& model) {
    const DataSettings settings(model);
    if (!settings.others.empty()) {
        return "several inputs or outputs";
    }
    return settings.head.is_flow ? "the flow loss" : "";
}

/// The data as train.py finds it from the export's folder. Empty if the two are not in one project,
/// where the way between them would tell of this machine's folders.
fs::path nearby_data(const Model& model, const Destination& to) {
    const DataSettings settings(model);
    if (!settings.exists() || !settings.synthetic().empty()) {
        return {};
    }
    std::error_code ignored;
    const fs::path way = fs::relative(settings.path, fs::absolute(to.folder / "."), ignored);
    const std::ptrdiff_t ups = std::ranges::count(way, fs::path(".."));
    return ups <= 2 && std::ranges::distance(way) - ups <= 2 ? way : fs::path();
}

/// The run's checkpoint, for `train.py --resume`, if the export has that run's latest weights.
void stage_checkpoint(Staging& staging, const RunConfig& config) {
    const std::string name = "run-checkpoint.safetensors";
    const fs::path run =
        config.weights.empty() || config.keeps_what_fits ? "" : run_of(config.weights);
    if (std::error_code ignored; run.empty() ||
                                 config.weights.filename() != RunFolder::weights_in("") ||
                                 !fs::exists(RunFolder::checkpoint_in(run), ignored)) {
        staging.retire(name);
        return;
    }
    WeightFile checkpoint(RunFolder::checkpoint_in(run));
    const Json progress{{"step", read_run_state(checkpoint).last.step}};
    checkpoint.rename(config.renames);
    const auto read = [&](const std::string& tensor, std::int64_t row, Tensor& rows) {
        checkpoint.read(tensor, row * sample_of(rows.type()).elements(), rows.floats());
    };
    save_safetensors(staging.add(name), checkpoint.types(), read, as_metadata(one_line(progress)));
}

void stage_training(Staging& staging, const Snapshot& snapshot, const Destination& to,
                    const ExportJob& job, const Monitor& monitor) {
    Model model = snapshot.model;
    SampleLedger ledger = snapshot.provenance.ledger;
    // Weights without a record get the split that training would make.
    if (job.with_data || (ledger.empty() && job.data)) {
        const Dataset data = interop::load_unnormalized(model, ledger, monitor);
        ledger = data.ledger();
        if (job.with_data) {
            interop::stage_prepared_data(staging, data, snapshot.description, monitor);
        }
    }
    const fs::path data = job.with_data ? "." : nearby_data(model, to);
    model.data.erase("path");
    model.data.erase("tokenizer");
    if (!data.empty()) {
        model.data["path"] = data.string();
    }
    staging.write("settings.json", interop::format_training_settings(model));
    save_ledger(staging.add("samples.json"), ledger);
    for (const char* name : training_scripts) {
        staging.write(name, interop::script(name));
    }
}

void stage_network(Staging& staging, const Snapshot& snapshot, const Destination& to,
                   const ExportJob& job, const Monitor& monitor) {
    const auto of_model = [&](const auto& work) { return within(job.config.origin, work); };
    const Model portable = stage_tokenizer(staging, snapshot.model, to);
    switch (job.format) {
    case ExportFormat::frozen:
        stage_weights(staging, fs::path(to.main_file).replace_extension(".safetensors"), snapshot,
                      to, job.config);
        stage_model(staging, to.main_file, portable);
        break;
    case ExportFormat::onnx:
        of_model([&] {
            interop::write_onnx(staging.add(to.main_file), interop::to_onnx(snapshot),
                                snapshot.weights.types(), snapshot.weights.rows());
        });
        if (snapshot.table_input() != nullptr) {
            staging.write(fs::path(to.main_file).stem().string() + "_table.py",
                          interop::format_table_source(snapshot));
        }
        break;
    case ExportFormat::pytorch:
        stage_weights(staging, "weights.safetensors", snapshot, to, job.config);
        stage_model(staging, "model.json", portable);
        if (beyond_train_script(snapshot.model).empty()) {
            stage_training(staging, snapshot, to, job, monitor);
            stage_checkpoint(staging, job.config);
        }
        staging.write(to.main_file,
                      of_model([&] { return interop::format_model_source(snapshot); }));
        break;
    case ExportFormat::huggingface:
    case ExportFormat::peft:
        throw std::logic_error("export_pretrained() writes these");
    }
}

/// Empty if the file is absent or is no model.
std::optional<Model> model_at(const fs::path& file) {
    try {
        return parse_model(read_model_text(file));
    } catch (const InputError&) {
        return std::nullopt;
    }
}

/// Python that Tidemark wrote names it, or its own scripts, in the first line.
bool is_generated_python(const fs::path& file) {
    const std::string start = within(file.string(), [&] { return read_file_start(file, 200); });
    const std::string_view line = std::string_view(start).substr(0, start.find('\n') + 1);
    const std::string name = file.filename();
    if (std::ranges::count(training_scripts, name) > 0) {
        return !line.empty() && interop::script(name).starts_with(line);
    }
    return line.starts_with(R"(""")") && line.find("Tidemark") != std::string_view::npos;
}

/// The user has named `out`, but none of the other files.
void check_replaces_only_exports(const Staging& staging, const Destination& to,
                                 const ExportJob& job) {
    const std::vector<fs::path> files = staging.files();
    check_replaces_nothing(files, DataSettings(job.config.model));
    std::error_code ignored;
    const fs::path main = to.folder / to.main_file;
    const bool is_named = job.format != ExportFormat::pytorch;
    const std::optional<Model> former = is_named ? model_at(main) : std::nullopt;
    const bool was_export =
        fs::exists(main, ignored) &&
        (is_named ? job.format == ExportFormat::onnx || former : is_generated_python(main));
    for (const fs::path& file : files) {
        bool may_go = was_export;
        if (is_named && file == main) {
            may_go =
                (!former || former->frozen) && !fs::equivalent(file, job.config.weights, ignored);
        } else if (file.extension() == ".py" && fs::exists(file, ignored)) {
            may_go = is_generated_python(file);
        }
        if (!may_go && !staging.loses_nothing(file)) {
            reject("{}: {}, which this export would replace; move it, or export elsewhere",
                   file.string(),
                   file.extension() == ".safetensors" ? "holds other weights"
                                                      : "is a file that no export wrote");
        }
    }
}

std::vector<std::string> notices_of(const ExportJob& job, const Snapshot& snapshot,
                                    const Destination& to) {
    std::vector<std::string> notices;
    const Model& model = job.config.model;
    if (!snapshot.provenance.is_trained) {
        notices.emplace_back(
            "the weights are those that the seed gives, so the model is untrained");
    }
    if (job.format != ExportFormat::frozen &&
        std::ranges::any_of(snapshot.inputs, &interop::InputPort::takes_doubles)) {
        notices.emplace_back("the input is float64, as float32 would lose digits of a column");
    }
    if (const double crop = DataSettings(snapshot.model).images.crop;
        crop > 0 && job.format != ExportFormat::frozen) {
        notices.push_back(
            fmt::format("resize images and crop them to {} before they reach the export", crop));
    }
    for (const auto& [name, answer] : snapshot.outputs) {
        if (answer.margin != 0 && job.format != ExportFormat::frozen) {
            notices.push_back(fmt::format(
                "the export gives scores; say yes above a probability of {:.6g}, as the model does",
                1 / (1 + std::exp(-answer.margin))));
        }
    }
    if (const std::string_view what = beyond_train_script(model);
        job.format == ExportFormat::pytorch && !what.empty()) {
        notices.push_back(fmt::format("there is no train.py, which cannot train with {}", what));
    } else if (job.format == ExportFormat::pytorch && !job.with_data &&
               DataSettings(model).exists() && nearby_data(model, to).empty()) {
        notices.emplace_back("the data is not near the export, so train.py needs --data");
    }
    if (!model.description && !job.data && DataSettings(model).normalize &&
        snapshot.description.normalization.mean.empty()) {
        notices.emplace_back(
            "there is no data to measure, so the export does not normalise its input");
    }
    return notices;
}

/// Whether Tidemark wrote that file of weights.
bool holds_own_weights(const fs::path& file) {
    try {
        return !WeightFile(file).metadata().empty();
    } catch (const InputError&) {
        return false;
    }
}

Exported export_pretrained(const ExportJob& job, const Snapshot& snapshot, const fs::path& folder,
                           const Monitor& monitor) {
    const bool is_adapter = job.format == ExportFormat::peft;
    Staging staging(folder);
    const std::vector<std::string> notices = within(job.config.origin, [&] {
        const fs::path& weights = job.config.weights;
        const interop::PublishedForm form(
            snapshot, weights.empty() ? "" : read_provenance(weights).pretrained);
        return is_adapter ? interop::stage_adapter(staging, form)
                          : interop::stage_merged(staging, form);
    });
    const std::vector<fs::path> files = staging.files();
    check_replaces_nothing(files, DataSettings(job.config.model));
    const bool was_export = holds_own_weights(
        folder / (is_adapter ? interop::adapter_weights_file : interop::merged_weights_file));
    for (const fs::path& file : files) {
        if (!was_export && !staging.loses_nothing(file)) {
            reject(
                "{}: is a file that no export wrote, which this export would replace; move it, or "
                "export elsewhere",
                file.string());
        }
    }
    // from_pretrained would put the one on top of the other.
    if (std::error_code ignored; fs::exists(
            folder / (is_adapter ? interop::merged_weights_file : interop::adapter_weights_file),
            ignored)) {
        reject("{}: holds {} already; export elsewhere", folder.string(),
               is_adapter ? "a whole model" : "an adapter");
    }
    for (const std::string_view name : tokenizer_file_names) {
        if (was_export && std::ranges::count(files, folder / name) == 0) {
            staging.retire(std::string(name));
        }
    }
    monitor.check();
    return {staging.commit(), notices};
}

}  // namespace

Exported export_model(const ExportJob& job, const Backend& backend, const Monitor& monitor) {
    if (job.with_data &&
        (job.format != ExportFormat::pytorch || DataSettings(job.config.model).path.empty())) {
        reject("{}: only a PyTorch export takes data along, and only if the model names some",
               job.config.origin);
    }
    const bool is_pretrained =
        job.format == ExportFormat::huggingface || job.format == ExportFormat::peft;
    if (is_pretrained && job.with_sample) {
        reject("{}: a Hugging Face export takes no sample along", job.config.origin);
    }
    const Destination to = destination_of(job);
    const Snapshot snapshot = interop::take_snapshot(job.config, job.data ? &*job.data : nullptr,
                                                     job.with_sample, backend);
    if (!snapshot.provenance.is_trained && !snapshot.weights.types().empty() &&
        !job.allows_untrained && job.format != ExportFormat::frozen) {
        reject("{}: its weights were never trained or loaded; train it, or allow untrained weights",
               job.config.origin);
    }
    if (is_pretrained) {
        return export_pretrained(job, snapshot, to.folder, monitor);
    }
    Staging staging(to.folder);
    stage_network(staging, snapshot, to, job, monitor);
    stage_sample(staging, snapshot, to);
    check_replaces_only_exports(staging, to, job);
    std::vector<std::string> notices = notices_of(job, snapshot, to);
    for (const char* name : training_scripts) {
        if (const auto copy =
                job.format == ExportFormat::pytorch && beyond_train_script(snapshot.model).empty()
                    ? staging.keep_if_edited(name)
                    : std::nullopt) {
            notices.push_back(
                fmt::format("{} differs from a new one, and is kept as {}", name, *copy));
        }
    }
    monitor.check();
    return {staging.commit(), notices};
}

}  // namespace tidemark
