#include "ui/memory/adviser.h"

#include <QtConcurrentRun>

#include "ui/document/analyzer.h"
#include "ui/document/document.h"

namespace tidemark::ui {

Adviser::Adviser(const Document& document, const Analyzer& analyzer)
    : document_(document), analyzer_(analyzer) {
    connect(&document_, &Document::changed, this, [this] { stop_.request_stop(); });
    connect(&work_, &QFutureWatcherBase::finished, this, [this] {
        if (!stop_.stop_requested()) {
            Q_EMIT answered(work_.result());
        }
    });
}

void Adviser::ask() {
    std::exchange(stop_, {}).request_stop();
    work_.setFuture(QtConcurrent::run(
        [model = document_.model(), data = analyzer_.data(), device = analyzer_.device(),
         peak = analyzer_.forecast()->peak_bytes, stop = stop_.get_token()] {
            Advice advice;
            try {
                const auto backend = open_device(device);
                const DataFacts* facts = data ? &data->facts() : nullptr;
                advice.trade_offs = find_trade_offs(model, facts, *backend, stop);
                if (const auto budget = memory_budget(model); budget && peak > *budget) {
                    advice.remedies = find_remedies(model, facts, *backend, stop);
                } else if (budget) {
                    advice.largest_batch = largest_batch(model, facts, *backend, stop);
                }
            } catch (const std::exception&) {
                return Advice{};  // the forecast of the same model reports it
            }
            return advice;
        }));
}

}  // namespace tidemark::ui
