#include "ui/window/main_window.h"

#include <QApplication>
#include <QCloseEvent>
#include <QDockWidget>
#include <QDropEvent>
#include <QLabel>
#include <QMimeData>
#include <QSettings>
#include <QStatusBar>
#include <QToolBar>

#include "ui/canvas/canvas.h"
#include "ui/document/job_bar.h"
#include "ui/runs/run_status.h"
#include "ui/theme/icons.h"
#include "ui/theme/labels.h"
#include "ui/theme/text.h"
#include "ui/window/device_picker.h"
#include "ui/window/peak_meter.h"

namespace tidemark::ui {

void MainWindow::bring_up(Panel panel) {
    QDockWidget* dock = docks_.at(panel);
    dock->show();
    dock->raise();
}

void MainWindow::show_canvas() {
    if (!canvas_->isVisibleTo(this)) {
        workspaces_.enter(Workspace::build);
    }
}

MainWindow::MainWindow(OpenedModel opened, const DeviceChoice& device, const QString& program)
    : system_palette_(QApplication::palette()),
      analyzer_(document_, device),
      runs_(document_, analyzer_),
      queue_(document_, analyzer_,
             program.isEmpty() ? QApplication::applicationFilePath() : program),
      files_(document_, *this),
      interop_(document_, analyzer_, files_, *this),
      autosave_(document_),
      actions_(*this),
      workspaces_(*this),
      toolbar_(addToolBar(tr("Toolbar"))) {
    setWindowIcon(icon("tidemark"));
    resize(1280, 720);
    setAcceptDrops(true);
    toolbar_->setObjectName("toolbar");
    toolbar_->setMovable(false);
    toolbar_->setIconSize({18, 18});
    add_workspaces();
    add_status_bar();
    register_file_actions();
    register_edit_actions();
    register_block_actions();
    register_model_actions();
    register_view_actions();
    register_workspace_actions();
    register_tint_actions();
    register_theme_actions();
    register_run_actions();
    register_queue_actions();
    register_help_actions();
    add_menus();
    fill_toolbar();
    auto* picker = new DevicePicker(analyzer_, runs_);
    connect(picker, &DevicePicker::refused, this, &MainWindow::tell);
    toolbar_->addWidget(picker);
    toolbar_->addWidget(
        make_peak_meter(document_, analyzer_, [this] { workspaces_.enter(Workspace::train); }));

    connect(&document_, &Document::refused, this, &MainWindow::tell);
    connect(&document_, &Document::replaced, this, &MainWindow::show_canvas);
    connect(&runs_, &RunController::noticed, this, &MainWindow::tell);
    connect(&queue_, &QueueController::noticed, this, &MainWindow::tell);
    connect(&interop_, &InteropActions::noticed, this, &MainWindow::tell);
    connect(&interop_, &InteropActions::data_needed, this,
            [this] { workspaces_.enter(Workspace::data); });
    connect(&autosave_, &Autosave::failed, this, &MainWindow::tell);
    connect(&document_.undo_stack(), &QUndoStack::cleanChanged, this,
            [this](bool clean) { setWindowModified(!clean); });
    connect(&document_, &Document::changed, this,
            [this] { setWindowTitle(document_.title() + "[*] — Tidemark"); });
    restoreGeometry(QSettings().value("window/geometry").toByteArray());
    workspaces_.enter(Workspace::build);
    if (!opened.file.empty()) {
        const std::filesystem::path folder = opened.file.parent_path();
        FileActions::remember(opened.file == RunFolder::model_in(folder) && !opened.weights.empty()
                                  ? folder
                                  : opened.file);
    }
    document_.reset(std::move(opened));
    canvas_->setFocus();
}

// The panels refer to the members, so they must go first.
MainWindow::~MainWindow() {
    document_.undo_stack().disconnect(this);
    qDeleteAll(findChildren<QDockWidget*>());
    delete findChild<DevicePicker*>();
    delete takeCentralWidget();
}

void MainWindow::closeEvent(QCloseEvent* event) {
    if (!interop_.confirm_abandon() || !files_.confirm_discard()) {
        event->ignore();
        return;
    }
    runs_.stop();
    QSettings().setValue("window/geometry", saveGeometry());
    workspaces_.save();
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event) {
    const QList<QUrl> urls = event->mimeData()->urls();
    event->setAccepted(urls.size() == 1 && urls.front().isLocalFile());
}

void MainWindow::dropEvent(QDropEvent* event) {
    event->acceptProposedAction();
    // Later, so that a question does not hold up the program that the file came from.
    QTimer::singleShot(0, this, [this, path = event->mimeData()->urls().front().toLocalFile()] {
        open_dropped(path);
    });
}

void MainWindow::open_dropped(const QString& path) {
    if (path.endsWith(".json", Qt::CaseInsensitive) || RunFolder::holds_run(to_path(path))) {
        files_.open_path(path);
    } else if (path.endsWith(".safetensors", Qt::CaseInsensitive)) {
        document_.start_from(to_path(path));
    } else if (path.endsWith(".onnx", Qt::CaseInsensitive)) {
        interop_.import_file(path);
    } else {
        document_.edit(tr("Set data"),
                       [&](Model& model) { model.data["path"] = path.toStdString(); });
        workspaces_.enter(Workspace::data);
    }
}

void MainWindow::add_status_bar() {
    notice_ = make_label(Tone::title);
    notice_->setObjectName("notice");
    notice_->setWordWrap(false);
    notice_->setMinimumWidth(1);
    notice_->setContentsMargins(0, 0, 8, 0);
    notice_timer_.setSingleShot(true);
    connect(&notice_timer_, &QTimer::timeout, notice_, &QLabel::clear);
    statusBar()->addPermanentWidget(new RunStatus(runs_, follower_), 1);
    statusBar()->addPermanentWidget(make_job_bar(interop_.exporting()));
    statusBar()->addPermanentWidget(make_job_bar(interop_.importing()));
    statusBar()->addPermanentWidget(notice_);
    statusBar()->setSizeGripEnabled(false);
}

void MainWindow::tell(const QString& message) {
    notice_->setText(message);
    notice_timer_.start(std::chrono::seconds(6 + message.size() / 20));  // time to read it
}

}  // namespace tidemark::ui
