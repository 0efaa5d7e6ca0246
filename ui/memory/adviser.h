#pragma once

#include "engine/analysis/advice.h"
#include "ui/document/job.h"

namespace tidemark::ui {

class Analyzer;
class Document;

struct Advice {
    std::vector<TradeOff> trade_offs;
    /// For a model that is over its budget.
    std::vector<Remedy> remedies;
    /// For one that is within its budget; else 0.
    std::int64_t largest_batch = 0;
};

/// Works out the answers that take many plans, off the window's thread, and only when asked.
class Adviser : public QObject {
    Q_OBJECT

public:
    Adviser(const Document& document, const Analyzer& analyzer);

    /// For the document as it stands, which the analyzer has settled on and has a forecast for.
    void ask();

signals:
    /// Not sent if the document changes first.
    void answered(const tidemark::ui::Advice& advice);

private:
    const Document& document_;
    const Analyzer& analyzer_;
    Job work_;
};

}  // namespace tidemark::ui
