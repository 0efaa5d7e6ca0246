#include "ui/window/main_window.h"

#include <QApplication>
#include <QCloseEvent>
#include <QDockWidget>
#include <QDropEvent>
#include <QMimeData>
#include <QSettings>
#include <QStatusBar>
#include <QToolBar>
#include <QVBoxLayout>
#include <array>

#include "ui/canvas/breadcrumbs.h"
#include "ui/canvas/canvas.h"
#include "ui/charts/training_charts.h"
#include "ui/document/job_bar.h"
#include "ui/inspector/inspector.h"
#include "ui/memory/cost_table.h"
#include "ui/memory/memory_panel.h"
#include "ui/palette/block_list.h"
#include "ui/runs/run_status.h"
#include "ui/runs/runs_panel.h"
#include "ui/samples/data_panel.h"
#include "ui/samples/results_panel.h"
#include "ui/theme/icons.h"
#include "ui/theme/labels.h"
#include "ui/theme/text.h"
#include "ui/window/device_picker.h"
#include "ui/window/peak_meter.h"
#include "ui/window/problem_list.h"
#include "ui/window/recovery_bar.h"

namespace tidemark::ui {

void MainWindow::bring_up(Panel panel) {
    QDockWidget* dock = docks_.at(panel);
    dock->show();
    dock->raise();
}

MainWindow::MainWindow(OpenedModel opened, const DeviceChoice& device)
    : system_palette_(QApplication::palette()),
      analyzer_(document_, device),
      runs_(document_, analyzer_),
      files_(document_, *this),
      interop_(document_, analyzer_, files_, *this),
      autosave_(document_),
      actions_(*this),
      toolbar_(addToolBar(tr("Toolbar"))) {
    setWindowIcon(icon("tidemark"));
    resize(1280, 720);
    setAcceptDrops(true);
    toolbar_->setObjectName("toolbar");
    toolbar_->setMovable(false);
    toolbar_->setIconSize({18, 18});
    add_canvas();
    add_palette();
    add_inspector();
    add_bottom_panels();
    add_status_bar();
    register_file_actions();
    register_edit_actions();
    register_block_actions();
    register_model_actions();
    register_view_actions();
    register_tint_actions();
    register_theme_actions();
    register_run_actions();
    register_help_actions();
    add_menus();
    fill_toolbar();
    auto* picker = new DevicePicker(analyzer_, runs_);
    connect(picker, &DevicePicker::refused, this, &MainWindow::tell);
    toolbar_->addWidget(picker);
    toolbar_->addWidget(make_peak_meter(document_, analyzer_, [this] { bring_up(Panel::memory); }));

    connect(&document_, &Document::refused, this, &MainWindow::tell);
    connect(&interop_, &InteropActions::noticed, this, &MainWindow::tell);
    connect(&autosave_, &Autosave::failed, this, &MainWindow::tell);
    connect(&document_.undo_stack(), &QUndoStack::cleanChanged, this,
            [this](bool clean) { setWindowModified(!clean); });
    connect(&document_, &Document::changed, this, [this] {
        setWindowTitle(document_.title() + "[*] — Tidemark");
        if (runs_.state() == RunController::State::running ||
            runs_.state() == RunController::State::paused) {
            tell(tr("This run goes on unchanged. Edits apply to the next run."));
        }
    });
    const QSettings settings;
    restoreGeometry(settings.value("window/geometry").toByteArray());
    restoreState(settings.value("window/docks").toByteArray());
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
    QSettings settings;
    settings.setValue("window/geometry", saveGeometry());
    settings.setValue("window/docks", saveState());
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
    } else if (path.endsWith(".onnx", Qt::CaseInsensitive)) {
        interop_.import_file(path);
    } else {
        document_.edit(tr("Set data"),
                       [&](Model& model) { model.data["path"] = path.toStdString(); });
        bring_up(Panel::data);
    }
}

QDockWidget* MainWindow::add_dock(Panel panel, const QString& title, QWidget* content,
                                  Qt::DockWidgetArea area) {
    // Saved layouts know the docks by these names.
    constexpr std::array names{"Blocks", "Inspector", "Training", "Memory",  "Costs",
                               "Data",   "Runs",      "Results",  "Problems"};
    QDockWidget* dock = docks_[panel] = new QDockWidget(title);
    dock->setObjectName(names.at(static_cast<std::size_t>(panel)));
    dock->setWidget(content);
    dock->setFeatures(QDockWidget::DockWidgetMovable | QDockWidget::DockWidgetClosable);
    addDockWidget(area, dock);
    return dock;
}

// A dock behind another's tab is moved aside, not hidden. Hiding the dock's own widget would pin
// the height of all its neighbours, hence the holder.
QDockWidget* MainWindow::add_idling_dock(Panel panel, const QString& title, QWidget* content) {
    auto* holder = new QWidget;
    holder->setFocusProxy(content);
    auto* layout = new QVBoxLayout(holder);
    layout->setContentsMargins({});
    layout->addWidget(content, 1);
    layout->addStretch();
    QDockWidget* dock = add_dock(panel, title, holder, Qt::BottomDockWidgetArea);
    connect(dock, &QDockWidget::visibilityChanged, content, &QWidget::setVisible);
    return dock;
}

