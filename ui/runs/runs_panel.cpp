#include "ui/runs/runs_panel.h"

#include <QFileDialog>
#include <QGridLayout>
#include <QHeaderView>
#include <QLabel>
#include <QPushButton>

#include "engine/model/model_file.h"
#include "ui/charts/live_chart.h"
#include "ui/document/folders.h"
#include "ui/document/layout.h"
#include "ui/runs/differences.h"
#include "ui/runs/run_controller.h"
#include "ui/runs/run_follower.h"
#include "ui/theme/column.h"
#include "ui/theme/labels.h"

namespace tidemark::ui {

namespace {

constexpr std::size_t max_overlaid = 6;

/// The blocks as their author wrote them, with the settings that the run really had.
Model model_to_restore(const std::filesystem::path& run) {
    Model model = anchored(open_model(run).model, run);
    model.frozen.reset();
    model.description.reset();
    if (std::filesystem::exists(RunFolder::source_in(run))) {
        model.graph = open_model(RunFolder::source_in(run)).model.graph;
    }
    place_unplaced(model.graph);
    return model;
}

}  // namespace

RunsPanel::RunsPanel(Document& document, RunController& runs)
    : document_(document),
      runs_(runs),
      list_(new RunList),
      chart_(new LiveChart(tr("Losses"), tr("mean loss"), {}, LiveChart::Scale::logarithmic)),
      heading_(make_label(Tone::title)),
      hint_(make_label(Tone::muted)),
      differences_(new QTreeWidget) {
    const auto make_button = [this](const QString& text, const QString& help, const auto& act) {
        auto* button = new QPushButton(text);
        button->setObjectName(text);
        button->setToolTip(tooltip(help));
        connect(button, &QPushButton::clicked, this, act);
        return button;
    };
    restore_ =
        make_button(tr("Restore"), tr("Puts the run's blocks, settings and weights on the canvas."),
                    [this] { restore(); });
    resume_ = make_button(tr("Resume"),
                          tr("Goes on from the run's checkpoint, as if it had never stopped."),
                          [this, &runs] { runs.resume(list_->selected().at(0)->record.folder); });
    follow_ = make_button(
        tr("Follow"), tr("Shows the run under Train, live if another process is training it."),
        [this] { Q_EMIT follow_requested(list_->selected().at(0)->record.folder); });
    QPushButton* add = make_button(tr("Folder…"), tr("Lists the runs in another folder too."),
                                   [this] { add_folder(); });
    differences_->setObjectName("differences");
    differences_->setAccessibleName(tr("Differences"));
    differences_->setFont(pixel_font(12));
    differences_->setRootIsDecorated(false);
    differences_->setColumnCount(3);
    differences_->header()->setStretchLastSection(false);
    differences_->header()->setSectionResizeMode(QHeaderView::Stretch);
    differences_->header()->setSectionResizeMode(0, QHeaderView::ResizeToContents);
    hint_->setAlignment(Qt::AlignTop);

    auto* layout = new QGridLayout(this);
    layout->setContentsMargins(14, 8, 14, 8);
    layout->setSpacing(14);
    layout->addLayout(make_column(heading_, {restore_, resume_, follow_, add}, {list_}), 0, 0);
    layout->addLayout(make_column(make_label(Tone::title, differences_->accessibleName()), {},
                                  {hint_, differences_}),
                      0, 1);
    layout->addWidget(chart_, 1, 0, 1, 2);
    layout->setColumnStretch(0, 2);
    layout->setColumnStretch(1, 1);
    layout->setRowStretch(0, 2);
    layout->setRowStretch(1, 3);
    setFocusProxy(list_);

    connect(&timer_, &QTimer::timeout, this, &RunsPanel::refresh);
    connect(chart_, &Chart::noticed, this, &RunsPanel::failed);
    connect(&runs, &RunController::state_changed, this, &RunsPanel::enable_buttons);
    connect(&document_, &Document::weights_changed, this, [this] {
        if (const std::filesystem::path run = document_.run(); !run.empty()) {
            folders_.insert(run.parent_path());
        }
    });
    connect(list_, &QTreeWidget::itemSelectionChanged, this, [this] {
        enable_buttons();
        show_curves();
        show_differences();
        if (const auto selected = list_->selected(); selected.size() == 1) {
            Q_EMIT chosen(selected.front()->record.folder);
        }
    });
    show_curves();
    show_differences();
}

RunsPanel::~RunsPanel() {
    list_->disconnect(this);  // its rows deselect themselves as they go
}

void RunsPanel::showEvent(QShowEvent* event) {
    QWidget::showEvent(event);
    timer_.start(std::chrono::seconds(1));
    refresh();
    if (list_->selected().empty() && !document_.run().empty()) {
        const QSignalBlocker blocker(this);  // Results has that run already
        list_->select(document_.run());
    }
    show_curves();
}

void RunsPanel::hideEvent(QHideEvent* event) {
    QWidget::hideEvent(event);
    timer_.stop();
    followers_.clear();
}

void RunsPanel::refresh() {
    std::set<std::filesystem::path> folders{runs_folder(document_), working_folder() / "runs"};
    folders.insert(folders_.begin(), folders_.end());
    std::set<std::filesystem::path> distinct;
    for (const std::filesystem::path& folder : folders) {
        std::error_code ignored;
        distinct.insert(std::filesystem::weakly_canonical(folder, ignored));
    }
    list_->refresh(distinct);
    heading_->setText(list_->topLevelItemCount() == 0 ? tr("No runs yet. Press Train.")
                                                      : tr("Runs"));
    enable_buttons();
}

void RunsPanel::enable_buttons() {
    const auto selected = list_->selected();
    const bool is_idle = runs_.state() == RunController::State::idle;
    restore_->setEnabled(selected.size() == 1);
    follow_->setEnabled(selected.size() == 1 && is_idle);
    resume_->setEnabled(selected.size() == 1 && is_idle && selected.front()->record.can_resume);
}

void RunsPanel::show_curves() {
    auto selected = list_->selected();
    selected.resize(std::min(selected.size(), max_overlaid));
    std::vector<Series> series;
    followers_.clear();
    for (const RunList::Entry* entry : selected) {
        const int color = static_cast<int>(followers_.size());
        series.push_back({tr("#%1").arg(entry->number), Series::Style::faint, color});
        series.push_back(
            {tr("#%1 validation").arg(entry->number), Series::Style::dashed_with_points, color});
        const RunFollower& follower = *followers_.emplace_back(std::make_unique<RunFollower>());
        connect(&follower, &RunFollower::started, this, [this, color] {
            chart_->clear(2 * color);
            chart_->clear(2 * color + 1);
        });
        connect(&follower, &RunFollower::stepped, this,
                [this, color](const std::vector<StepReport>& reports) {
                    for (const StepReport& report : reports) {
                        chart_->add(2 * color, static_cast<double>(report.step), report.loss);
                        if (report.validation) {
                            chart_->add(2 * color + 1, static_cast<double>(report.step),
                                        report.validation->loss);
                        }
                    }
                    chart_->redraw({});
                });
    }
    chart_->set_series(std::move(series));
    chart_->restart(selected.empty() ? 100 : 1);
    chart_->show_placeholder(selected.empty() ? tr("Select runs to overlay their losses.")
                                              : QString());
    for (std::size_t index = 0; index < selected.size(); ++index) {
        followers_[index]->follow(selected[index]->record.folder);
    }
}

void RunsPanel::show_differences() {
    const auto selected = list_->selected();
    differences_->clear();
    if (selected.size() == 2) {
        differences_->setHeaderLabels(
            {"", tr("#%1").arg(selected[0]->number), tr("#%1").arg(selected[1]->number)});
        for (const auto& [what, first, second] :
             find_differences(selected[0]->record, selected[1]->record)) {
            auto* item = new QTreeWidgetItem(differences_, {qt(what), qt(first), qt(second)});
            for (int column = 0; column < item->columnCount(); ++column) {
                item->setToolTip(column, tooltip(item->text(column)));
            }
        }
    }
    const bool differ = differences_->topLevelItemCount() > 0;
    differences_->setVisible(differ);
    hint_->setVisible(!differ);
    hint_->setText(selected.size() == 2 ? tr("Their blocks and settings are the same.")
                                        : tr("Select two runs, with Ctrl, to compare them."));
}

void RunsPanel::restore() {
    const std::filesystem::path run = list_->selected().at(0)->record.folder;
    try {
        document_.edit(tr("Restore run"),
                       [restored = model_to_restore(run)](Model& model) { model = restored; });
        document_.adopt_weights({open_model(run).weights});
    } catch (const std::exception& error) {
        Q_EMIT failed(error.what());
    }
}

void RunsPanel::add_folder() {
    if (const QString folder =
            QFileDialog::getExistingDirectory(this, tr("Choose a run, or a folder of runs"));
        !folder.isEmpty()) {
        folders_.insert(RunFolder::holds_run(to_path(folder)) ? to_path(folder).parent_path()
                                                              : to_path(folder));
        refresh();
    }
}

}  // namespace tidemark::ui
