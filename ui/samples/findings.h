#pragma once

#include "engine/backends/devices/devices.h"
#include "engine/infer/evaluation.h"
#include "ui/samples/bar_list.h"
#include "ui/samples/tile.h"

namespace tidemark::ui {

// What the Results panel shows, worked out off the window's thread. Both throw as evaluate() does.

struct TrainedModel {
    std::filesystem::path run;
    /// Its best weights rather than its latest.
    bool best = false;
    DeviceChoice device;
};

struct Findings {
    Evaluation evaluation;
    std::vector<Tile> mistakes;
    /// What the mistakes' images and captions are.
    QString key;
};

Findings evaluate_run(const TrainedModel& trained, const Theme& theme, const Monitor& monitor);

struct Verdict {
    Tile tile;
    /// The likeliest classes, the shares of a mask, or the first values.
    std::vector<Bar> bars;
};

Verdict judge_file(const TrainedModel& trained, const std::filesystem::path& file,
                   const Theme& theme, const Monitor& monitor);

}  // namespace tidemark::ui
