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
    const BlockFigures times = with_enclosing(analyzer_.run_findings().block_milliseconds);
    const int scrolled = verticalScrollBar()->value();
    setSortingEnabled(false);
    clear();
    add_rows(document_.model().graph, "", times);
    setSortingEnabled(true);
    doItemsLayout();
    verticalScrollBar()->setValue(scrolled);
}

void CostTable::add_rows(const Graph& graph, const std::string& prefix, const BlockFigures& times) {
    const Forecast* forecast = analyzer_.forecast();
    for (const Node& node : graph.nodes) {
        const std::string path = prefix + node.id;
        const auto facts = analyzer_.lowering().nodes.find(path);
        if (facts == analyzer_.lowering().nodes.end() || !facts->second.used) {
            continue;
        }
        const BlockCost cost = forecast != nullptr && forecast->costs.contains(path)
                                   ? forecast->costs.at(path)
                                   : BlockCost{};
        const double time = times.contains(path) ? times.at(path) : 0;
        auto* row = new NumberRow(this);
        row->append(topLevelItemCount(), std::to_string(topLevelItemCount()));
        for (const QString& text : {qt(path), qt(node.type), shape_text(facts->second.output)}) {
            row->setText(row->columnCount(), text);
        }
        row->append(static_cast<double>(facts->second.parameters),
                    format_count(facts->second.parameters));
        row->append(cost.flops, format_quantity(cost.flops));
        row->append(static_cast<double>(cost.bytes), format_bytes(cost.bytes));
        row->append(time, fmt::format("{:.2f} ms", time));
        row->setText(row->columnCount(), cost.recomputed ? tr("recomputed") : QString());
        for (const auto& [key, list] : node.lists) {
            add_rows(list, list_prefix(path, key), times);
        }
    }
}

}  // namespace tidemark::ui
