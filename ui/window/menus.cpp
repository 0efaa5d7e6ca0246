#include <QActionGroup>
#include <QApplication>
#include <QDockWidget>
#include <QMenuBar>
#include <QMessageBox>
#include <QSettings>
#include <QToolBar>
#include <QToolButton>

#include "ui/canvas/canvas.h"
#include "ui/document/examples.h"
#include "ui/document/layout.h"
#include "ui/theme/icons.h"
#include "ui/theme/theme.h"
#include "ui/window/main_window.h"
#include "ui/window/model_actions.h"

namespace tidemark::ui {

void MainWindow::add_file_menu() {
    QMenu& menu = *menuBar()->addMenu(tr("&File"));
    menu.addAction(tr("&New"), QKeySequence::New, &files_, &FileActions::start_new);
    QAction* open =
        menu.addAction(icon("open"), tr("&Open…"), QKeySequence::Open, &files_, &FileActions::open);
    menu.addAction(tr("Open &Run…"), &files_, &FileActions::open_run);
    QMenu& examples = *menu.addMenu(tr("&Examples"));
    for (const QString& name : example_names()) {
        examples.addAction(name, &files_, [this, name] { files_.open_example(name); });
    }
    menu.addSeparator();
    QAction* save =
        menu.addAction(icon("save"), tr("&Save"), QKeySequence::Save, &files_, &FileActions::save);
    menu.addAction(tr("Save &As…"), QKeySequence("Ctrl+Shift+S"), &files_, &FileActions::save_as);
    menu.addSeparator();
    menu.addAction(tr("&Quit"), QKeySequence("Ctrl+Q"), this, &QWidget::close);
    toolbar_->addActions({open, save});
}

void MainWindow::add_edit_menu() {
    QMenu& menu = *menuBar()->addMenu(tr("&Edit"));
    QAction* undo = document_.undo_stack().createUndoAction(this, tr("&Undo"));
    QAction* redo = document_.undo_stack().createRedoAction(this, tr("&Redo"));
    undo->setIcon(icon("undo"));
    redo->setIcon(icon("redo"));
    undo->setShortcut(QKeySequence::Undo);
    redo->setShortcuts({QKeySequence("Ctrl+Shift+Z"), QKeySequence("Ctrl+Y")});
    menu.addActions({undo, redo});
    toolbar_->addActions({undo, redo});
    menu.addSeparator();
    menu.addAction(tr("Add a &Block…"), QKeySequence("Ctrl+B"), this, [this] {
        palette_dock_->show();
        palette_dock_->widget()->setFocus();
    });
    menu.addAction(tr("&Delete"), canvas_, &Canvas::delete_selected)
        ->setShortcuts({Qt::Key_Delete, Qt::Key_Backspace});
    menu.addAction(tr("Select &All"), QKeySequence::SelectAll, this, [this] {
        Selection ids;
        for (const Node& node : document_.list().nodes) {
            ids.insert(node.id);
        }
        document_.select(std::move(ids));
    });
    menu.addAction(tr("&Tidy Layout"), QKeySequence("Ctrl+L"), this, [this] {
        document_.edit_list(tr("Tidy layout"), lay_out);
        canvas_->fit();
    });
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
        document_.set_weights({});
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
    menu.addSeparator();
    for (const QDockWidget* dock : findChildren<QDockWidget*>()) {
        menu.addAction(dock->toggleViewAction());
    }
    menu.addSeparator();
    add_theme_menu(menu);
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
    QAction* pause = menu.addAction(icon("pause"), tr("&Pause"), QKeySequence(Qt::Key_F6), &runs_,
                                    &RunController::set_paused);
    QAction* stop = menu.addAction(icon("stop"), tr("&Stop"), QKeySequence(Qt::SHIFT | Qt::Key_F5),
                                   &runs_, &RunController::stop);
    pause->setCheckable(true);
    toolbar_->addSeparator();
    for (QAction* action : {train, pause, stop}) {
        toolbar_->addAction(action);
        auto* button = qobject_cast<QToolButton*>(toolbar_->widgetForAction(action));
        button->setToolButtonStyle(Qt::ToolButtonTextBesideIcon);
        button->setObjectName(action->iconText().toLower());
    }
    const auto follow_state = [=, this] {
        using enum RunController::State;
        const RunController::State state = runs_.state();
        train->setEnabled(state == idle || state == paused);
        pause->setEnabled(state == running || state == paused);
        pause->setChecked(state == paused);
        stop->setEnabled(state != idle && state != stopping);
    };
    connect(&runs_, &RunController::state_changed, this, follow_state);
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
