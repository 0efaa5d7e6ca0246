#include "engine/runs/run_folder.h"

#include <algorithm>
#include <array>
#include <fstream>
#include <system_error>

#include <unistd.h>

#include "engine/io/tokenizer/tokenizer_files.h"
#include "engine/model/model_file.h"
#include "engine/model/settings.h"
#include "engine/runs/metrics_file.h"
#include "engine/runs/run_info.h"
#include "engine/support/error.h"
#include "engine/support/text.h"

namespace tidemark {
namespace fs = std::filesystem;
namespace {

/// What write_file_atomically() leaves if it is killed.
bool is_draft(const fs::path& file) {
    return file.extension() == ".part";
}

/// A run uses its own copy of the tokenizer.
std::string format_run_model(Model frozen) {
    if (!tokenizer_path(frozen).empty()) {
        frozen.data["tokenizer"] = RunFolder::tokenizer_in("").string();
    }
    return format_model(frozen);
}

EventFile::Scalars scalars_of(const StepReport& report) {
    EventFile::Scalars scalars{
        {"train/loss", report.loss},
        {"train/lr", report.learning_rate},
        {"train/step_ms", report.milliseconds},
        {"memory/peak_bytes", static_cast<double>(report.measured_peak_bytes)}};
    if (!report.validation) {
        return scalars;
    }
    const Metrics& metrics = *report.validation;
    for (const auto& [name, value] : {std::pair{"loss", std::optional(metrics.loss)},
                                      {"accuracy", metrics.accuracy},
                                      {"dice", metrics.dice},
                                      {"mae", metrics.mae}}) {
        if (value) {
            scalars.emplace_back(fmt::format("validation/{}", name), *value);
        }
    }
    for (const auto& [name, value] : metrics.others) {
        scalars.emplace_back("validation/" + name, value);
    }
    for (std::size_t label = 0; label < metrics.dice_by_class.size(); ++label) {
        scalars.emplace_back(fmt::format("validation_dice/class_{}", label),
                             metrics.dice_by_class[label]);
    }
    return scalars;
}

}  // namespace

void RunFolder::check_vacant(const Path& folder) {
    std::error_code ignored;
    if (fs::exists(folder, ignored) &&
        !(fs::is_directory(folder, ignored) && fs::is_empty(folder, ignored))) {
        reject("{}: already exists, and a run never replaces anything; choose a new folder{}",
               folder.string(),
               fs::exists(checkpoint_in(folder), ignored) ? ", or resume this run" : "");
    }
}

bool RunFolder::holds_run(const Path& folder) {
    std::error_code ignored;
    return fs::exists(model_in(folder), ignored);
}

void RunFolder::clear_false_start(const Path& folder) {
    std::error_code ignored;
    if (!fs::exists(metrics_in(folder), ignored) || is_locked(metrics_in(folder)) ||
        !MetricsReader(metrics_in(folder)).read(1).reports.empty()) {
        return;
    }
    const std::array own{metrics_in(folder), source_in(folder),     weights_in(folder),
                         best_in(folder),    checkpoint_in(folder), ledger_in(folder),
                         info_in(folder),    tokenizer_in(folder)};
    const std::vector<Path> files(fs::directory_iterator(folder), {});
    if (std::ranges::all_of(files, [&](const Path& file) {
            return is_draft(file) || std::ranges::count(own, file) > 0;
        })) {
        for (const Path& file : files) {
            fs::remove_all(file);
        }
    }
}

RunFolder::RunFolder(Path folder, const Model& frozen, std::string_view source,
                     const std::function<void(const Path&)>& write_weights)
    : folder_(std::move(folder)), header_(metrics_header(TrainingSettings(frozen).monitor)) {
    check_vacant(folder_);
    // A new folder appears whole or not at all. One that the user has made is filled where it is.
    std::error_code ignored;
    const Path target = (fs::absolute(folder_) / "").lexically_normal().parent_path();
    const Path place = fs::exists(target, ignored)
                           ? target
                           : target.parent_path() /
                                 fmt::format(".{}.{}.part", target.filename().string(), ::gettid());
    const auto discard_draft = [&] {
        if (place != target) {
            fs::remove_all(place, ignored);
        }
    };
    try {
        remove_abandoned_drafts(target.parent_path(), ".");
        discard_draft();
        fs::create_directories(place);
        // Of two runs that start on one folder, only one can make this file, or move its draft
        // there.
        metrics_ = std::make_unique<NewFile>(metrics_in(place));
        metrics_->try_lock();
        metrics_->append(header_);
        write_file_atomically(source_in(place), source);
        if (const Path tokenizer = tokenizer_path(frozen); tokenizer.is_absolute()) {
            write_tokenizer_files(tokenizer_in(place), read_tokenizer_files(tokenizer));
        }
        if (write_weights) {
            write_weights(place);
        }
        write_file_atomically(model_in(place), format_run_model(frozen));
        if (place != target) {
            fs::rename(place, target);
        }
    } catch (const std::system_error& error) {
        discard_draft();
        reject("{}: cannot start a run here: {}", folder_.string(),
               lower_case(error.code().message()));
    } catch (...) {
        discard_draft();
        throw;
    }
}

RunFolder::RunFolder(Path folder) : folder_(std::move(folder)) {
    if (std::error_code ignored; !fs::exists(checkpoint_in(folder_), ignored)) {
        reject(
            "{}: has no checkpoint to resume from; to train on from its weights, give it as MODEL "
            "and choose a new folder",
            folder_.string());
    }
    try {
        metrics_ = std::make_unique<NewFile>(metrics_in(folder_), NewFile::Opening::extend);
    } catch (const std::system_error& error) {
        reject("{}: cannot be resumed: {}", folder_.string(), error.what());
    }
    if (!metrics_->try_lock()) {
        reject("{}: is being trained right now", folder_.string());
    }
}

void RunFolder::rewind(std::int64_t step, const Model& frozen) {
    for (const Path& file : std::vector<Path>(fs::directory_iterator(folder_), {})) {
        if (const Path kind = file.stem().stem().extension();
            is_draft(file) && (kind == ".safetensors" || kind == ".json")) {
            fs::remove(file);
        }
    }
    const Bytes size = metrics_size_before(metrics_in(folder_), step);
    metrics_->truncate(size);
    if (size == 0) {
        metrics_->append(metrics_header(TrainingSettings(frozen).monitor));
    }
    std::getline(std::ifstream(metrics_in(folder_)), header_);
    record_model(frozen);
}

void RunFolder::record_model(const Model& frozen) {
    write_file_atomically(model_in(folder_), format_run_model(frozen));
}

void RunFolder::log(const StepReport& report) {
    metrics_->append(format_metrics_row(report, header_));
    (events_ ? *events_ : events_.emplace(folder_, report.step))
        .write(report.step, scalars_of(report));
}

fs::path weights_at(const fs::path& path) {
    std::error_code ignored;
    if (!fs::is_directory(path, ignored)) {
        return path;
    }
    return read_run_info(path).stopped_early && fs::exists(RunFolder::best_in(path), ignored)
               ? RunFolder::best_in(path)
               : RunFolder::weights_in(path);
}

OpenedModel open_model(const fs::path& path) {
    OpenedModel opened{.file = path};
    if (std::error_code ignored; fs::is_directory(path, ignored)) {
        opened.file = RunFolder::model_in(path);
        if (!fs::exists(opened.file, ignored)) {
            reject("{}: is a folder, but not a run: it has no model.json", path.string());
        }
        opened.weights = weights_at(path);
    }
    within(opened.file.string(), [&] {
        opened.text = read_model_text(opened.file);
        opened.model = parse_model(opened.text);
    });
    if (const fs::path folder = opened.file.parent_path();
        opened.model.frozen && opened.file == RunFolder::model_in(folder)) {
        const RunInfo info = read_run_info(folder);
        std::error_code ignored;
        if (!info.data.empty() && fs::exists(folder / info.data, ignored)) {
            opened.model.data["path"] = info.data.string();
        }
    }
    // An imported run whose head is left to the data is not frozen yet.
    if (const WeightSource& own = opened.model.weights;
        (opened.weights.empty() || !opened.model.frozen) && !own.file.empty()) {
        opened.weights = weights_at(opened.file.parent_path() / own.file);
        opened.renames = own.renames;
        opened.keeps_what_fits = true;
    }
    const fs::path beside = fs::path(opened.file).replace_extension(".safetensors");
    if (std::error_code ignored;
        opened.model.frozen && opened.weights.empty() && fs::exists(beside, ignored)) {
        opened.weights = beside;
    }
    return opened;
}

RunConfig config_of(const OpenedModel& opened) {
    return {.model = anchored(opened.model, opened.file.parent_path()),
            .origin = opened.file.string(),
            .weights = opened.weights,
            .keeps_what_fits = opened.keeps_what_fits,
            .renames = opened.renames};
}

}  // namespace tidemark
