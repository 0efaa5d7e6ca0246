#include "ui/samples/class_table.h"

#include <QHeaderView>
#include <cmath>
#include <numeric>

#include "engine/support/text.h"
#include "ui/samples/sample_text.h"
#include "ui/samples/tile.h"
#include "ui/theme/labels.h"
#include "ui/theme/number_row.h"
#include "ui/theme/text.h"

namespace tidemark::ui {

ClassTable::ClassTable() {
    setObjectName("classes");
    setAccessibleName(tr("By class"));
    setProperty("dense", true);
    setFont(pixel_font(12));
    setRootIsDecorated(false);
    setUniformRowHeights(true);
    setColumnCount(5);
    header()->setStretchLastSection(false);
    header()->setSectionResizeMode(QHeaderView::ResizeToContents);
    header()->setSectionResizeMode(0, QHeaderView::Stretch);
    setSortingEnabled(true);
    sortByColumn(0, Qt::AscendingOrder);
}

void ClassTable::set_evaluation(const Evaluation& evaluation) {
    const bool has_positions = !evaluation.metrics.dice_by_class.empty();
    const Confusion& counts = evaluation.confusion;
    setHeaderLabels({tr("class"), has_positions ? tr("positions") : tr("samples"), tr("precision"),
                     tr("recall"), has_positions ? tr("Dice") : tr("F1")});
    for (int column = 1; column < columnCount(); ++column) {
        headerItem()->setTextAlignment(column, Qt::AlignRight | Qt::AlignVCenter);
    }
    QList<QTreeWidgetItem*> rows;
    for (std::size_t label = 0; label < evaluation.f1_by_class.size(); ++label) {
        auto* row = new NumberRow;
        rows << row;
        const auto set_share = [row](int column, double share) {
            row->set_number(column, std::isnan(share) ? -1 : share, {});
            row->setText(column, std::isnan(share) ? "—" : QString::number(share, 'f', 3));
        };
        const QString name = class_name(evaluation.classes, static_cast<std::int64_t>(label));
        row->set_number(0, static_cast<double>(label), {});
        row->setText(0, name);
        row->setTextAlignment(0, Qt::AlignLeft | Qt::AlignVCenter);
        row->setToolTip(0, tooltip(name));
        set_share(4, evaluation.f1_by_class[label]);
        if (!counts.empty()) {
            const std::int64_t actual = std::reduce(counts[label].begin(), counts[label].end());
            const auto right = static_cast<double>(counts[label][label]);
            double predicted = 0;
            for (const std::vector<std::int64_t>& of_class : counts) {
                predicted += static_cast<double>(of_class[label]);
            }
            row->set_number(1, static_cast<double>(actual), format_count(actual));
            set_share(2, right / predicted);
            set_share(3, right / static_cast<double>(actual));
        }
    }
    clear();
    addTopLevelItems(rows);
    for (const int column : {1, 2, 3}) {
        setColumnHidden(column, counts.empty());
    }
}

}  // namespace tidemark::ui
