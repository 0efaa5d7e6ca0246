#include "ui/window/peak_meter.h"

#include <QHBoxLayout>
#include <QLabel>
#include <QProgressBar>
#include <algorithm>

#include "engine/support/text.h"
#include "ui/document/analyzer.h"
#include "ui/theme/text.h"

namespace tidemark::ui {

QWidget* make_peak_meter(const Document& document, const Analyzer& analyzer) {
    auto* meter = new QWidget;
    QLabel* parameters = make_label(Tone::muted);
    QLabel* peak = make_label(Tone::title);
    QLabel* over = make_label(Tone::error, QObject::tr("over budget"));
    auto* bar = new QProgressBar;
    peak->setObjectName("peak");
    bar->setTextVisible(false);
    bar->setFixedWidth(110);
    auto* layout = new QHBoxLayout(meter);
    layout->setContentsMargins(0, 0, 6, 0);
    layout->setSpacing(14);
    layout->addStretch();
    for (QLabel* label : {parameters, peak, over}) {
        label->setWordWrap(false);
        layout->addWidget(label);
    }
    layout->addWidget(bar);
    meter->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Preferred);

    QObject::connect(&analyzer, &Analyzer::updated, meter, [=, &document, &analyzer] {
        const Bytes bytes = analyzer.forecast() == nullptr ? 0 : analyzer.forecast()->peak_bytes;
        const Bytes budget = memory_budget(document.model()).value_or(0);
        show_text(*parameters,
                  bytes > 0 ? qt(counted(analyzer.lowering().parameters, "parameter")) : QString());
        peak->setText(
            QObject::tr("Predicted peak %1").arg(bytes > 0 ? qt(format_bytes(bytes)) : "—") +
            (budget > 0 ? " / " + qt(format_bytes(budget)) : QString()));
        peak->setToolTip(bytes > 0 ? qt(counted(bytes, "byte"))
                                   : QObject::tr("Known once the model has no mistakes."));
        over->setVisible(budget > 0 && bytes > budget);
        bar->setVisible(budget > 0 && bytes <= budget);
        bar->setValue(static_cast<int>(100 * std::min(bytes, budget) / std::max<Bytes>(budget, 1)));
    });
    return meter;
}

}  // namespace tidemark::ui
