#pragma once

#include <optional>
#include <vector>

#include "ui/charts/chart.h"

namespace tidemark::ui {

struct Trace {
    enum class Style { line, faint_line, line_with_dots, dots, rings };

    /// An empty one is not in the legend.
    QString name;
    /// In the order in which a line joins them.
    std::vector<QPointF> points;
    Style style = Style::line;
    /// For Theme::nth_color(). Without it, the accent.
    std::optional<int> color;
    /// What hovering says of each point, if anything.
    QStringList labels;
};

/// Lines and points that do not change once they are drawn.
class PlotChart final : public Chart {
    Q_OBJECT

public:
    enum class Axes {
        fitted,
        from_zero,
        /// Both from 0 to 1.
        unit,
        /// The same, over the line where they are equal.
        unit_with_diagonal,
        /// Both logarithmic.
        logarithmic,
    };

    PlotChart(const QString& title, const QString& x_label, const QString& y_label, Axes axes);

    void set_traces(std::vector<Trace> traces);
    void set_y_label(const QString& label);
    const std::vector<Trace>& traces() const { return traces_; }

signals:
    /// A click on a point, or near it.
    void picked(int trace, int point);

private:
    void fit_axes() override;
    void style_graphs(const Theme& theme) override;
    QString describe(QPointF point) const override;
    void click(QPointF point) override;
    QByteArray csv() const override;

    /// The trace and the point, among those on show.
    std::optional<std::pair<int, int>> find_near(QPointF point) const;

    Axes axes_;
    std::vector<Trace> traces_;
};

}  // namespace tidemark::ui
