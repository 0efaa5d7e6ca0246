#include "ui/memory/memory_panel.h"

#include <QHBoxLayout>
#include <QLabel>
#include <QPushButton>
#include <cmath>

#include "ui/document/analyzer.h"
#include "ui/document/document.h"
#include "ui/document/layout.h"
#include "ui/memory/step_boxes.h"
#include "ui/memory/trade_off_chart.h"
#include "ui/theme/labels.h"
#include "ui/theme/text.h"

namespace tidemark::ui {

MemoryPanel::MemoryPanel(Document& document, const Analyzer& analyzer)
    : document_(document),
      analyzer_(analyzer),
      adviser_(document, analyzer),
      timeline_chart_(new BoxChart(tr("Timeline"), tr("live MiB"), true)),
      map_(new BoxChart(tr("Arena map"), tr("address, MiB"), false)),
      trade_offs_(new TradeOffChart),
      verdict_(make_label(Tone::muted)),
      offers_(new QHBoxLayout) {
    auto* charts = new QHBoxLayout;
    for (const auto& [chart, stretch] :
         {std::pair<Chart*, int>{timeline_chart_, 11}, {map_, 8}, {trade_offs_, 6}}) {
        charts->addWidget(chart, stretch);
        connect(chart, &Chart::failed, this, &MemoryPanel::failed);
    }
    verdict_->setObjectName("verdict");
    verdict_->setWordWrap(false);
    offers_->setContentsMargins(10, 0, 10, 0);
    offers_->setSpacing(8);
    offers_->addWidget(verdict_);
    offers_->addStretch();
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->setSpacing(2);
    layout->addLayout(offers_);
    layout->addLayout(charts, 1);

    connect(&analyzer_, &Analyzer::updated, this, &MemoryPanel::follow_forecast);
    connect(&document_, &Document::selection_changed, this, &MemoryPanel::show_selection);
    connect(&document_, &Document::changed, this, [this] { clear_offers(verdict_->text()); });
    connect(&adviser_, &Adviser::answered, this, &MemoryPanel::show_advice);
    connect(timeline_chart_, &BoxChart::clicked, this, &MemoryPanel::select_holders);
    connect(map_, &BoxChart::clicked, this, [this](double, double, const Box* box) {
        if (box == nullptr || box->block.empty()) {
            document_.select({});
        } else {
            document_.reveal(std::string(box->block));
        }
    });
    connect(trade_offs_, &TradeOffChart::chosen, this, [this](Bytes peak) {
        document_.edit(tr("Set budget"), [&](Model& model) { model.memory["budget"] = peak; });
    });
}

void MemoryPanel::showEvent(QShowEvent* event) {
    QWidget::showEvent(event);
    follow_forecast();
    show_selection();
}

void MemoryPanel::follow_forecast() {
    const Forecast* forecast = analyzer_.forecast();
    const auto timeline = forecast == nullptr ? nullptr : forecast->timeline;
    if (!isVisible() || !analyzer_.is_settled() || (timeline && timeline == timeline_)) {
        return;
    }
    timeline_ = timeline;
    if (!timeline) {
        timeline_chart_->set_boxes({});
        map_->set_boxes({});
        trade_offs_->set_points({}, {});
        for (Chart* chart : std::initializer_list<Chart*>{timeline_chart_, map_, trade_offs_}) {
            chart->redraw({});
        }
        clear_offers(tr("The plan appears here once the model has no mistakes."));
        return;
    }
    const std::optional<Bytes> budget = memory_budget(document_.model());
    timeline_chart_->set_boxes(timeline_boxes(*timeline, budget));
    timeline_chart_->redraw(tr("predicted; click to select the blocks that hold it"));
    map_->set_boxes(map_boxes(*timeline));
    show_selection();
    trade_offs_->redraw(tr("planning…"));
    clear_offers(budget ? tr("Planning…") : QString());
    adviser_.ask();
}

void MemoryPanel::show_selection() {
    std::vector<std::string> paths;
    for (const std::string& id : document_.selection()) {
        paths.push_back(path_prefix(document_.scope()) + id);
    }
    map_->highlight(std::move(paths));
    map_->redraw(timeline_ ? tr("predicted; a box for each buffer") : QString());
}

void MemoryPanel::show_advice(const Advice& advice) {
    const Forecast* forecast = analyzer_.forecast();
    if (forecast == nullptr) {
        return;
    }
    trade_offs_->set_points(advice.trade_offs,
                            TradeOff{forecast->peak_bytes, forecast->relative_time});
    trade_offs_->redraw(tr("click to set the budget"));
    if (!forecast->refusal.empty()) {
        clear_offers((advice.remedies.empty()
                          ? tr("The least peak is %1, and no smaller batch fits.")
                          : tr("Least peak %1. These fit:"))
                         .arg(qt(format_bytes(forecast->peak_bytes))));
    } else if (advice.largest_batch > 0) {
        clear_offers(tr("It fits, at a predicted %1× the step time.")
                         .arg(forecast->relative_time, 0, 'f', 2));
        add_offer(tr("use the largest batch that fits, %1: changes the numerics")
                      .arg(advice.largest_batch),
                  tr("Set batch"), with_whole_batch(document_.model(), advice.largest_batch));
    }
    for (const Remedy& remedy : advice.remedies) {
        add_offer(qt(describe(remedy, forecast->peak_bytes)), tr("Fit the budget"), remedy.model);
    }
}

void MemoryPanel::clear_offers(const QString& text) {
    show_text(*verdict_, text);
    for (QPushButton* button : findChildren<QPushButton*>()) {
        button->hide();
        button->deleteLater();  // it may be what is calling
    }
}

void MemoryPanel::add_offer(const QString& text, const QString& description, const Model& changed) {
    auto* button = new QPushButton(text);
    button->setObjectName("offer");
    button->setFont(pixel_font(11));
    button->setMinimumWidth(1);
    connect(button, &QPushButton::clicked, this, [this, description, changed] {
        document_.edit(description, [&](Model& model) {
            model = changed;
            place_unplaced(model.graph);
        });
    });
    offers_->insertWidget(offers_->count() - 1, button);
}

void MemoryPanel::select_holders(double instruction, double slack) {
    if (!timeline_) {
        return;
    }
    const bool is_peak =
        std::abs(instruction - static_cast<double>(timeline_->peak_moment) - 0.5) <= slack;
    const std::size_t moment =
        is_peak ? timeline_->peak_moment : static_cast<std::size_t>(std::max(instruction, 0.0));
    const std::string prefix = path_prefix(document_.scope());
    Selection ids;
    for (const Allocation& allocation : timeline_->allocations) {
        if (allocation.life.first <= moment && moment <= allocation.life.last &&
            allocation.kind != BufferKind::statistics && allocation.block.starts_with(prefix)) {
            ids.insert(allocation.block.substr(
                prefix.size(), allocation.block.find('.', prefix.size()) - prefix.size()));
        }
    }
    document_.select(std::move(ids));
}

}  // namespace tidemark::ui
