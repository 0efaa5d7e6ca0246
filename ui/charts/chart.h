#pragma once

#include <QWidget>

class QCPTextElement;
class QCustomPlot;

namespace tidemark::ui {

struct Theme;

/// What all charts share: a title with a caption, a legend, the theme, hover, zoom and saving. It
/// keeps its axes fitted until the user zooms or pans, and again after a double click.
class Chart : public QWidget {
    Q_OBJECT

public:
    /// Shows what has changed, with a line of text beside the title.
    void redraw(const QString& caption);
    /// As PNG, PDF or CSV, by the file's suffix. Throws if it cannot be written.
    void save(const QString& file) const;

signals:
    void failed(const QString& reason);

protected:
    Chart(const QString& title, const QString& x_label, const QString& y_label);

    QCustomPlot& plot() const { return *plot_; }
    void follow() { follows_ = true; }
    /// A subclass calls it once its graphs are there.
    void apply_theme();
    void changeEvent(QEvent* event) override;

private:
    // Points are in the axes' units.

    virtual void fit_axes() = 0;
    virtual void style_graphs(const Theme& theme) = 0;
    /// Plain text for a tooltip.
    virtual QString describe(QPointF point) const = 0;
    virtual void click(QPointF /*point*/) {}
    virtual QByteArray csv() const = 0;

    void arrange(const QString& title);
    void watch_mouse();
    void ask_to_save();

    QCustomPlot* plot_;
    QCPTextElement* title_ = nullptr;
    QCPTextElement* caption_ = nullptr;
    QPoint pressed_at_;
    bool follows_ = true;
};

}  // namespace tidemark::ui
