#pragma once

#include <functional>
#include <string>

#include "tests/support/files.h"
#include "ui/canvas/canvas.h"
#include "ui/window/main_window.h"

namespace tidemark::testing {

/// A classifier with these training settings, saved beside its data.
OpenedModel stripes(const Scratch& scratch, const std::string& training);

/// A window of its own, used only as a person would use it: with the mouse and the keys.
class Driver {
public:
    explicit Driver(OpenedModel opened = {});

    ui::MainWindow& window() { return window_; }
    ui::Document& document() { return window_.document(); }
    ui::Canvas& canvas() { return *window_.findChild<ui::Canvas*>(); }
    const Scratch& scratch() const { return home_; }

    /// The widget with that object name that is on show.
    template <class Widget>
    Widget& shown(const QString& name) {
        for (Widget* widget : window_.findChildren<Widget*>(name)) {
            if (widget->isVisible()) {
                return *widget;
            }
        }
        throw std::runtime_error("nothing on show is called " + name.toStdString());
    }

    const std::vector<std::string>& sources(std::string_view id);
    const ui::WireItem& wire_into(std::string_view reader);
    bool has_overlaps();
    const ui::BlockItem& block(std::string_view id);
    /// The shape written on the wire into a block.
    QString label_into(std::string_view reader) { return wire_into(reader).label(); }

    /// A type of block or an entry's title, to a point of the canvas in pixels.
    void drag_from_palette(const QString& type, QPoint to);
    /// Between two points of the scene.
    void drag(QPointF from, QPointF to);
    void wire(std::string_view source, std::string_view reader);
    void click(QPointF point, Qt::KeyboardModifiers modifiers = {});
    void click(std::string_view id, Qt::KeyboardModifiers modifiers = {});
    void select(const std::vector<std::string>& ids);
    void double_click(QPointF point);
    void double_click(std::string_view id);
    void press_button(const QString& name);
    /// By its text in a menu, less the ampersand.
    void trigger(const QString& action);
    void press_keys(const QKeySequence& keys);
    /// Types into the search that has popped up, or the field that has the focus, and presses
    /// Enter.
    void enter_text(const QString& text);
    /// With Tab, after the selected block.
    void add(const QString& query);
    /// By its tab.
    void enter(ui::Workspace workspace);
    /// A dock, in the workspace that is open.
    void open_panel(const QString& title);
    /// Of the inspector, in Build.
    void open_page(const QString& title);
    void type_into(const QString& field, const QString& text);
    void choose(const QString& field, const QString& choice);

    /// Does `answer` to the next dialog that opens.
    void on_dialog(const std::function<void(QWidget&)>& answer);
    void on_file_dialog(const std::filesystem::path& file);

    /// Waits for the data to be loaded and the memory planned.
    bool settle();
    bool wait_until_idle();
    /// Presses that button of the toolbar, waits for the run to end, and goes back to Build.
    bool train_to_the_end(const QString& button = "Train");

private:
    /// Points Qt's folders for settings and data into the scratch folder.
    struct Home : Scratch {
        Home();
    };

    Home home_;
    ui::MainWindow window_;
};

}  // namespace tidemark::testing
