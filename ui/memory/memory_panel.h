#pragma once

#include <QWidget>

#include "engine/analysis/memory_timeline.h"
#include "ui/memory/adviser.h"

class QHBoxLayout;
class QLabel;

namespace tidemark::ui {

class BoxChart;
class TradeOffChart;

/// Where the predicted peak goes, and what would lower it. It does no work while it is hidden.
class MemoryPanel : public QWidget {
    Q_OBJECT

public:
    MemoryPanel(Document& document, const Analyzer& analyzer);

signals:
    void failed(const QString& reason);

protected:
    void showEvent(QShowEvent* event) override;

private:
    void follow_forecast();
    void show_selection();
    void show_advice(const Advice& advice);
    void clear_offers(const QString& text);
    void add_offer(const QString& text, const QString& description, const Model& changed);
    void select_holders(double instruction, double slack);

    Document& document_;
    const Analyzer& analyzer_;
    Adviser adviser_;
    BoxChart* timeline_chart_;
    BoxChart* map_;
    TradeOffChart* trade_offs_;
    QLabel* verdict_;
    QHBoxLayout* offers_;
    /// Null while there is no plan.
    std::shared_ptr<const MemoryTimeline> timeline_;
};

}  // namespace tidemark::ui
