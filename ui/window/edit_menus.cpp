#include <QApplication>
#include <QClipboard>
#include <QDockWidget>
#include <QMenuBar>
#include <QToolBar>

#include "engine/model/property_text.h"
#include "ui/canvas/canvas.h"
#include "ui/document/layout.h"
#include "ui/document/selection_commands.h"
#include "ui/inspector/inspector.h"
#include "ui/theme/icons.h"
#include "ui/theme/text.h"
#include "ui/window/main_window.h"

namespace tidemark::ui {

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

    const auto copy = [this] { QApplication::clipboard()->setText(commands::copy(document_)); };
    add_selection_action(menu, tr("Cu&t"), QKeySequence::Cut, [this, copy] {
        copy();
        commands::remove(document_);
    });
    add_selection_action(menu, tr("&Copy"), QKeySequence::Copy, copy);
    canvas_menu_->addAction(menu.addAction(tr("&Paste"), QKeySequence::Paste, this, [this] {
        commands::paste(document_, QApplication::clipboard()->text(), canvas_->cursor_point());
    }));
    add_selection_action(menu, tr("Dup&licate"), QKeySequence("Ctrl+D"),
                         [this] { commands::duplicate(document_); });
    QAction* remove = menu.addAction(
        tr("&Delete"), this, [this] { commands::delete_selected(document_, canvas_->graph()); });
    remove->setShortcuts({Qt::Key_Delete, Qt::Key_Backspace});
    canvas_menu_->addAction(remove);
    canvas_menu_->addSeparator();
    menu.addSeparator();
    QAction* select_all = menu.addAction(tr("Select &All"), QKeySequence::SelectAll, this,
                                         [this] { document_.select(ids_of(document_.list())); });
    // In a list of runs or blocks, these keys mean that list.
    for (QAction* action : {remove, select_all}) {
        action->setShortcutContext(Qt::WidgetShortcut);
        canvas_->addAction(action);
    }
    menu.addAction(tr("T&idy Layout"), QKeySequence("Ctrl+L"), this, [this] {
        document_.edit_list(tr("Tidy layout"), lay_out);
        canvas_->fit();
    });
}

void MainWindow::add_blocks_menu() {
    QMenu& menu = *menuBar()->addMenu(tr("&Blocks"));
    canvas_menu_->addAction(menu.addAction(tr("&Add…") + "\tTab", canvas_, &Canvas::pick_block));
    menu.addAction(tr("Search the &Palette"), QKeySequence("Ctrl+B"), this, [this] {
        palette_dock_->show();
        palette_dock_->widget()->setFocus();
    });
    add_selection_action(menu, tr("&Edit Properties"), QKeySequence("Ctrl+I"), [this] {
        inspector_->parentWidget()->show();
        inspector_->focus_properties();
    });
    add_selection_action(menu, tr("Re&name…"), QKeySequence(Qt::Key_F2), [this] {
        document_.select({*document_.selection().begin()});
        canvas_->ask(tr("id"), qt(*document_.selection().begin()),
                     [this](const QString& id) { commands::rename(document_, id); });
    });
    add_selection_action(menu, tr("&Bypass"), QKeySequence("Ctrl+/"),
                         [this] { commands::toggle_bypass(document_); });
    add_selection_action(menu, tr("&Connect"), QKeySequence("Ctrl+J"),
                         [this] { commands::chain(document_); });
    add_selection_action(menu, tr("&Disconnect Inputs"), QKeySequence("Ctrl+Shift+J"),
                         [this] { commands::disconnect_inputs(document_); });
    menu.addAction(tr("Apply &Fix"), QKeySequence("Ctrl+."), this, &MainWindow::apply_first_fix);
    menu.addSeparator();
    canvas_menu_->addSeparator();

    add_selection_action(menu, tr("&Group"), QKeySequence("Ctrl+G"),
                         [this] { commands::group(document_, analyzer_.lowering()); });
    add_selection_action(menu, tr("&Ungroup"), QKeySequence("Ctrl+Shift+G"),
                         [this] { commands::ungroup(document_, analyzer_.lowering()); });
    add_selection_action(menu, tr("&Repeat…"), QKeySequence("Ctrl+R"), [this] {
        const Node* node = document_.selected_node();
        const bool is_stated = node != nullptr && node->properties.contains("repeat");
        canvas_->ask(tr("repeat count"),
                     is_stated ? qt(to_text(node->properties.at("repeat"))) : QString(),
                     [this](const QString& count) {
                         commands::set_repeat(document_, analyzer_.lowering(), count);
                     });
    });
    add_selection_action(menu, tr("&Wrap as Reversible"), QKeySequence("Ctrl+Shift+R"),
                         [this] { commands::wrap(document_, analyzer_.lowering()); });
    add_selection_action(menu, tr("&Save to the Palette"), {}, [this] { save_group(); });
    canvas_menu_->addSeparator();
}

void MainWindow::add_selection_action(QMenu& menu, const QString& text, const QKeySequence& keys,
                                      const std::function<void()>& act) {
    QAction* action = menu.addAction(text, keys, this, act);
    connect(&document_, &Document::selection_changed, action,
            [this, action] { action->setEnabled(!document_.selection().empty()); });
    canvas_menu_->addAction(action);
}

void MainWindow::save_group() {
    const Node* node = document_.selected_node();
    if (node == nullptr || node->lists.empty()) {
        tell(tr("Select one group or reversible block to save. Ctrl+G makes a group."));
        return;
    }
    try {
        tell(tr("Saved as '%1' under My groups.").arg(qt(library_.save(*node))));
    } catch (const std::exception& error) {
        tell(error.what());
    }
}

void MainWindow::apply_first_fix() {
    std::vector<const Fix*> fixes = analyzer_.fixes_in(document_.selected_path());
    for (const Diagnostic& problem : analyzer_.problems()) {
        fixes = fixes.empty() ? analyzer_.fixes_in(problem.block) : fixes;
    }
    if (fixes.empty()) {
        tell(tr("There is no fix to apply."));
    } else {
        commands::apply(document_, *fixes.front());
    }
}

}  // namespace tidemark::ui
