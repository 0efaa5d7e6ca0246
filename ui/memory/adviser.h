#pragma once

#include "engine/analysis/advice.h"
#include "engine/analysis/memory_timeline.h"
#include "ui/document/analyzer.h"

namespace tidemark::ui {

/// The other plans that a model could have.
struct Alternatives {
    std::vector<TradeOff> trade_offs;
    /// Without recomputation or reversal.
    std::shared_ptr<const MemoryTimeline> stored;
};

struct Offers {
    /// For a model that is over its budget.
    std::vector<Remedy> remedies;
    /// For one that is within its budget; else 0.
    std::int64_t largest_batch = 0;
};

/// Works out the answers that take many plans, off the window's thread, and only when asked. A
/// model that cannot be planned gets empty ones, as its forecast says why.
class Adviser : public QObject {
    Q_OBJECT

public:
    Adviser();

    void find_alternatives(const PlanningTask& task);
    /// For a model with a budget, whose plan has that peak.
    void find_offers(const PlanningTask& task, Bytes peak_bytes);
    /// No answer that is under way is sent.
    void drop();
    void drop_offers() { offers_.drop(); }

signals:
    void found_alternatives(const tidemark::ui::Alternatives& alternatives);
    void found_offers(const tidemark::ui::Offers& offers);

private:
    Job alternatives_;
    Job offers_;
};

}  // namespace tidemark::ui
