#pragma once

#include <QTabWidget>
#include <memory>

#include "ui/document/job.h"
#include "ui/runs/run_list.h"

class QLabel;

namespace tidemark::ui {

class Analyzer;
class LiveChart;
class PlotChart;
class RunFollower;

/// The places of the points that no other beats in both: a lower x, and a higher y. By rising x.
std::vector<std::size_t> find_best_trade_offs(const std::vector<QPointF>& points);

/// A list's runs side by side: curves and memory timelines of those selected, score against cost
/// for all, and what differs between two. Only the tab on show does any work.
class RunComparison : public QTabWidget {
    Q_OBJECT

public:
    static constexpr std::size_t max_overlaid = 12;

    RunComparison(RunList& list, const Analyzer& analyzer);
    ~RunComparison() override;

signals:
    void noticed(const QString& text);

protected:
    void showEvent(QShowEvent* event) override;
    void hideEvent(QHideEvent* event) override;

private:
    void show_tab();
    std::vector<const ListedRun*> overlaid() const;
    QString overlay_caption() const;
    void show_curves();
    void follow(const ListedRun& run, int place, const std::string& metric);
    void show_timelines();
    void show_trade_offs();
    void show_differences();

    RunList& list_;
    const Analyzer& analyzer_;
    LiveChart* losses_;
    LiveChart* scores_;
    PlotChart* timelines_;
    PlotChart* by_peak_;
    PlotChart* by_time_;
    QLabel* hint_;
    QTreeWidget* differences_;
    /// Of the points of the trade-offs' first traces.
    std::vector<std::filesystem::path> plotted_;
    std::vector<std::unique_ptr<RunFollower>> followers_;
    Job planning_;
};

}  // namespace tidemark::ui
