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

QLineEdit* make_budget_field(Document& document) {
    auto* field = new QLineEdit;
    field->setObjectName("toolbar_budget");
    field->setAccessibleName(QObject::tr("Budget"));
    field->setPlaceholderText(QObject::tr("none"));
    field->setToolTip(tooltip(QObject::tr("A budget, such as 96MiB. A bare number is in MiB.")));
    field->setFixedWidth(100);
    const auto display = [field, &document] {
        const auto budget = memory_budget(document.model());
        field->setText(budget ? qt(format_bytes(*budget)) : QString());
    };
    QObject::connect(&document, &Document::changed, field, display);
    QObject::connect(field, &QLineEdit::editingFinished, field, [=, &document] {
        if (!field->isModified()) {
            return;
        }
        QString text = field->text().trimmed();
        text += !text.isEmpty() && text.back().isDigit() ? "MiB" : "";
        document.edit(QObject::tr("Set budget"), [&](Model& model) {
            model.memory.erase("budget");
            if (!text.isEmpty() && !parse_bytes(text.toStdString())) {
                reject("A budget is a size, such as 96MiB or 1.5GB.");
            } else if (!text.isEmpty()) {
                model.memory["budget"] = text.toStdString();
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
    QLabel* over = make_label(Tone::error, QObject::tr("over budget"));
    QLabel* caption = make_label(Tone::muted, QObject::tr("budget"));
    auto* fit = new QPushButton(QObject::tr("Fit…"));
    fit->setToolTip(QObject::tr("Show the changes that fit the budget"));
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
    layout->insertWidget(layout->indexOf(over), make_budget_field(document));
    layout->addWidget(bar);
    layout->addWidget(fit);
    meter->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Preferred);

    QObject::connect(&analyzer, &Analyzer::updated, meter, [=, &document, &analyzer] {
        const Bytes bytes = analyzer.forecast() == nullptr ? 0 : analyzer.forecast()->peak_bytes;
        const Bytes budget = memory_budget(document.model()).value_or(0);
        peak->setText(
            QObject::tr("Predicted peak %1").arg(bytes > 0 ? qt(format_bytes(bytes)) : "—"));
        peak->setToolTip(bytes > 0 ? qt(counted(bytes, "byte"))
                                   : QObject::tr("Known once the model has no mistakes."));
        over->setVisible(budget > 0 && bytes > budget);
        fit->setVisible(budget > 0 && bytes > budget);
        bar->setVisible(budget > 0 && bytes <= budget);
        bar->setValue(static_cast<int>(100 * std::min(bytes, budget) / std::max<Bytes>(budget, 1)));
    });
    return meter;
}

}  // namespace tidemark::ui
