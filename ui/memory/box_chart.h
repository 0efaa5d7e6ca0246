#pragma once

#include <vector>

#include "ui/charts/chart.h"

namespace tidemark::ui {

/// A rectangle of memory by time.
struct Box {
    /// In instructions across and MiB up; its top() is its low edge.
    QRectF area;
    /// A place in the chart's legend; beyond it for a mark.
    std::size_t series = 0;
    /// For hovering and for the CSV.
    QString name;
    /// Written on it, where there is room.
    QString label;
    std::string block;
};

/// Draws a step's memory as boxes, in a colour for each kind of buffer.
class BoxChart final : public Chart {
    Q_OBJECT

public:
    /// The series that follow those of the six kinds of buffer.
    enum Mark : std::size_t { recompute = 6, phase, line };

    BoxChart(const QString& title, const QString& y_label, bool has_legend);

    void set_boxes(std::vector<Box> boxes);
    const std::vector<Box>& boxes() const { return boxes_; }
    /// Fades all but the boxes of these blocks and of the blocks inside them. With none, all show.
    void highlight(std::vector<std::string> paths);
    bool is_faded(const Box& box) const;

    static QString name_of(std::size_t series);

signals:
    /// `box` is null over empty space. `slack` is how many instructions a few pixels make.
    void clicked(double instruction, double slack, const tidemark::ui::Box* box);

private:
    class Layer;

    void fit_axes() override;
    void style_graphs(const Theme& theme) override;
    QString describe(QPointF point) const override;
    void click(QPointF point) override;
    QByteArray csv() const override;
    const Box* box_at(QPointF point) const;

    std::vector<Box> boxes_;
    std::vector<std::string> highlighted_;
    std::vector<QColor> colors_;
};

}  // namespace tidemark::ui
