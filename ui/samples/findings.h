#pragma once

#include "engine/backends/devices/devices.h"
#include "engine/infer/evaluation.h"
#include "engine/infer/generation.h"
#include "ui/charts/scatter_chart.h"
#include "ui/samples/bar_list.h"
#include "ui/samples/tile.h"

namespace tidemark::ui {

// What the Results panel shows, worked out off the window's thread. All throw as evaluate() does.

struct TrainedModel {
    std::filesystem::path run;
    /// Its best weights rather than its latest.
    bool best = false;
    DeviceChoice device;
    /// In place of its own.
    std::optional<double> threshold;
};

constexpr std::int64_t max_estimated_samples = 2'000;

struct Findings {
    Evaluation evaluation;
    std::vector<Tile> mistakes;
    /// What the mistakes' images and captions are.
    QString key;
    /// Of the first samples, where each has a few values.
    std::vector<Estimate> estimates;
    /// For each of the report's scans.
    QStringList scan_names;
    /// Set for a model that has one.
    std::optional<double> threshold;
    Generates generates = Generates::nothing;
    bool has_chat_template = false;
};

Findings evaluate_run(const TrainedModel& trained, const Theme& theme, const Monitor& monitor);

/// Shows the prompt and what a language model writes after it, piece by piece; or, for a chat, its
/// answer.
void continue_text(const TrainedModel& trained, const QString& prompt, bool is_chat,
                   const Sampling& sampling, const std::function<void(const std::string&)>& show,
                   const Monitor& monitor);

std::vector<Tile> draw_from_flow(const TrainedModel& trained, const Sampling& sampling,
                                 const Theme& theme, const Monitor& monitor);

/// Each held-out prediction beside its truth, as `tidemark eval --out` writes them.
void save_held_out(const TrainedModel& trained, const std::filesystem::path& out,
                   const Monitor& monitor);

struct Predictions {
    /// Of the first samples.
    std::vector<Tile> tiles;
    std::int64_t samples = 0;
    /// For a single sample: the likeliest classes, the shares of a mask, or the first values.
    std::vector<Bar> bars;
    /// What the reader found and guessed.
    QString notes;
    bool are_masks = false;
};

/// For a file or a folder.
Predictions preview_predictions(const TrainedModel& trained, const std::filesystem::path& samples,
                                const Theme& theme, const Monitor& monitor);

/// Of all the samples, as `tidemark predict` writes them.
void save_predictions(const TrainedModel& trained, const std::filesystem::path& samples,
                      const std::filesystem::path& out, const Monitor& monitor);

}  // namespace tidemark::ui
