#include <QActionGroup>
#include <QApplication>
#include <QDockWidget>
#include <QFileDialog>
#include <QMenuBar>
#include <QMessageBox>
#include <QProcess>
#include <QSettings>
#include <QToolBar>
#include <QToolButton>

#include "ui/canvas/canvas.h"
#include "ui/canvas/navigation.h"
#include "ui/canvas/scene_image.h"
#include "ui/theme/icons.h"
#include "ui/theme/text.h"
#include "ui/theme/theme.h"
#include "ui/window/gallery.h"
#include "ui/window/main_window.h"
#include "ui/window/model_actions.h"

namespace tidemark::ui {

void MainWindow::add_file_menu() {
    QMenu& menu = *menuBar()->addMenu(tr("&File"));
    menu.addAction(tr("&New"), QKeySequence::New, &files_, &FileActions::start_new);
    menu.addAction(tr("New &Window"), QKeySequence("Ctrl+Shift+N"), this,
                   [] { QProcess::startDetached(QApplication::applicationFilePath(), {}); });
    QAction* open =
        menu.addAction(icon("open"), tr("&Open…"), QKeySequence::Open, &files_, &FileActions::open);
    menu.addAction(tr("Open &Run…"), &files_, &FileActions::open_run);
    add_recent_menu(menu);
    QAction* gallery = menu.addAction(
        icon("gallery"), tr("&Examples…"), QKeySequence("Ctrl+E"), this,
        [this] { open_gallery(this, [this](const QString& name) { files_.open_example(name); }); });
    menu.addSeparator();
    QAction* save =
        menu.addAction(icon("save"), tr("&Save"), QKeySequence::Save, &files_, &FileActions::save);
    menu.addAction(tr("Save &As…"), QKeySequence("Ctrl+Shift+S"), &files_, &FileActions::save_as);
    menu.addAction(tr("Save &Canvas as Image…"), this, &MainWindow::save_canvas);
    menu.addSeparator();
    menu.addAction(tr("&Import ONNX…"), &interop_, &InteropActions::choose_import);
    menu.addAction(tr("E&xport…"), QKeySequence("Ctrl+Shift+E"), &interop_,
                   &InteropActions::export_model);
    menu.addSeparator();
    menu.addAction(tr("&Quit"), QKeySequence("Ctrl+Q"), this, &QWidget::close);
    toolbar_->addActions({gallery, open, save});
}

void MainWindow::add_recent_menu(QMenu& file) {
    QMenu* menu = file.addMenu(tr("Open Recen&t"));
    connect(&file, &QMenu::aboutToShow, menu, [this, menu] {
        menu->clear();
        for (const QString& path : FileActions::recent_paths()) {
            menu->addAction(QString(path).replace("&", "&&"), this,
                            [this, path] { files_.open_path(path); });
        }
        menu->setEnabled(!menu->isEmpty());
    });
}

void MainWindow::save_canvas() {
    const QString file = QFileDialog::getSaveFileName(
        this, tr("Save the canvas"), document_.stem() + ".png", tr("Images (*.png *.svg)"));
    try {
        if (!file.isEmpty()) {
            document_.select({});
            save_image(canvas_->graph(), file);
        }
    } catch (const std::exception& error) {
        tell(error.what());
    }
}

void MainWindow::add_model_menu() {
    QMenu& menu = *menuBar()->addMenu(tr("&Model"));
    menu.addAction(tr("&Replace Blocks…"), QKeySequence("Ctrl+H"), this,
                   [this] { replace_blocks(document_, this); });
    menu.addAction(tr("&Delete Blocks…"), QKeySequence("Ctrl+Shift+H"), this,
                   [this] { delete_blocks(document_, this); });
    menu.addAction(tr("&Freeze Lazy Values"), this,
                   [this] { freeze_lazy_values(document_, analyzer_); });
    menu.addSeparator();
    menu.addAction(tr("Cache &All"), this, [this] { cache_all(document_); });
    menu.addAction(tr("&Clear Cache"), &runs_, &RunController::clear_cache);
    menu.addSeparator();
    QAction* reset = menu.addAction(tr("Reset &Weights"), this, [this] {
        document_.set_weights({}, {});
        tell(tr("The next run starts from the seed."));
    });
    connect(&document_, &Document::weights_changed, reset,
            [this, reset] { reset->setEnabled(!document_.weights().empty()); });
}

void MainWindow::add_view_menu() {
    QMenu& menu = *menuBar()->addMenu(tr("&View"));
    menu.addAction(tr("Zoom &In"), canvas_, [this] { canvas_->zoom_by(1.25); })
        ->setShortcuts({QKeySequence::ZoomIn, QKeySequence("Ctrl+=")});
    menu.addAction(tr("Zoom &Out"), QKeySequence::ZoomOut, canvas_,
                   [this] { canvas_->zoom_by(0.8); });
    toolbar_->addAction(menu.addAction(icon("fit"), tr("Show &All"), QKeySequence("Ctrl+0"),
                                       canvas_, &Canvas::fit));
    menu.addAction(tr("&Find Block…"), QKeySequence::Find, this,
                   [this] { find_block_by_name(document_, canvas_); });
    QAction* minimap = menu.addAction(tr("Mi&nimap"), QKeySequence("Ctrl+M"));
    minimap->setCheckable(true);
    minimap->setChecked(true);
    connect(minimap, &QAction::toggled, canvas_, [this](bool shown) {
        QSettings().setValue("minimap", shown);
        canvas_->show_minimap(shown);
    });
    minimap->setChecked(QSettings().value("minimap", true).toBool());
    add_tint_menu(menu);
    menu.addSeparator();
    QMenu& go = *menu.addMenu(tr("&Go To"));
    go.addAction(tr("Canvas"), QKeySequence("Alt+0"), canvas_, qOverload<>(&QWidget::setFocus));
    for (QDockWidget* dock : findChildren<QDockWidget*>()) {
        menu.addAction(dock->toggleViewAction());
        go.addAction(dock->windowTitle(), QKeySequence(QString("Alt+%1").arg(go.actions().size())),
                     dock, [dock] {
                         bring_up(dock);
                         dock->widget()->setFocus();
                     });
    }
    menu.addSeparator();
    add_theme_menu(menu);
}

void MainWindow::add_tint_menu(QMenu& view) {
    QMenu& menu = *view.addMenu(tr("Tint &Cards By"));
    auto* group = new QActionGroup(&menu);
    const auto add = [&](const QString& text, Tint tint) {
        QAction* action = group->addAction(
            menu.addAction(text, QKeySequence(QString("Ctrl+%1").arg(static_cast<int>(tint) + 1)),
                           this, [this, tint] {
                               canvas_->graph().set_tint(tint);
                               runs_.set_watching_gradients(tint == Tint::gradient);
                           }));
        action->setCheckable(true);
        action->setChecked(tint == Tint::none);
    };
    add(tr("&Nothing"), Tint::none);
    add(tr("Peak &Memory"), Tint::memory);
    add(tr("Step &Time"), Tint::time);
    add(tr("&Gradient Size"), Tint::gradient);
    canvas_menu_->addMenu(&menu);
}

void MainWindow::add_theme_menu(QMenu& view) {
    QMenu& menu = *view.addMenu(tr("&Theme"));
    auto* group = new QActionGroup(&menu);
    const QString chosen = QSettings().value("theme").toString();
    const auto add = [&](const QString& text, const QString& key, const Theme& theme) {
        QAction* action = group->addAction(menu.addAction(text, this, [key, &theme] {
            QSettings().setValue("theme", key);
            theme.apply();
        }));
        action->setCheckable(true);
        action->setChecked(key == chosen);
        if (action->isChecked()) {
            theme.apply();
        }
    };
    add(tr("As the &System"), "", Theme::of(system_palette_));
    add(tr("&Light"), "light", Theme::light());
    add(tr("&Dark"), "dark", Theme::dark());
}

void MainWindow::add_run_menu() {
    QMenu& menu = *menuBar()->addMenu(tr("&Run"));
    QAction* train =
        menu.addAction(icon("train"), tr("&Train"), QKeySequence(Qt::Key_F5), this, [this] {
            commit_typing(*this);
            runs_.train();
        });
    QAction* further =
        menu.addAction(tr("Train &Further"), QKeySequence(Qt::CTRL | Qt::Key_F5), this, [this] {
            commit_typing(*this);
            runs_.train_further();
        });
    further->setToolTip(tr("Starts a run from the last run's weights."));
    QAction* pause = menu.addAction(icon("pause"), tr("&Pause"), QKeySequence(Qt::Key_F6), &runs_,
                                    &RunController::set_paused);
    QAction* stop = menu.addAction(icon("stop"), tr("&Stop"), QKeySequence(Qt::SHIFT | Qt::Key_F5),
                                   &runs_, &RunController::stop);
    pause->setCheckable(true);
    toolbar_->addSeparator();
    for (QAction* action : {train, further, pause, stop}) {
        toolbar_->addAction(action);
        auto* button = qobject_cast<QToolButton*>(toolbar_->widgetForAction(action));
        button->setToolButtonStyle(Qt::ToolButtonTextBesideIcon);
        button->setObjectName(action->iconText().toLower());
    }
    const auto follow_state = [=, this] {
        using enum RunController::State;
        const RunController::State state = runs_.state();
        train->setEnabled(state == idle || state == paused);
        further->setEnabled(state == idle && document_.latest().file != document_.start().file);
        pause->setEnabled(state == running || state == paused);
        pause->setChecked(state == paused);
        stop->setEnabled(state != idle && state != stopping);
    };
    connect(&runs_, &RunController::state_changed, this, follow_state);
    connect(&document_, &Document::weights_changed, this, follow_state);
    follow_state();
}

void MainWindow::add_help_menu() {
    QMenu& menu = *menuBar()->addMenu(tr("&Help"));
    menu.addAction(tr("&About Tidemark"), this, [this] {
        QMessageBox::about(
            this, tr("About Tidemark"),
            tr("Tidemark %1\nA lab for neural networks that knows its peak memory before it "
               "trains.\n\nIts source is under the MIT licence. This program links "
               "QCustomPlot, and so is under the GPL, version 3.")
                .arg(QApplication::applicationVersion()));
    });
    menu.addAction(tr("About &Qt"), qApp, &QApplication::aboutQt);
}

}  // namespace tidemark::ui
