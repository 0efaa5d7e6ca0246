#pragma once

#include <QWidget>
#include <vector>

class QCPTextElement;
class QCustomPlot;

namespace tidemark::ui {

struct Series {
    enum class Style { thin, solid, dashed, dashed_with_points };

    QString name;
    Style style = Style::solid;
};

/// Curves over the steps of a run. It follows new values until the user zooms or pans, and again
/// after a double click.
class LiveChart : public QWidget {
    Q_OBJECT

public:
    LiveChart(const QString& title, QString unit, std::vector<Series> series);

    /// Empties the curves, for a run of this many steps.
    void restart(double steps);
    void add(int series, double step, double value);
    /// Shows what has been added, with a line of text under the title.
    void redraw(const QString& caption);

    /// As PNG, PDF or CSV, by the file's suffix. Throws if it cannot be written.
    void save(const QString& file) const;

signals:
    void failed(const QString& reason);

protected:
    void changeEvent(QEvent* event) override;

private:
    void arrange(const QString& title);
    void apply_theme();
    void follow_values();
    void show_values_at(const QMouseEvent* event);
    void ask_to_save();
    QByteArray csv() const;

    QString unit_;
    std::vector<Series> series_;
    QCustomPlot* plot_;
    QCPTextElement* title_ = nullptr;
    QCPTextElement* caption_ = nullptr;
    double steps_ = 1;
    double last_step_ = 0;
    double highest_ = 0;
    bool follows_ = true;
};

}  // namespace tidemark::ui
