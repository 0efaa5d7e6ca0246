#include "ui/samples/results_panel.h"

#include <QApplication>
#include <QComboBox>
#include <QDropEvent>
#include <QFileDialog>
#include <QLabel>
#include <QMimeData>
#include <QPushButton>
#include <cmath>

#include "engine/runs/progress.h"
#include "engine/runs/run_info.h"
#include "engine/support/text.h"
#include "ui/document/job_bar.h"
#include "ui/samples/confusion_view.h"
#include "ui/samples/tile_view.h"
#include "ui/theme/column.h"
#include "ui/theme/labels.h"
#include "ui/theme/text.h"
#include "ui/theme/theme.h"

namespace tidemark::ui {

ResultsPanel::ResultsPanel(DeviceChoice device)
    : trained_{.device = std::move(device)},
      weights_(new QComboBox),
      summary_(make_label(Tone::title)),
      mistakes_heading_(make_label(Tone::title)),
      hint_(make_label(Tone::muted)),
      confusion_(new ConfusionView),
      dice_(new BarList(tr("Dice by class"))),
      mistakes_(new TileView(tr("Worst mistakes"))),
      dropped_(new TileView(tr("Dropped file"))),
      scores_(new BarList(tr("Scores"))) {
    setAcceptDrops(true);
    summary_->setObjectName("summary");
    hint_->setObjectName("hint");
    hint_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    dropped_->setFixedHeight(100);
    weights_->setObjectName("weights");
    weights_->setAccessibleName(tr("Weights"));
    weights_->addItems({tr("latest weights"), tr("best weights")});
    auto* choose = new QPushButton(tr("File…"));

    auto* layout = new QHBoxLayout(this);
    layout->setContentsMargins(10, 0, 10, 0);
    layout->setSpacing(14);
    layout->addLayout(make_column(summary_, {}, {confusion_, dice_}), 8);
    layout->addLayout(
        make_column(mistakes_heading_, {make_job_bar(evaluating_), weights_}, {mistakes_}), 9);
    layout->addLayout(make_column(make_label(Tone::title, tr("Prediction")),
                                  {make_job_bar(predicting_), choose}, {hint_, dropped_, scores_}),
                      4);

    connect(weights_, &QComboBox::activated, this, [this](int index) {
        trained_.best = index == 1;
        start_over();
    });
    connect(choose, &QPushButton::clicked, this, [this] {
        predict_on(QFileDialog::getOpenFileName(this, tr("Choose a file to predict on")));
    });
    connect(&evaluating_, &Job::failed, this, [this](const QString& reason) {
        summary_->setText(tr("Not evaluated"));
        mistakes_->set_tiles({{.caption = summary_->text(), .detail = reason}});
        is_due_ = true;
    });
    connect(&predicting_, &Job::failed, this,
            [this](const QString& reason) { show_text(*hint_, reason); });
    set_run({});
}

void ResultsPanel::set_device(DeviceChoice device) {
    trained_.device = std::move(device);
    start_over();
}

void ResultsPanel::set_run(const std::filesystem::path& run) {
    trained_.run = run;
    try {
        trained_.best = !run.empty() && read_run_info(run).stopped_early;
    } catch (const InputError&) {
        trained_.best = false;  // the evaluation says what is damaged
    }
    weights_->setCurrentIndex(trained_.best ? 1 : 0);
    start_over();
}

void ResultsPanel::start_over() {
    const std::filesystem::path& run = trained_.run;
    is_due_ = true;
    evaluating_.drop();
    predicting_.drop();
    show_findings({});
    mistakes_heading_->clear();
    summary_->setText(run.empty() ? tr("Train, or select a run under Runs, to see its results.")
                                  : path_text(run.filename()));
    summary_->setToolTip({});
    show_text(*hint_, tr("Drop an image or a volume here."));
    dropped_->hide();
    scores_->set_bars({});
    evaluate_if_due();
}

void ResultsPanel::showEvent(QShowEvent* event) {
    QWidget::showEvent(event);
    evaluate_if_due();
}

void ResultsPanel::dragEnterEvent(QDragEnterEvent* event) {
    const QList<QUrl> urls = event->mimeData()->urls();
    event->setAccepted(!urls.isEmpty() && urls.front().isLocalFile());
}

void ResultsPanel::dropEvent(QDropEvent* event) {
    event->acceptProposedAction();
    predict_on(event->mimeData()->urls().front().toLocalFile());
}

void ResultsPanel::evaluate_if_due() {
    if (isVisible() && !trained_.run.empty() && std::exchange(is_due_, false)) {
        evaluating_.start(
            tr("Evaluating"),
            std::bind_front(evaluate_run, trained_, Theme::of(QApplication::palette())),
            [this](const Findings& findings) { show_findings(findings); });
    }
}

void ResultsPanel::show_findings(const Findings& findings) {
    const Evaluation& evaluation = findings.evaluation;
    const QString figures = qt(to_string(evaluation.metrics, name_of(evaluation.split)) +
                               to_string(evaluation.coverage));
    summary_->setText(figures.left(1).toUpper() + figures.mid(1));
    summary_->setToolTip(tooltip(
        tr("%1, on %2. The matrix has a row for each true class, and a column for each predicted "
           "one.")
            .arg(path_text(trained_.run), qt(counted(evaluation.metrics.samples, "sample")))));
    confusion_->set_counts(evaluation.confusion, evaluation.classes);

    std::vector<Bar> bars;
    const Theme& theme = Theme::of(QApplication::palette());
    for (const double dice : evaluation.metrics.dice_by_class) {
        const std::int64_t label = std::ssize(bars);
        bars.push_back({class_name(evaluation.classes, label), std::isnan(dice) ? 0 : dice,
                        std::isnan(dice) ? tr("absent") : tr("Dice %1").arg(dice, 0, 'f', 3),
                        theme.mask_color(label)});
    }
    dice_->set_bars(bars);
    dice_->setVisible(!bars.empty());
    mistakes_->set_tiles(findings.mistakes);
    mistakes_heading_->setText(findings.mistakes.empty()
                                   ? tr("No mistakes to show")
                                   : tr("Worst mistakes: %1").arg(findings.key));
}

void ResultsPanel::predict_on(const QString& file) {
    if (file.isEmpty()) {
        return;
    }
    dropped_->hide();
    scores_->set_bars({});
    show_text(*hint_,
              trained_.run.empty() ? tr("There is no run to predict with yet.") : QString());
    if (!trained_.run.empty()) {
        predicting_.start(tr("Predicting"),
                          std::bind_front(judge_file, trained_, to_path(file),
                                          Theme::of(QApplication::palette())),
                          [this](const Verdict& verdict) {
                              dropped_->set_tiles({verdict.tile});
                              dropped_->show();
                              scores_->set_bars(verdict.bars);
                          });
    }
}

}  // namespace tidemark::ui
