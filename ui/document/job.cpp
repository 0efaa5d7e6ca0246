#include "ui/document/job.h"

namespace tidemark::ui {

Job::Job() {
    timer_.setInterval(std::chrono::milliseconds(100));
    connect(&timer_, &QTimer::timeout, this, &Job::changed);
}

Job::~Job() {
    stop_.request_stop();
    pool_.waitForDone();
}

// Under the sanitizers, GCC 12 takes a new std::stop_source for uninitialised.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
void Job::drop() {
    std::exchange(stop_, {}).request_stop();
    timer_.stop();
    Q_EMIT changed();
}
#pragma GCC diagnostic pop

void Job::cancel() {
    if (is_running()) {
        drop();
        Q_EMIT failed(tr("%1 was cancelled").arg(description_));
    }
}

void Job::launch(QString description, std::function<Delivery(const Monitor&)> work) {
    drop();
    description_ = std::move(description);
    progress_ = std::make_shared<std::atomic<double>>();
    const Monitor monitor{
        stop_.get_token(), [progress = progress_](std::int64_t done, std::int64_t total) {
            *progress =
                static_cast<double>(done) / static_cast<double>(std::max<std::int64_t>(total, 1));
        }};
    pool_.start([this, monitor, work = std::move(work)] {
        Delivery delivery;
        try {
            monitor.check();
            delivery = work(monitor);
        } catch (const std::exception& error) {
            delivery = [this, reason = QString(error.what())] { Q_EMIT failed(reason); };
        }
        QMetaObject::invokeMethod(this,
                                  [this, stop = monitor.stop, delivery = std::move(delivery)] {
                                      if (!stop.stop_requested()) {
                                          drop();
                                          delivery();
                                      }
                                  });
    });
    timer_.start();
    Q_EMIT changed();
}

}  // namespace tidemark::ui
