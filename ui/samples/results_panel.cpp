#include "ui/samples/results_panel.h"

#include <QApplication>
#include <QComboBox>
#include <QDropEvent>
#include <QLabel>
#include <QMimeData>

#include "engine/runs/progress.h"
#include "engine/runs/run_info.h"
#include "engine/support/text.h"
#include "ui/document/job_bar.h"
#include "ui/samples/class_table.h"
#include "ui/samples/confusion_view.h"
#include "ui/samples/prediction_panel.h"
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
      message_(make_label(Tone::muted)),
      findings_(new QWidget),
      confusion_column_(new QWidget),
      classes_column_(new QWidget),
      confusion_(new ConfusionView),
      classes_(new ClassTable),
      scatter_(new ScatterChart),
      mistakes_(new TileView(tr("Worst mistakes"))),
      predictions_(new PredictionPanel) {
    setAcceptDrops(true);
    summary_->setObjectName("summary");
    message_->setObjectName("message");
    message_->setAlignment(Qt::AlignCenter);
    message_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Expanding);
    weights_->setObjectName("weights");
    weights_->setAccessibleName(tr("Weights"));
    weights_->addItems({tr("latest weights"), tr("best weights")});
    lay_out_parts();

    connect(weights_, &QComboBox::activated, this, [this](int index) {
        trained_.best = index == 1;
        start_over();
    });
    connect(&evaluating_, &Job::failed, this, [this](const QString& reason) {
        summary_->setText(tr("Not evaluated"));
        show_message(reason);
        is_due_ = true;
    });
    connect(scatter_, &Chart::noticed, this, &ResultsPanel::noticed);
    connect(predictions_, &PredictionPanel::noticed, this, &ResultsPanel::noticed);
    set_run({});
}

void ResultsPanel::lay_out_parts() {
    confusion_column_->setLayout(make_column(
        make_label(Tone::title, tr("Confusion: true down, predicted across")), {}, {confusion_}));
    classes_column_->setLayout(
        make_column(make_label(Tone::title, classes_->accessibleName()), {}, {classes_}));
    auto* figures = new QHBoxLayout;
    figures->setSpacing(18);
    figures->addWidget(confusion_column_, 1);
    figures->addWidget(classes_column_, 1);
    figures->addWidget(scatter_, 1);
    auto* found = new QVBoxLayout(findings_);
    found->addLayout(figures, 1);
    found->addLayout(make_column(mistakes_heading_, {}, {mistakes_}), 1);
    for (QWidget* part : {findings_, confusion_column_, classes_column_}) {
        part->layout()->setContentsMargins({});
    }
    findings_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Expanding);
    auto* layout = new QHBoxLayout(this);
    layout->setContentsMargins(14, 8, 14, 8);
    layout->setSpacing(18);
    layout->addLayout(
        make_column(summary_, {make_job_bar(evaluating_), weights_}, {message_, findings_}), 3);
    layout->addWidget(predictions_, 1);
    setFocusProxy(weights_);
}

void ResultsPanel::show_message(const QString& text) {
    findings_->hide();
    message_->setText(text);
    message_->show();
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
    summary_->setText(run.empty() ? tr("No run yet") : path_text(run.filename()));
    summary_->setToolTip({});
    show_message(run.empty() ? tr("Train, or select a run under Runs, to see its results.")
                             : tr("Evaluating…"));
    predictions_->set_model(trained_);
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
    predictions_->predict_on(event->mimeData()->urls().front().toLocalFile());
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
    summary_->setText(tr("%1: %2").arg(path_text(trained_.run.filename()), figures));
    summary_->setToolTip(tooltip(tr("%1: %2").arg(path_text(trained_.run), figures)));
    confusion_->set_counts(evaluation.confusion, evaluation.classes);
    confusion_column_->setVisible(!evaluation.confusion.empty());
    classes_->set_evaluation(evaluation);
    classes_column_->setVisible(!evaluation.f1_by_class.empty());
    scatter_->set_estimates(findings.estimates);
    scatter_->setVisible(!findings.estimates.empty());
    message_->hide();
    findings_->show();
    scatter_->redraw(evaluation.metrics.samples > max_estimated_samples
                         ? tr("the first %1 samples").arg(qt(format_count(max_estimated_samples)))
                         : QString());
    mistakes_->set_tiles(findings.mistakes);
    mistakes_heading_->setText(findings.mistakes.empty()
                                   ? tr("No mistakes to show")
                                   : tr("Worst mistakes: %1").arg(findings.key));
}

}  // namespace tidemark::ui
