#include <QApplication>
#include <QClipboard>
#include <QDockWidget>

#include "engine/model/property_text.h"
#include "ui/canvas/canvas.h"
#include "ui/document/layout.h"
#include "ui/document/selection_commands.h"
#include "ui/inspector/inspector.h"
#include "ui/theme/icons.h"
#include "ui/theme/text.h"
#include "ui/window/main_window.h"
#include "ui/window/model_actions.h"

namespace tidemark::ui {

void MainWindow::register_edit_actions() {
    const QUndoStack& history = document_.undo_stack();
    QAction& undo = actions_.adopt("edit.undo", *history.createUndoAction(this, tr("&Undo")));
    QAction& redo = actions_.adopt("edit.redo", *history.createRedoAction(this, tr("&Redo")));
    undo.setIcon(icon("undo"));
    redo.setIcon(icon("redo"));
    undo.setShortcut(QKeySequence::Undo);
    redo.setShortcuts({{"Ctrl+Shift+Z"}, {"Ctrl+Y"}});

    const auto copy = [this] { QApplication::clipboard()->setText(commands::copy(document_)); };
    register_selection_action("edit.cut", tr("Cu&t"), {QKeySequence::Cut}, [this, copy] {
        copy();
        commands::remove(document_);
    });
    register_selection_action("edit.copy", tr("&Copy"), {QKeySequence::Copy}, copy);
    actions_.add("edit.paste", tr("&Paste"), {QKeySequence::Paste}, [this] {
        show_canvas();
        commands::paste(document_, QApplication::clipboard()->text(), canvas_->cursor_point());
    });
    register_selection_action("edit.duplicate", tr("Dup&licate"), {{"Ctrl+D"}},
                              [this] { commands::duplicate(document_); });
    actions_.add("edit.delete", tr("&Delete"), {Qt::Key_Delete, Qt::Key_Backspace},
                 [this] { commands::delete_selected(document_, canvas_->graph()); });
    actions_.add("edit.select_all", tr("Select &All"), {QKeySequence::SelectAll},
                 [this] { document_.select(ids_of(document_.list())); });
    // In a list of runs or blocks, these keys mean that list.
    for (const char* id : {"edit.delete", "edit.select_all"}) {
        actions_[id].setShortcutContext(Qt::WidgetShortcut);
        canvas_->addAction(&actions_[id]);
    }
    actions_.add("edit.tidy", tr("T&idy Layout"), {{"Ctrl+L"}}, [this] {
        document_.edit_list(tr("Tidy layout"), lay_out);
        canvas_->fit();
    });
}

void MainWindow::register_block_actions() {
    actions_.add("blocks.add", tr("&Add…") + "\tTab", {}, [this] {
        show_canvas();
        canvas_->pick_block();
    });
    actions_.add("blocks.search", tr("Search the &Palette"), {{"Ctrl+B"}}, [this] {
        workspaces_.enter(Workspace::build);
        docks_.at(Panel::blocks)->show();
        docks_.at(Panel::blocks)->widget()->setFocus();
    });
    register_selection_action("blocks.properties", tr("&Edit Properties"), {{"Ctrl+I"}}, [this] {
        docks_.at(Panel::inspector)->show();
        inspector_->focus_properties();
    });
    register_selection_action("blocks.rename", tr("Re&name…"), {Qt::Key_F2}, [this] {
        document_.select({*document_.selection().begin()});
        canvas_->ask(tr("id"), qt(*document_.selection().begin()),
                     [this](const QString& id) { commands::rename(document_, id); });
    });
    register_selection_action("blocks.bypass", tr("&Bypass"), {{"Ctrl+/"}},
                              [this] { commands::toggle_bypass(document_); });
    register_selection_action("blocks.freeze", tr("Free&ze Weights"), {{"Ctrl+Shift+F"}},
                              [this] { commands::toggle_frozen(document_); });
    register_selection_action(
        "blocks.rate", tr("&Learning-Rate Factor…"), {{"Ctrl+Shift+L"}}, [this] {
            const Node* node = document_.selected_node();
            const bool is_stated = node != nullptr && node->properties.contains("lr_factor");
            canvas_->ask(
                tr("learning-rate factor"),
                is_stated ? qt(to_text(node->properties.at("lr_factor"))) : "1",
                [this](const QString& factor) { commands::set_rate_factor(document_, factor); });
        });
    register_selection_action("blocks.connect", tr("&Connect"), {{"Ctrl+J"}},
                              [this] { commands::chain(document_); });
    register_selection_action("blocks.disconnect", tr("&Disconnect Inputs"), {{"Ctrl+Shift+J"}},
                              [this] { commands::disconnect_inputs(document_); });
    actions_.add("blocks.fix", tr("Apply &Fix"), {{"Ctrl+."}}, [this] { apply_first_fix(); });
    register_selection_action("blocks.group", tr("&Group"), {{"Ctrl+G"}},
                              [this] { commands::group(document_, analyzer_.lowering()); });
    register_selection_action("blocks.ungroup", tr("&Ungroup"), {{"Ctrl+Shift+G"}},
                              [this] { commands::ungroup(document_, analyzer_.lowering()); });
    register_selection_action("blocks.repeat", tr("&Repeat…"), {{"Ctrl+R"}}, [this] {
        const Node* node = document_.selected_node();
        const bool is_stated = node != nullptr && node->properties.contains("repeat");
        canvas_->ask(tr("repeat count"),
                     is_stated ? qt(to_text(node->properties.at("repeat"))) : QString(),
                     [this](const QString& count) {
                         commands::set_repeat(document_, analyzer_.lowering(), count);
                     });
    });

    register_selection_action("blocks.wrap", tr("&Wrap as Reversible"), {{"Ctrl+Shift+R"}},
                              [this] { commands::wrap(document_, analyzer_.lowering()); });
    register_selection_action("blocks.save", tr("&Save to the Palette"), {},
                              [this] { save_group(); });
}

void MainWindow::register_model_actions() {
    actions_.add("model.replace", tr("&Replace Blocks…"), {{"Ctrl+H"}},
                 [this] { replace_blocks(document_, this); });
    actions_.add("model.delete", tr("&Delete Blocks…"), {{"Ctrl+Shift+H"}},
                 [this] { delete_blocks(document_, this); });
    actions_.add("model.freeze", tr("&Freeze Lazy Values"), {},
                 [this] { freeze_lazy_values(document_, analyzer_); });
    actions_.add("model.cache_all", tr("Cache &All"), {}, [this] { cache_all(document_); });
    actions_.add("model.clear_cache", tr("&Clear Cache"), {}, [this] { runs_.clear_cache(); });
    actions_.add("model.weights", tr("&Start from Weights…"), {},
                 [this] { choose_weights(document_, this); });
    QAction& reset = actions_.add("model.reset_weights", tr("Reset &Weights"), {}, [this] {
        document_.start_from({});
        document_.set_latest({});
        tell(tr("The next run starts from the seed."));
    });
    for (const auto signal : {&Document::weights_changed, &Document::changed}) {
        connect(&document_, signal, &reset, [this, &reset] {
            reset.setEnabled(!document_.weights().empty() ||
                             !document_.model().weights.file.empty());
        });
    }
}

void MainWindow::register_selection_action(const QString& id, const QString& text,
                                           const QList<QKeySequence>& keys,
                                           const std::function<void()>& act) {
    QAction& action = actions_.add(id, text, keys, act);
    const auto enable = [this, &action] {
        action.setEnabled(!document_.selection().empty() && canvas_->isVisibleTo(this));
    };
    connect(&document_, &Document::selection_changed, &action, enable);
    connect(&workspaces_, &Workspaces::entered, &action, enable);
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
