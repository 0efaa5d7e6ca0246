#include "ui/memory/adviser.h"

#include "ui/document/analyzer.h"
#include "ui/document/document.h"

namespace tidemark::ui {

Adviser::Adviser(const Document& document, const Analyzer& analyzer)
    : document_(document), analyzer_(analyzer) {
    connect(&document_, &Document::changed, &work_, &Job::drop);
    // The forecast of the same model says why.
    connect(&work_, &Job::failed, this, [this] { Q_EMIT answered({}); });
}

void Adviser::ask() {
    const auto advise = [model = document_.model(), data = analyzer_.data(),
                         device = analyzer_.device(),
                         peak = analyzer_.forecast()->peak_bytes](const Monitor& monitor) {
        const auto backend = open_device(device);
        const DataSpec* spec = data ? &data->spec() : nullptr;
        Advice advice{find_trade_offs(model, spec, *backend, monitor.stop)};
        if (const auto budget = memory_budget(model); budget && peak > *budget) {
            advice.remedies = find_remedies(model, spec, *backend, monitor.stop);
        } else if (budget) {
            advice.largest_batch = largest_batch(model, spec, *backend, monitor.stop);
        }
        return advice;
    };
    work_.start(tr("Planning"), advise, [this](const Advice& advice) { Q_EMIT answered(advice); });
}

}  // namespace tidemark::ui
