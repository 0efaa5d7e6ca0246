#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "engine/model/diagnostic.h"
#include "engine/support/bytes.h"

// What a run tells the outside, as plain values that can cross threads.

namespace tidemark {

/// A number for each of some blocks, by path.
using BlockFigures = std::map<std::string, double, std::less<>>;

struct Metrics {
    double loss = 0;
    /// From 0 to 1, over samples and positions. Set where the loss is a cross-entropy.
    std::optional<double> accuracy;
    std::int64_t samples = 0;
};

struct RunStart {
    std::string device;
    std::int64_t epochs = 0;
    /// The step at which the run will end.
    std::int64_t steps = 0;
    Bytes planned_peak_bytes = 0;
    /// Empty if the run writes nothing.
    std::filesystem::path folder;
};

struct StepReport {
    /// Both from 1.
    std::int64_t step = 0;
    std::int64_t epoch = 0;
    std::int64_t samples = 0;
    double loss = 0;
    /// Batching, the upload, the forward and backward passes and the update.
    double milliseconds = 0;
    /// Since the run began, with batching and validation and without pauses.
    double elapsed_seconds = 0;
    /// The most that the allocator has held.
    Bytes measured_peak_bytes = 0;
    /// The whole process, as the operating system sees it.
    Bytes process_bytes = 0;
    Bytes requested_bytes = 0;
    Bytes occupied_bytes = 0;
    std::int64_t allocations = 0;
    /// Cached blocks that found their buffers, and those that had to replace them.
    std::int64_t cache_hits = 0;
    std::int64_t cache_rebuilds = 0;
    /// Of each reversible block that rebuilds its input.
    BlockFigures reconstruction_errors;
    /// Measured in about one step a second, and empty in the others. Without inner blocks.
    BlockFigures block_milliseconds;
    /// Each is given once in a run.
    Diagnostics warnings;
    /// Set on the last step of an epoch or of the run.
    std::optional<Metrics> validation;
};

struct RunSummary {
    StepReport last;
    /// The mean over the samples of the last epoch, as far as it went.
    double epoch_loss = 0;
    double median_milliseconds = 0;
    Bytes planned_peak_bytes = 0;
    /// The most in any step after the first.
    std::int64_t allocations_per_step = 0;
    /// Over all training steps.
    std::int64_t cache_hits = 0;
    std::int64_t cache_rebuilds = 0;
    /// The worst in any step.
    BlockFigures reconstruction_errors;
    Diagnostics warnings;
    /// Whether it was told to stop before its end.
    bool stopped = false;
};

/// Hears from a run, on the run's own thread, and steers it.
class RunObserver {
public:
    virtual ~RunObserver() = default;

    virtual void started(const RunStart& /*start*/) {}
    virtual void stepped(const StepReport& /*report*/) {}
    virtual void notice(const std::string& /*text*/) {}
    /// Asked before each batch. It blocks to pause the run, and returns false to stop it.
    virtual bool proceed() { return true; }
};

}  // namespace tidemark
