#pragma once

#include <QObject>
#include <QThreadPool>
#include <QTimer>
#include <atomic>
#include <functional>
#include <memory>

#include "engine/support/monitor.h"

namespace tidemark::ui {

/// One piece of slow work at a time, off the window's thread. Starting another drops the last.
class Job : public QObject {
    Q_OBJECT

public:
    Job();
    /// Waits for the work to notice that it is stopped.
    ~Job() override;

    /// `work` takes a Monitor, and must own all that it touches. `done` gets its result on this
    /// thread.
    template <class Work, class Done>
    void start(QString description, Work work, Done done) {
        launch(
            std::move(description),
            [work = std::move(work), done = std::move(done)](const Monitor& monitor) -> Delivery {
                return [done, result = work(monitor)] { done(result); };
            });
    }
    /// Unlike cancel(), it does not emit failed().
    void drop();
    void cancel();

    bool is_running() const { return timer_.isActive(); }
    const QString& description() const { return description_; }
    /// From 0 to 1.
    double progress() const { return progress_ ? progress_->load() : 0; }

signals:
    /// It has started, come further or ended.
    void changed();
    /// The work threw, or was cancelled.
    void failed(const QString& reason);

private:
    using Delivery = std::function<void()>;

    void launch(QString description, std::function<Delivery(const Monitor&)> work);

    QString description_;
    std::stop_source stop_;
    std::shared_ptr<std::atomic<double>> progress_;
    QTimer timer_;
    /// Its own, so that long work does not hold up planning.
    QThreadPool pool_;
};

}  // namespace tidemark::ui
