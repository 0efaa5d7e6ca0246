#pragma once

#include <condition_variable>
#include <mutex>
#include <stop_token>
#include <string>
#include <thread>
#include <variant>
#include <vector>

#include "engine/backends/devices/devices.h"
#include "engine/runs/training_run.h"

namespace tidemark {

struct RunNotice {
    std::string text;
};

struct RunReplanned {
    PlanChange change;
    /// With the memory settings that now hold.
    Model model;
};

struct RunFailure {
    std::string message;
    /// The path of the block at fault, if one is.
    std::string block;
};

/// A run's last event is a RunSummary or a RunFailure.
using RunEvent =
    std::variant<RunStart, StepReport, RunReplanned, RunNotice, RunSummary, RunFailure>;

/// One run on a thread of its own, which alone touches the session. Commands go in and values come
/// out, and no call here waits for the run, except that destruction stops it and lets it save.
class EngineThread : private RunObserver {
public:
    EngineThread(TrainingJob job, DeviceChoice device);

    /// These take effect once the batch in hand is done.
    void set_paused(bool paused);
    void stop();
    void clear_cache();
    void set_watch(Watch watch);
    /// Of several before one step, the last counts.
    void set_memory_settings(Model edited);

    /// The events since the last call, in order.
    std::vector<RunEvent> take_events();

private:
    void work(const TrainingJob& job, const DeviceChoice& device);
    void post(RunEvent event);

    void started(const RunStart& start) override { post(start); }
    void stepped(const StepReport& report) override { post(report); }
    void notice(const std::string& text) override { post(RunNotice{text}); }
    bool proceed() override;
    Watch watch() override;
    std::optional<Model> take_memory_settings() override;
    void replanned(const PlanChange& change, const Model& model) override {
        post(RunReplanned{change, model});
    }

    std::mutex mutex_;
    std::condition_variable_any resumed_;
    bool paused_ = false;
    bool clears_cache_ = false;
    Watch watch_;
    std::optional<Model> memory_settings_;
    std::shared_ptr<DevicePool> pool_;
    std::vector<RunEvent> events_;
    std::stop_token stop_;
    /// Last, so that it starts after the rest is made and ends before the rest is gone.
    std::jthread thread_;
};

}  // namespace tidemark
