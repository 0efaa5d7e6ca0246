#include "ui/samples/results_panel.h"

#include <QApplication>
#include <QComboBox>
#include <QDoubleSpinBox>
#include <QDropEvent>
#include <QFileDialog>
#include <QLabel>
#include <QMimeData>
#include <QTabWidget>

#include "engine/runs/progress.h"
#include "engine/runs/run_info.h"
#include "engine/runs/run_record.h"
#include "engine/support/text.h"
#include "ui/document/job_bar.h"
#include "ui/samples/class_table.h"
#include "ui/samples/confusion_view.h"
#include "ui/samples/generation_panel.h"
#include "ui/samples/prediction_panel.h"
#include "ui/samples/report_views.h"
#include "ui/samples/tile_view.h"
#include "ui/theme/buttons.h"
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
      findings_(new QTabWidget),
      threshold_(new QDoubleSpinBox),
      figures_(new FigureTable),
      curves_(new ReportCharts),
      scans_(new ScanTable),
      upper_(new QWidget),
      confusion_column_(new QWidget),
      classes_column_(new QWidget),
      confusion_(new ConfusionView),
      classes_(new ClassTable),
      scatter_(new ScatterChart),
      mistakes_column_(new QWidget),
      mistakes_(new TileView(tr("Worst mistakes"))),
      generation_(new GenerationPanel),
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
    connect(&saving_, &Job::failed, this, &ResultsPanel::noticed);
    connect(curves_, &ReportCharts::noticed, this, &ResultsPanel::noticed);
    connect(curves_, &ReportCharts::picked, this, [this](double threshold) {
        if (threshold_->isVisible()) {
            threshold_->setValue(threshold);
        }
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
    auto* figures = new QHBoxLayout(upper_);
    figures->setSpacing(18);
    figures->addWidget(confusion_column_, 1);
    figures->addWidget(classes_column_, 1);
    figures->addWidget(scatter_, 1);
    figures_->setFixedWidth(400);
    auto* lower = new QHBoxLayout;
    lower->setSpacing(18);
    lower->addLayout(
        make_column(make_label(Tone::title, figures_->accessibleName()), {}, {figures_}));
    mistakes_column_->setLayout(make_column(mistakes_heading_, {}, {mistakes_}));
    lower->addWidget(mistakes_column_, 1);
    lower->addWidget(generation_, 1);
    auto* overview = new QWidget;
    auto* found = new QVBoxLayout(overview);
    found->addWidget(upper_, 1);
    found->addLayout(lower, 1);
    for (QWidget* part : {overview, upper_, confusion_column_, classes_column_, mistakes_column_}) {
        part->layout()->setContentsMargins({});
    }
    findings_->setObjectName("findings");
    findings_->setAccessibleName(tr("Findings"));
    findings_->addTab(overview, tr("Overview"));
    findings_->addTab(curves_, tr("Curves"));
    findings_->addTab(scans_, tr("Scans"));
    threshold_controls_ = make_threshold_controls();
    findings_->setCornerWidget(threshold_controls_);
    save_ =
        make_button(tr("Save Held-Out…"), tr("Writes each of these predictions beside its truth."),
                    this, [this] { ask_to_save(); });
    findings_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Expanding);
    auto* layout = new QHBoxLayout(this);
    layout->setContentsMargins(14, 8, 14, 8);
    layout->setSpacing(18);
    layout->addLayout(
        make_column(summary_, {make_job_bar(evaluating_), make_job_bar(saving_), save_, weights_},
                    {message_, findings_}),
        3);
    layout->addWidget(predictions_, 1);
    setFocusProxy(weights_);
}

