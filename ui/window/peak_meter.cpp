#include "ui/window/peak_meter.h"

#include <QHBoxLayout>
#include <QLabel>
#include <QLineEdit>
#include <QProgressBar>
#include <QPushButton>
#include <algorithm>

#include "engine/support/error.h"
#include "engine/support/text.h"
#include "ui/document/analyzer.h"
#include "ui/theme/labels.h"
#include "ui/theme/text.h"

namespace tidemark::ui {

namespace {

QLineEdit* make_limit_field(Document& document) {
    auto* field = new QLineEdit;
    field->setObjectName("toolbar_limit");
    field->setAccessibleName(QObject::tr("Memory limit"));
    field->setPlaceholderText(QObject::tr("auto"));
    field->setToolTip(tooltip(QObject::tr(
        "The most that the whole process may hold, such as 900MiB. A bare number is in MiB.")));
    field->setFixedWidth(100);
    const auto display = [field, &document] {
        const auto limit = memory_limit(document.model());
        field->setText(limit ? qt(format_bytes(*limit)) : QString());
    };
    QObject::connect(&document, &Document::changed, field, display);
    QObject::connect(field, &QLineEdit::editingFinished, field, [=, &document] {
        if (!field->isModified()) {
            return;
        }
        QString text = field->text().trimmed().remove("auto");
        text += !text.isEmpty() && text.back().isDigit() ? "MiB" : "";
        document.edit(QObject::tr("Set limit"), [&](Model& model) {
            model.memory.erase("limit");
            if (!text.isEmpty() && !parse_bytes(text.toStdString())) {
                reject("A limit is a size, such as 900MiB or 1.5GB.");
            } else if (!text.isEmpty()) {
                model.memory["limit"] = text.toStdString();
            }
        });
        display();
    });
    return field;
}

}  // namespace

QWidget* make_peak_meter(Document& document, const Analyzer& analyzer,
                         const std::function<void()>& show_remedies) {
    auto* meter = new QWidget;
    QLabel* peak = make_label(Tone::title);
    QLabel* over = make_label(Tone::error, QObject::tr("no room"));
    QLabel* caption = make_label(Tone::muted, QObject::tr("limit"));
    auto* fit = new QPushButton(QObject::tr("Fit…"));
    fit->setToolTip(QObject::tr("Show the changes that fit"));
    QObject::connect(fit, &QPushButton::clicked, meter, show_remedies);
    auto* bar = new QProgressBar;
    peak->setObjectName("peak");
    bar->setTextVisible(false);
    bar->setFixedWidth(80);
    auto* layout = new QHBoxLayout(meter);
    layout->setContentsMargins(0, 0, 6, 0);
    layout->setSpacing(10);
    layout->addStretch();
    for (QLabel* label : {peak, caption, over}) {
        label->setWordWrap(false);
        layout->addWidget(label);
    }
    layout->insertWidget(layout->indexOf(over), make_limit_field(document));
    layout->addWidget(bar);
    layout->addWidget(fit);
    // A toolbar hides what asks for more room than it has.
    meter->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);

    QObject::connect(&analyzer, &Analyzer::updated, meter, [=, &document, &analyzer] {
        const Forecast* forecast = analyzer.forecast();
        const Bytes bytes = forecast == nullptr ? 0 : forecast->peak_bytes;
        const Bytes whole = bytes > 0 ? forecast->process.total() : 0;
        const Bytes limit = memory_limit(document.model()).value_or(0);
        const bool is_over = bytes > 0 && !forecast->refusal.empty();
        peak->setText(
            QObject::tr("Predicted peak %1").arg(bytes > 0 ? qt(format_bytes(bytes)) : "—"));
        peak->setToolTip(bytes > 0 ? qt(counted(bytes, "byte") + " of tensors")
                                   : QObject::tr("Known once the model has no mistakes."));

        caption->setText(bytes > 0 && !is_over
                             ? QObject::tr("%1 in all, limit").arg(qt(format_bytes(whole)))
                             : QObject::tr("limit"));
        over->setVisible(is_over);
        fit->setVisible(is_over);
        bar->setVisible(limit > 0 && !is_over);
        bar->setValue(static_cast<int>(100 * std::min(whole, limit) / std::max<Bytes>(limit, 1)));
    });
    return meter;
}

}  // namespace tidemark::ui
