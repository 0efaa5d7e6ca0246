#include "ui/document/job_bar.h"

#include <QHBoxLayout>
#include <QLabel>
#include <QProgressBar>
#include <QPushButton>

#include "ui/document/job.h"
#include "ui/theme/labels.h"

namespace tidemark::ui {

QWidget* make_job_bar(Job& job) {
    auto* widget = new QWidget;
    QLabel* text = make_label(Tone::muted);
    auto* bar = new QProgressBar;
    auto* cancel = new QPushButton(QObject::tr("Cancel"));
    text->setWordWrap(false);
    bar->setTextVisible(false);
    bar->setFixedWidth(90);
    cancel->setObjectName("cancel");
    auto* layout = new QHBoxLayout(widget);
    layout->setContentsMargins({});
    for (QWidget* part : std::initializer_list<QWidget*>{text, bar, cancel}) {
        layout->addWidget(part);
    }
    QObject::connect(cancel, &QPushButton::clicked, &job, &Job::cancel);
    QObject::connect(&job, &Job::changed, widget, [=, &job] {
        text->setText(job.description() + "…");
        bar->setValue(static_cast<int>(100 * job.progress()));
        widget->setVisible(job.is_running());
    });
    widget->hide();
    return widget;
}

}  // namespace tidemark::ui