void MainWindow::add_canvas() {
    canvas_ = new Canvas(document_, analyzer_, library_);
    auto* centre = new QWidget;
    auto* layout = new QVBoxLayout(centre);
    layout->setContentsMargins({});
    layout->setSpacing(0);
    layout->addWidget(make_recovery_bar(autosave_, files_));
    layout->addWidget(new Breadcrumbs(document_));
    layout->addWidget(canvas_, 1);
    setCentralWidget(centre);
}

void MainWindow::add_palette() {
    auto* blocks = new BlockList(library_);
    connect(blocks, &BlockList::dragged, canvas_, &Canvas::preview_block);
    connect(blocks, &BlockList::dropped, canvas_, &Canvas::drop_block);
    connect(blocks, &BlockList::drag_ended, canvas_, &Canvas::end_preview);
    connect(blocks, &BlockList::block_chosen, canvas_, &Canvas::append_block);
    connect(blocks, &BlockList::example_chosen, &files_, &FileActions::open_example);
    QDockWidget* dock =
        add_dock(Panel::blocks, tr("Blocks"), with_search_box(blocks), Qt::LeftDockWidgetArea);
    resizeDocks({dock}, {210}, Qt::Horizontal);
}

void MainWindow::add_inspector() {
    inspector_ = new Inspector(document_, analyzer_, runs_);
    QDockWidget* dock =
        add_dock(Panel::inspector, tr("Inspector"), inspector_, Qt::RightDockWidgetArea);
    resizeDocks({dock}, {272}, Qt::Horizontal);
    connect(&runs_, &RunController::blocked_by_missing_data, this, [this, dock] {
        dock->show();
        inspector_->show_data_page();
        tell(tr("Training needs data: choose it on the Data page."));
    });
}

void MainWindow::add_bottom_panels() {
    auto* memory = new MemoryPanel(document_, analyzer_);
    auto* samples = new DataPanel(document_, analyzer_);
    auto* runs = new RunsPanel(document_, runs_);
    auto* results = new ResultsPanel(analyzer_.device());
    QDockWidget* charts = add_charts_panel();
    for (QDockWidget* dock :
         {add_idling_dock(Panel::memory, tr("Memory"), memory),
          add_idling_dock(Panel::costs, tr("Costs"), new CostTable(document_, analyzer_)),
          add_idling_dock(Panel::data, tr("Data"), samples),
          add_idling_dock(Panel::runs, tr("Runs"), runs),
          add_idling_dock(Panel::results, tr("Results"), results), add_problems_panel()}) {
        tabifyDockWidget(charts, dock);
    }
    resizeDocks({charts}, {232}, Qt::Vertical);
    bring_up(Panel::training);

    connect(memory, &MemoryPanel::failed, this, &MainWindow::tell);
    connect(samples, &DataPanel::failed, this, &MainWindow::tell);
    connect(runs, &RunsPanel::failed, this, &MainWindow::tell);
    connect(runs, &RunsPanel::chosen, results, &ResultsPanel::set_run);
    connect(&analyzer_, &Analyzer::device_changed, results,
            [this, results] { results->set_device(analyzer_.device()); });
    connect(runs, &RunsPanel::follow_requested, this, [this](const std::filesystem::path& run) {
        follower_.follow(run);
        bring_up(Panel::training);
    });
    connect(&document_, &Document::weights_changed, results,
            [this, results] { results->set_run(document_.run()); });
}

QDockWidget* MainWindow::add_charts_panel() {
    auto* charts = new TrainingCharts;
    QDockWidget* dock = add_idling_dock(Panel::training, tr("Training"), charts);
    connect(charts, &TrainingCharts::failed, this, &MainWindow::tell);
    connect(&runs_, &RunController::noticed, this, &MainWindow::tell);
    connect(&follower_, &RunFollower::started, charts, &TrainingCharts::restart);
    connect(&follower_, &RunFollower::stepped, charts, &TrainingCharts::add);
    // A resumed run's earlier steps are in its folder, so the charts take all of it from there.
    connect(&runs_, &RunController::started, charts, [=, this](const RunStart& start) {
        follower_.stop();
        charts->restart(start);
        if (start.steps_before > 0) {
            follower_.follow(start.folder);
        }
        bring_up(Panel::training);
    });
    connect(&runs_, &RunController::stepped, charts,
            [=, this](const std::vector<StepReport>& reports) {
                if (!follower_.is_following()) {
                    charts->add(reports);
                }
            });
    connect(&document_, &Document::replaced, this, [this] {
        if (runs_.state() == RunController::State::idle && !document_.run().empty()) {
            follower_.follow(document_.run());
        }
    });
    return dock;
}

QDockWidget* MainWindow::add_problems_panel() {
    auto* problems = new ProblemList(document_, analyzer_);
    QDockWidget* dock =
        add_dock(Panel::problems, tr("Problems"), problems, Qt::BottomDockWidgetArea);
    connect(problems, &ProblemList::counted, dock, [dock](int count) {
        dock->setWindowTitle(count == 0 ? tr("Problems") : tr("Problems (%1)").arg(count));
    });
    connect(&runs_, &RunController::failed, dock, [this] { bring_up(Panel::problems); });
    connect(&runs_, &RunController::blocked_by_problems, dock, [this] {
        bring_up(Panel::problems);
        tell(tr("The model cannot train until its problems are mended."));
    });
    return dock;
}

void MainWindow::add_status_bar() {
    notice_ = make_label(Tone::title);
    notice_->setObjectName("notice");
    notice_->setWordWrap(false);
    notice_->setMinimumWidth(1);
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
    notice_timer_.start(std::chrono::seconds(6));
}

}  // namespace tidemark::ui
