#pragma once

#include <QWidget>

class QCPTextElement;
class QCustomPlot;
class QLabel;

namespace tidemark::ui {

struct Theme;

/// What all charts share: a title with a caption, a legend, the theme, hover, zoom and saving. A
/// click on the legend hides a curve. It keeps its axes fitted until the user zooms or pans, and
/// again after a double click.
class Chart : public QWidget {
    Q_OBJECT

public:
    /// Shows what has changed, with a line of text beside the title.
    void redraw(const QString& caption);
    /// Shows that text in place of the axes, until the next redraw().
    void show_placeholder(const QString& text);
    void set_title(const QString& title);
    const QString& caption() const { return caption_text_; }
    /// Zooming or panning either chart then moves both, and their plots line up.
    void share_x_axis(Chart& other);
    /// As PNG, PDF or CSV, by the file's suffix. Throws if it cannot be written.
    void save(const QString& file) const;

signals:
    /// Saving failed, or left something out.
    void noticed(const QString& text);

protected:
    Chart(const QString& title, const QString& x_label, const QString& y_label);

    QCustomPlot& plot() const { return *plot_; }
    void follow() { follows_ = true; }
    /// With the caption as it is.
    void refresh();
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
    virtual void hover(QPointF /*point*/) {}
    /// Whether a press there takes hold of something. The mouse then drags that, and does not pan.
    virtual bool can_grab(QPointF /*point*/) const { return false; }
    virtual void drag(QPointF /*point*/) {}
    virtual void drop() {}
    virtual QByteArray csv() const = 0;
    /// What that table lacks; empty for nothing.
    virtual QString csv_omissions() const { return {}; }

    void arrange(const QString& title);
    void watch_mouse();
    void add_actions();
    void follow_mouse(const QMouseEvent& event);
    QPointF point_of(const QMouseEvent& event) const;
    bool is_inside(const QMouseEvent& event) const;
    void style_legend();
    void fit_caption();
    void show_axes(bool shown);
    void ask_to_save();

    QCustomPlot* plot_;
    QCPTextElement* title_ = nullptr;
    QCPTextElement* caption_ = nullptr;
    QLabel* placeholder_ = nullptr;
    QString caption_text_;
    QPoint pressed_at_;
    bool is_dragging_ = false;
    bool follows_ = true;
};

}  // namespace tidemark::ui
