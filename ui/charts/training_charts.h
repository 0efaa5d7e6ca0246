#pragma once

#include <QTimer>
#include <QWidget>
#include <optional>
#include <vector>

#include "engine/runtime/reports.h"

namespace tidemark::ui {

class LiveChart;

/// Loss, peak memory, buffer reuse and allocations, side by side.
class TrainingCharts : public QWidget {
    Q_OBJECT

public:
    TrainingCharts();

    void restart(const RunStart& start);
    void add(const std::vector<StepReport>& reports);

signals:
    void failed(const QString& reason);

protected:
    void showEvent(QShowEvent* event) override;

private:
    void redraw();

    LiveChart* loss_;
    LiveChart* memory_;
    LiveChart* reuse_;
    LiveChart* allocations_;
    QTimer redraw_timer_;
    Bytes planned_peak_ = 0;
    std::optional<StepReport> last_;
    std::optional<Metrics> validation_;
};

}  // namespace tidemark::ui
