#pragma once

#include <map>
#include <optional>
#include <vector>

#include "ui/charts/chart.h"
#include "ui/charts/curve.h"

namespace tidemark::ui {

struct Series {
    enum class Style { faint, thin, solid, dashed, dashed_with_points };

    QString name;
    Style style = Style::solid;
    /// For Theme::nth_color(). Without it, the series takes the theme's own in its place.
    std::optional<int> color;
    bool is_in_legend = true;
};

/// Curves over the steps of a run.
class LiveChart final : public Chart {
    Q_OBJECT

public:
    enum class Scale {
        from_zero,
        fitted,
        /// Fitted, where a value is not positive or the user says so.
        logarithmic,
    };

    LiveChart(const QString& title, const QString& unit, std::vector<Series> series,
              Scale scale = Scale::from_zero);

    /// Starts over with other series.
    void set_series(std::vector<Series> series);
    void set_unit(const QString& unit);
    /// Empties the curves, for a run of this many steps.
    void restart(double steps);
    void clear(int series) { curves_.at(series) = {}; }
    void add(int series, double step, double value);
    /// Makes the axis go that far, with no point there.
    void reach(double step) { last_step_ = std::max(last_step_, step); }
    /// A line before that step, which hovering explains.
    void mark(double step, const QString& text);
    const std::map<double, QString>& marks() const { return marks_; }
    /// Null if no series has that name.
    const Curve* curve(const QString& name) const;

private:
    void fit_axes() override;
    void style_graphs(const Theme& theme) override;
    QString describe(QPointF point) const override;
    QByteArray csv() const override;
    QString csv_omissions() const override;

    void outline_curves();
    void fit_values();

    std::vector<Series> series_;
    /// The graphs hold only what is drawn of these.
    std::vector<Curve> curves_;
    double steps_ = 1;
    double last_step_ = 0;
    Scale scale_;
    std::map<double, QString> marks_;
};

}  // namespace tidemark::ui
