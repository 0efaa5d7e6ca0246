#include "ui/runs/rate_dialog.h"

#include <QDialogButtonBox>
#include <QLabel>
#include <QPushButton>
#include <QVBoxLayout>

#include "engine/runs/run_data.h"
#include "ui/charts/plot_chart.h"
#include "ui/document/document.h"
#include "ui/document/job_bar.h"
#include "ui/theme/labels.h"

namespace tidemark::ui {

RateDialog::RateDialog(Document& document, const DeviceChoice& device, QWidget* parent)
    : QDialog(parent),
      chart_(new PlotChart(tr("Loss by learning rate"), tr("learning rate"), tr("loss"),
                           PlotChart::Axes::logarithmic)),
      use_(new QPushButton(tr("Use"))) {
    setWindowTitle(tr("Find a learning rate"));
    resize(680, 440);
    use_->setObjectName("use");
    use_->setEnabled(false);
    auto* buttons = new QDialogButtonBox(QDialogButtonBox::Cancel);
    buttons->addButton(use_, QDialogButtonBox::AcceptRole);
    auto* layout = new QVBoxLayout(this);
    layout->addWidget(chart_, 1);
    layout->addWidget(make_label(
        Tone::muted,
        tr("A good rate lies where the loss falls steeply. Click the curve to take another.")));
    layout->addWidget(make_job_bar(finding_));
    layout->addWidget(buttons);

    connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
    connect(buttons, &QDialogButtonBox::accepted, this, [this, &document] {
        document.edit(tr("Set learning rate"),
                      [this](Model& model) { model.training["lr"] = rate_.value_or(0); });
        accept();
    });
    connect(chart_, &PlotChart::picked, this, [this](int trace, int point) {
        choose(chart_->traces().at(trace).points.at(point).x());
    });
    connect(&finding_, &Job::failed, chart_, &Chart::show_placeholder);

    const auto find = [snapshot = snapshot_of(document), device](const Monitor& monitor) {
        const OpenedModel opened = with_description(snapshot);
        const Dataset samples = load_for_training(opened.model, opened.weights, {monitor.stop});
        return find_learning_rate(config_of(opened), samples, default_rate_probes,
                                  *open_device(device), monitor);
    };
    chart_->show_placeholder(tr("Training briefly, at rising rates…"));
    finding_.start(tr("Trying rates"), find, [this](const RateCurve& curve) {
        curve_ = curve;
        if (curve.suggestion) {
            choose(*curve.suggestion);
        } else {
            show_curve();
        }
    });
}

void RateDialog::choose(double rate) {
    const QString rounded = QString::number(rate, 'g', 1);
    rate_ = rounded.toDouble();
    use_->setText(tr("Use %1").arg(rounded));
    use_->setEnabled(true);
    show_curve();
}

void RateDialog::show_curve() {
    Trace each{.name = tr("each batch"), .style = Trace::Style::faint_line};
    Trace smoothed{.name = tr("smoothed")};
    Trace chosen{.style = Trace::Style::rings};
    // A loss that explodes would flatten the rest.
    const double ceiling = 3 * curve_.probes.front().loss;
    for (const RateProbe& probe : curve_.probes) {
        each.points.emplace_back(probe.rate, probe.loss <= ceiling ? probe.loss : qQNaN());
        smoothed.points.emplace_back(
            probe.rate, probe.smoothed_loss <= ceiling ? probe.smoothed_loss : qQNaN());
        if (rate_ && probe.rate <= *rate_) {
            chosen.points = {{*rate_, probe.smoothed_loss}};
        }
    }
    chart_->set_traces({each, smoothed, chosen});
    chart_->redraw(curve_.suggestion ? tr("measured") : tr("measured; the loss fell at no rate"));
}

}  // namespace tidemark::ui
