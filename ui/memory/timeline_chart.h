#pragma once

#include <optional>

#include "engine/support/system_memory.h"
#include "ui/memory/box_chart.h"

class QCPGraph;

namespace tidemark::ui {

/// The live bytes of a step, stacked by kind, with the curve of a plan that stores everything
/// behind them and a limit line that can be dragged.
class TimelineChart final : public BoxChart {
    Q_OBJECT

public:
    TimelineChart();

    /// In instructions and MiB, as aligned_curve() gives it.
    void set_stored_curve(std::vector<QPointF> curve);
    const std::vector<QPointF>& stored_curve() const { return stored_curve_; }
    /// `name` is "limit", or on a GPU "budget". Without one, the line waits at the top.
    void set_limit(std::optional<Bytes> limit, const QString& name);
    /// What the stack stands on; nothing on a GPU.
    void set_process(const ProcessPeak& process);
    void set_draggable(bool is_draggable) { is_draggable_ = is_draggable; }
    /// Where the line is, in MiB above the foot of the stack.
    double limit_height() const;
    /// What the line says while it is dragged.
    void set_preview(const QString& text) { preview_ = text; }
    QString limit_text() const;

signals:
    void limit_dragged(tidemark::Bytes bytes);
    void limit_dropped(tidemark::Bytes bytes);

private:
    void draw_marks(QCPPainter& painter, const Theme& theme) const override;
    void fit_axes() override;
    void style_graphs(const Theme& theme) override;
    QString describe(QPointF point) const override;
    bool can_grab(QPointF point) const override;
    void drag(QPointF point) override;
    void drop() override;

    void place_stored_curve();
    double top() const;
    void draw_process(QCPPainter& painter, const Theme& theme) const;

    QCPGraph* stored_;
    std::vector<QPointF> stored_curve_;
    std::optional<Bytes> limit_;
    QString limit_name_;
    ProcessPeak process_;
    bool is_draggable_ = true;
    std::optional<Bytes> dragged_;
    QString preview_;
};

}  // namespace tidemark::ui
