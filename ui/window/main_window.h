#pragma once

#include <QMainWindow>

#include "ui/document/analyzer.h"
#include "ui/document/autosave.h"
#include "ui/document/document.h"
#include "ui/palette/library.h"
#include "ui/runs/run_controller.h"
#include "ui/runs/run_follower.h"
#include "ui/window/file_actions.h"
#include "ui/window/interop_actions.h"

class QLabel;

namespace tidemark::ui {

class Canvas;
class Inspector;

/// Puts the panels together, and gives them their menus and toolbar.
class MainWindow : public QMainWindow {
    Q_OBJECT

public:
    explicit MainWindow(OpenedModel opened, const DeviceChoice& device = {});
    ~MainWindow() override;

    Document& document() { return document_; }
    const Analyzer& analyzer() const { return analyzer_; }
    const RunController& runs() const { return runs_; }

protected:
    void closeEvent(QCloseEvent* event) override;
    void dragEnterEvent(QDragEnterEvent* event) override;
    void dropEvent(QDropEvent* event) override;

private:
    static void bring_up(QDockWidget* dock);
    QDockWidget* add_dock(const QString& title, QWidget* content, Qt::DockWidgetArea area);
    /// At the bottom. Its content is hidden, and so does no work, while another tab is in front.
    QDockWidget* add_idling_dock(const QString& title, QWidget* content);
    void add_canvas();
    void add_palette();
    void add_inspector();
    void add_bottom_panels();
    QDockWidget* add_charts_panel();
    QDockWidget* add_problems_panel();
    void open_dropped(const QString& path);
    void add_status_bar();
    // In menus.cpp.
    void add_file_menu();

    void add_model_menu();
    void add_view_menu();
    void add_run_menu();
    void add_help_menu();
    void add_recent_menu(QMenu& file);
    void add_tint_menu(QMenu& view);
    void add_theme_menu(QMenu& view);
    void save_canvas();

    // In edit_menus.cpp.
    void add_edit_menu();
    void add_blocks_menu();
    /// It is enabled while blocks are selected, and is in the canvas's menu too.
    void add_selection_action(QMenu& menu, const QString& text, const QKeySequence& keys,
                              const std::function<void()>& act);
    void save_group();
    void apply_first_fix();
    void tell(const QString& message);

    /// Taken before any theme of ours replaces it.
    QPalette system_palette_;
    Document document_;
    Analyzer analyzer_;
    RunController runs_;
    RunFollower follower_;
    FileActions files_;
    InteropActions interop_;
    Autosave autosave_;
    Library library_;
    Canvas* canvas_ = nullptr;
    Inspector* inspector_ = nullptr;
    QMenu* canvas_menu_ = nullptr;
    QToolBar* toolbar_ = nullptr;
    QDockWidget* palette_dock_ = nullptr;
    /// A passing message, beside the run's status rather than over it.
    QLabel* notice_ = nullptr;
    QTimer notice_timer_;
};

}  // namespace tidemark::ui
