#include <QDockWidget>
#include <QMenuBar>
#include <QTabBar>
#include <QToolBar>
#include <QToolButton>

#include "ui/canvas/canvas.h"
#include "ui/window/main_window.h"

namespace tidemark::ui {

namespace {

constexpr const char* gap = ActionRegistry::separator;

}  // namespace

void MainWindow::add_menus() {
    const auto add_menu = [&](const QString& title, const QStringList& ids) -> QMenu& {
        QMenu& menu = *menuBar()->addMenu(title);
        actions_.place(menu, ids);
        return menu;
    };
    QMenu& file = add_menu(tr("&File"), {"file.new", "file.pretrained", "file.new_window",
                                         "file.open", "file.open_run"});
    add_recent_menu(file);
    actions_.place(file, {"file.examples", gap, "file.save", "file.save_as", "file.save_canvas",
                          gap, "file.import", "file.export", gap, "file.quit"});
    add_menu(tr("&Edit"), {"edit.undo", "edit.redo", gap, "edit.cut", "edit.copy", "edit.paste",
                           "edit.duplicate", "edit.delete", gap, "edit.select_all", "edit.tidy"});
    add_menu(tr("&Blocks"), {"blocks.add", "blocks.search", "blocks.properties", "blocks.rename",
                             "blocks.bypass", "blocks.freeze", "blocks.rate", "blocks.connect",
                             "blocks.disconnect", "blocks.fix", gap, "blocks.group",
                             "blocks.ungroup", "blocks.repeat", "blocks.wrap", "blocks.save"});
    add_menu(tr("&Model"), {"model.replace", "model.delete", "model.freeze", gap, "model.cache_all",
                            "model.clear_cache", gap, "model.weights", "model.reset_weights"});

    QMenu& view = add_menu(
        tr("&View"), {"view.zoom_in", "view.zoom_out", "view.fit", "view.find", "view.minimap"});
    QMenu& tints = *view.addMenu(tr("Tint &Cards By"));
    actions_.place(tints, {"tint.none", "tint.memory", "tint.time", "tint.gradient"});
    view.addSeparator();
    QMenu& go = *view.addMenu(tr("&Go To"));
    for (const Workspaces::Layout& layout : workspaces_.all()) {
        actions_.place(go, {"workspace." + layout.id});
    }
    actions_.place(go, {gap, "go.canvas", "go.step"});
    QMenu& panels = *view.addMenu(tr("&Panels"));
    for (const auto& [panel, dock] : docks_) {
        actions_.place(panels, {"show." + dock->objectName()});
        actions_.place(go, {"go." + dock->objectName()});
    }
    actions_.place(view, {"workspace.reset", gap});
    actions_.place(*view.addMenu(tr("&Theme")), {"theme.system", "theme.light", "theme.dark"});

    add_menu(tr("&Run"), {"run.train", "run.further", "run.pause", "run.stop", gap, "run.queue",
                          "run.sweep", "run.find_rate"});
    add_menu(tr("&Help"), {"help.about", "help.about_qt"});
    add_canvas_menu(tints);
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

void MainWindow::add_canvas_menu(QMenu& tints) {
    auto* menu = new QMenu(this);
    actions_.place(*menu, {"edit.cut",       "edit.copy",         "edit.paste",
                           "edit.duplicate", "edit.delete",       gap,
                           "blocks.add",     "blocks.properties", "blocks.rename",
                           "blocks.bypass",  "blocks.freeze",     "blocks.rate",
                           "blocks.connect", "blocks.disconnect", gap,
                           "blocks.group",   "blocks.ungroup",    "blocks.repeat",
                           "blocks.wrap",    "blocks.save",       gap});
    menu->addMenu(&tints);
    connect(canvas_, &Canvas::menu_requested, menu, [menu](QPoint global) { menu->popup(global); });
}

void MainWindow::fill_toolbar() {
    toolbar_->addWidget(workspaces_.tabs());
    toolbar_->addSeparator();
    for (const char* id : {"run.train", "run.further", "run.pause", "run.stop"}) {
        toolbar_->addAction(&actions_[id]);
        auto* button = qobject_cast<QToolButton*>(toolbar_->widgetForAction(&actions_[id]));
        if (button == toolbar_->widgetForAction(&actions_["run.train"])) {
            button->setToolButtonStyle(Qt::ToolButtonTextBesideIcon);
        }
        button->setObjectName(QString(id).section('.', 1));  // for the style sheet
    }
}

}  // namespace tidemark::ui
