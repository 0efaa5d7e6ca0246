#pragma once

#include <QTimer>
#include <QWidget>
#include <optional>
#include <vector>

#include "engine/runtime/reports.h"
#include "ui/charts/curve.h"

namespace tidemark::ui {

class LiveChart;

/// A row of charts over the steps of a run.
class HistoryCharts : public QWidget {
    Q_OBJECT

public:
    void restart(const RunStart& start);
    void add(const std::vector<StepReport>& reports);
    /// Marks it on every chart. It comes before the steps that it applies to.
    void note(const PlanChange& change);

signals:
    void failed(const QString& reason);

protected:
    HistoryCharts();

    /// At the right of those so far.
    LiveChart* place(LiveChart* chart, int stretch);
    Bytes planned_peak_at(std::int64_t step) const;
    void showEvent(QShowEvent* event) override;

private:
    virtual void chart(const StepReport& report, bool is_first) = 0;
    virtual void redraw_after(const StepReport& last) = 0;

    void redraw();

    std::vector<LiveChart*> charts_;
    QTimer redraw_timer_;
    /// From each step on.
    std::map<std::int64_t, Bytes> planned_peaks_;
    std::optional<StepReport> last_;
};

/// The loss, the validation score, the peak memory and the step time.
class TrainingCharts final : public HistoryCharts {
    Q_OBJECT

public:
    TrainingCharts();

private:
    void chart(const StepReport& report, bool is_first) override;
    void redraw_after(const StepReport& last) override;

    LiveChart* loss_;
    LiveChart* score_;
    LiveChart* memory_;
    LiveChart* time_;
    SmoothedLoss smoothed_;
    std::optional<Metrics> validation_;
};

/// What each step asked of the arena, the allocator and the caches.
class AllocatorCharts final : public HistoryCharts {
    Q_OBJECT

public:
    AllocatorCharts();

private:
    void chart(const StepReport& report, bool is_first) override;
    void redraw_after(const StepReport& last) override;

    LiveChart* reuse_;
    LiveChart* allocations_;
};

}  // namespace tidemark::ui
