#include "engine/runs/engine_thread.h"

#include <utility>

#include "engine/train/divergence.h"

namespace tidemark {

EngineThread::EngineThread(TrainingJob job, DeviceChoice device)
    : pool_(job.config.pool),
      thread_([this, job = std::move(job),
               device = std::move(device)](const std::stop_token& stop) mutable {
          stop_ = job.config.stop = stop;
          work(job, device);
      }) {}

void EngineThread::set_paused(bool paused) {
    const std::scoped_lock lock(mutex_);
    paused_ = paused;
    resumed_.notify_all();
}

void EngineThread::stop() {
    thread_.request_stop();
}

void EngineThread::clear_cache() {
    const std::scoped_lock lock(mutex_);
    clears_cache_ = true;
    resumed_.notify_all();
}

void EngineThread::set_watch(Watch watch) {
    const std::scoped_lock lock(mutex_);
    watch_ = std::move(watch);
}

void EngineThread::set_memory_settings(Model edited) {
    const std::scoped_lock lock(mutex_);
    memory_settings_ = std::move(edited);
}

std::vector<RunEvent> EngineThread::take_events() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(events_, {});
}

void EngineThread::work(const TrainingJob& job, const DeviceChoice& device) {
    try {
        post(run_training(job, *open_device(device), *this));
    } catch (const Stopped&) {
        post(RunSummary{.stopped = true});  // while planning, so there is no RunStart
    } catch (const Divergence& error) {
        post(RunFailure{error.what(), error.block()});
    } catch (const std::exception& error) {
        post(RunFailure{error.what()});
    }
}

void EngineThread::post(RunEvent event) {
    const std::scoped_lock lock(mutex_);
    events_.push_back(std::move(event));
}

bool EngineThread::proceed() {
    std::unique_lock lock(mutex_);
    resumed_.wait(lock, stop_, [this] {
        if (std::exchange(clears_cache_, false) && pool_) {
            pool_->clear_cache();
        }
        return !paused_;
    });
    return !stop_.stop_requested();
}

Watch EngineThread::watch() {
    const std::scoped_lock lock(mutex_);
    return watch_;
}

std::optional<Model> EngineThread::take_memory_settings() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(memory_settings_, {});
}

}  // namespace tidemark
