#include "ui/memory/cost_table.h"

#include <QHeaderView>
#include <QScrollBar>

#include <fmt/core.h>

#include "engine/support/text.h"
#include "ui/document/analyzer.h"
#include "ui/document/document.h"
#include "ui/theme/number_row.h"
#include "ui/theme/text.h"

namespace tidemark::ui {

namespace {

constexpr int path_column = 1;

}  // namespace

CostTable::CostTable(Document& document, const Analyzer& analyzer)
    : document_(document), analyzer_(analyzer) {
    setObjectName("costs");
    setAccessibleName(tr("Costs"));
    setRootIsDecorated(false);
    setUniformRowHeights(true);
    setHeaderLabels({"#", tr("block"), tr("type"), tr("output"), tr("parameters"),
                     tr("FLOPs a step"), tr("held at the peak"), tr("measured time"), ""});
    for (int column = 0; column < columnCount(); ++column) {
        headerItem()->setTextAlignment(column, column == 0 || column > 3
                                                   ? Qt::AlignRight | Qt::AlignVCenter
                                                   : Qt::AlignLeft | Qt::AlignVCenter);
    }
    header()->setDefaultSectionSize(140);
    setColumnWidth(0, 56);
    setColumnWidth(path_column, 220);
    sortByColumn(0, Qt::AscendingOrder);
    connect(&analyzer_, &Analyzer::updated, this, &CostTable::refresh);
    connect(this, &QTreeWidget::itemClicked, this, [this](const QTreeWidgetItem* item) {
        document_.reveal(item->text(path_column).toStdString());
    });
}

void CostTable::showEvent(QShowEvent* event) {
    QTreeWidget::showEvent(event);
    refresh();
}

void CostTable::refresh() {
    if (!isVisible()) {
        return;
    }
    const PerBlock times = with_enclosing(analyzer_.run_findings().block_milliseconds);
    const Forecast* forecast = analyzer_.forecast();
    const int scrolled = verticalScrollBar()->value();
    setSortingEnabled(false);
    clear();
    add_rows(cost_rows(document_.model().graph, analyzer_.lowering(),
                       forecast != nullptr ? forecast->costs : BlockCosts{}),
             times);
    setSortingEnabled(true);
    doItemsLayout();
    verticalScrollBar()->setValue(scrolled);
}

void CostTable::add_rows(const std::vector<CostRow>& blocks, const PerBlock& times) {
    for (const auto& [path, node, info, cost, inner] : blocks) {
        const double time = times.contains(path) ? times.at(path) : 0;
        auto* row = new NumberRow(this);
        row->append(topLevelItemCount(), std::to_string(topLevelItemCount()));
        for (const QString& text : {qt(path), qt(node->type), shape_text(info->output)}) {
            row->setText(row->columnCount(), text);
        }
        row->append(static_cast<double>(info->parameters), format_count(info->parameters));
        row->append(cost.flops, format_quantity(cost.flops));
        row->append(static_cast<double>(cost.bytes), format_bytes(cost.bytes));
        row->append(time, fmt::format("{:.2f} ms", time));
        row->setText(row->columnCount(), cost.recomputed ? tr("recomputed") : QString());
        add_rows(inner, times);
    }
}

}  // namespace tidemark::ui
