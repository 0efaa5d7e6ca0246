#pragma once

#include "engine/analysis/advice.h"
#include "engine/analysis/memory_timeline.h"
#include "engine/analysis/trade_offs.h"
#include "ui/document/analyzer.h"

namespace tidemark::ui {

/// The other plans that a model could have.
struct Alternatives {
    std::vector<TradeOff> trade_offs;
    /// Without recomputation or reversal.
    std::shared_ptr<const MemoryTimeline> stored;
};

struct Offers {
    /// For a model that is over its budget or its limit.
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

    /// What the trade-offs are between.
    enum class Bound { budget, limit };

    void find_alternatives(const PlanningTask& task, Bound bound);
    /// For a model that does not fit, or that has a budget.
    void find_offers(const PlanningTask& task, bool fits);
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