QWidget* ResultsPanel::make_threshold_controls() {
    threshold_->setObjectName("threshold");
    threshold_->setAccessibleName(tr("Threshold"));
    threshold_->setPrefix(tr("threshold "));
    threshold_->setDecimals(4);
    threshold_->setRange(0.0001, 0.9999);
    threshold_->setSingleStep(0.05);
    threshold_->setKeyboardTracking(false);
    connect(threshold_, &QDoubleSpinBox::valueChanged, this, &ResultsPanel::set_threshold);
    best_threshold_ =
        make_button(tr("Best F1"), tr("Takes the threshold with the highest F1 on these samples."),
                    this, [this] { threshold_->setValue(threshold_of_best_f1_.value_or(0.5)); });
    QPushButton* keep = make_button(
        tr("Keep"), tr("Makes it the run's own threshold, for eval and predict too."), this,
        [this] {
            try {
                keep_threshold(trained_.run, threshold_->value());
                Q_EMIT noticed(tr("The run's threshold is now %1.").arg(threshold_->value()));
            } catch (const std::exception& error) {
                Q_EMIT noticed(error.what());
            }
        });
    auto* controls = new QWidget;
    auto* row = new QHBoxLayout(controls);
    row->setContentsMargins({});
    for (QWidget* control : std::initializer_list<QWidget*>{threshold_, best_threshold_, keep}) {
        row->addWidget(control);
    }
    return controls;
}

// The findings stay up meanwhile, so that the field keeps the focus.
void ResultsPanel::set_threshold(double threshold) {
    trained_.threshold = threshold;
    predictions_->set_model(trained_);
    is_due_ = true;
    evaluate_if_due();
}

void ResultsPanel::ask_to_save() {
    const QString out =
        QFileDialog::getSaveFileName(this, tr("Save the held-out predictions"), "held-out.csv",
                                     tr("Tables and arrays (*.csv *.npy);;Folders of masks (*)"));
    if (out.isEmpty()) {
        return;
    }
    const auto work = [trained = trained_, file = to_path(out)](const Monitor& monitor) {
        save_held_out(trained, file, monitor);
        return path_text(file);
    };
    saving_.start(tr("Saving"), work,
                  [this](const QString& file) { Q_EMIT noticed(tr("Wrote %1.").arg(file)); });
}

void ResultsPanel::show_message(const QString& text) {
    findings_->hide();
    save_->hide();
    message_->setText(text);
    message_->show();
}

void ResultsPanel::set_device(DeviceChoice device) {
    trained_.device = std::move(device);
    start_over();
}

void ResultsPanel::set_run(const std::filesystem::path& run) {
    trained_.run = run;
    trained_.threshold.reset();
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
    const Report& report = evaluation.report;
    findings_->setTabVisible(findings_->indexOf(curves_),
                             !report.curves.empty() && !report.curves.front().points.empty());
    findings_->setTabVisible(findings_->indexOf(scans_), !report.scans.empty());
    figures_->set_evaluation(evaluation);
    curves_->set_evaluation(evaluation);
    scans_->set_findings(findings);
    threshold_controls_->setVisible(findings.threshold.has_value());
    threshold_of_best_f1_ = report.best_threshold;
    best_threshold_->setVisible(report.best_threshold.has_value());
    const QSignalBlocker blocker(threshold_);
    threshold_->setValue(findings.threshold.value_or(0.5));
    scatter_->redraw(evaluation.metrics.samples > max_estimated_samples
                         ? tr("the first %1 samples").arg(qt(format_count(max_estimated_samples)))
                         : QString());
    generation_->set_model(trained_, findings.generates, findings.has_chat_template);
    const bool generates = findings.generates != Generates::nothing;
    generation_->setVisible(generates);
    for (QWidget* part : std::initializer_list<QWidget*>{upper_, mistakes_column_, save_}) {
        part->setVisible(!generates);
    }
    mistakes_->set_tiles(findings.mistakes);
    mistakes_heading_->setText(findings.mistakes.empty()
                                   ? tr("No mistakes to show")
                                   : tr("Worst mistakes: %1").arg(findings.key));
}

}  // namespace tidemark::ui
