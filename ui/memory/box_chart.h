#pragma once

#include <vector>

#include "ui/charts/chart.h"
#include "ui/memory/time_axis.h"

class QCPPainter;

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

/// Draws a step's memory against its time, as boxes in a colour for each kind of buffer. Its cursor
/// follows the mouse and the arrow keys.
class BoxChart : public Chart {
    Q_OBJECT

public:
    /// The series that follow those of the six kinds of buffer. They are strips below the floor.
    enum Mark : std::size_t { recompute = 6, phase };

    BoxChart(const QString& title, const QString& y_label);

    void set_boxes(std::vector<Box> boxes);
    const std::vector<Box>& boxes() const { return boxes_; }
    /// A step's boxes stay the same, but each measurement has its own times. Without a label the
    /// axis has no numbers.
    void set_times(TimeAxis times, const QString& label);
    const TimeAxis& times() const { return times_; }
    /// In instructions; none if negative.
    void set_cursor(double instruction);
    double cursor_instruction() const { return cursor_; }

    /// Fades all but the boxes of these blocks and of the blocks inside them. With none, all show.
    void highlight(std::vector<std::string> paths);
    bool is_faded(const Box& box) const;

    static QString name_of(std::size_t series);

signals:
    void cursor_moved(double instruction);
    /// `box` is null over empty space.
    void clicked(const tidemark::ui::Box* box);

protected:
    void add_legend();
    /// Above the boxes.
    virtual void draw_marks(QCPPainter& /*painter*/, const Theme& /*theme*/) const {}
    /// The boxes stand on this many MiB. The axis counts those too, and shows the top of them.
    void set_base(double base) { base_ = base; }
    double base() const { return base_; }
    /// Where what is shown of the base ends: 0 or below.
    double floor() const { return floor_; }
    /// From the floor, with room for any marks below that.
    void fit_memory_axis(double upper);
    /// Of the boxes, in MiB.
    double highest() const;
    void fit_axes() override;
    void style_graphs(const Theme& theme) override;
    QString describe(QPointF point) const override;

private:
    class Layer;

    void hover(QPointF point) override;
    void click(QPointF point) override;
    QByteArray csv() const override;
    void add_cursor_keys();
    const Box* box_at(QPointF point) const;

    std::vector<Box> boxes_;
    TimeAxis times_;
    double cursor_ = -1;
    double base_ = 0;
    double floor_ = 0;
    std::vector<std::string> highlighted_;
    std::vector<QColor> colors_;
    bool has_legend_ = false;
    int plot_height_ = 0;
};

}  // namespace tidemark::ui
