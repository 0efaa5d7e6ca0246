#pragma once

#include <QWidget>

#include "ui/memory/adviser.h"

namespace tidemark::ui {

class BoxChart;
class PlanBar;
class RunController;
class TimelineChart;

/// The memory inside one training step: a real one while there is a run, and else the one that is
/// predicted for the document. It does no work while it is hidden.
class MemoryPanel : public QWidget {
    Q_OBJECT

public:
    MemoryPanel(Document& document, const Analyzer& analyzer, const RunController& runs);

    /// Empty until they are worked out.
    const std::vector<TradeOff>& trade_offs() const { return alternatives_.trade_offs; }

    /// Goes back to the prediction, unless a run is under way.
    void forget_run();

signals:
    void failed(const QString& reason);
    /// What each block holds at the cursor, and what all of them hold at the peak. Empty if there
    /// is no cursor on show.
    void held(const tidemark::PerBlock& bytes, double peak_bytes);

protected:
    void showEvent(QShowEvent* event) override;
    void hideEvent(QHideEvent* event) override;

private:
    void watch_charts();
    void watch_sources();
    void refresh();
    void show_plan();
    void show_times();
    void show_limit(const Model& model);
    void show_stored_curve();
    void show_selection();
    void move_cursor(double instruction);
    void select_holders();

    /// Whether the step on show is of the open model, so that edits and the canvas go with it.
    bool is_of_document() const;
    /// The setting that the line stands for: "limit" or, as that leaves out a GPU's memory,
    /// "budget".
    const char* bound_name() const { return is_on_host() ? "limit" : "budget"; }
    bool is_on_host() const;
    /// The plan that the limit line selects there; null until the trade-offs are known.
    const TradeOff* trade_off_at(Bytes line) const;
    void preview_limit(Bytes line);
    void set_limit(Bytes line);

    Document& document_;
    const Analyzer& analyzer_;
    const RunController& runs_;
    Adviser adviser_;
    PlanBar* bar_;
    TimelineChart* stack_;
    BoxChart* map_;
    /// The run's latest, until the run is over and the document differs from it.
    std::optional<StepProfile::Part> measured_;
    ProcessPeak measured_process_;
    /// What the charts show; null while there is no plan.
    std::shared_ptr<const MemoryTimeline> timeline_;
    std::vector<Bytes> live_;
    Alternatives alternatives_;
    /// The model that those are of, or are being found for, less that setting.
    std::optional<Model> alternatives_of_;
    std::shared_ptr<const DataSpec> alternatives_data_;
    Bytes alternatives_resident_ = 0;
};

}  // namespace tidemark::ui
