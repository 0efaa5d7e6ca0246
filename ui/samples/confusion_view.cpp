#include "ui/samples/confusion_view.h"

#include <QApplication>
#include <QHeaderView>
#include <cmath>
#include <numeric>

#include "engine/support/text.h"
#include "ui/samples/sample_text.h"
#include "ui/samples/tile.h"
#include "ui/theme/labels.h"
#include "ui/theme/text.h"
#include "ui/theme/theme.h"

namespace tidemark::ui {

namespace {

class ConfusionModel final : public QAbstractTableModel {
public:
    ConfusionModel(Confusion counts, std::vector<std::string> classes, QObject* parent)
        : QAbstractTableModel(parent), counts_(std::move(counts)), classes_(std::move(classes)) {}

    int rowCount(const QModelIndex& /*parent*/) const override {
        return static_cast<int>(counts_.size());
    }
    int columnCount(const QModelIndex& parent) const override { return rowCount(parent); }

    QVariant data(const QModelIndex& index, int role) const override {
        const std::vector<std::int64_t>& row = counts_.at(index.row());
        const std::int64_t count = row.at(index.column());
        const auto share = [&] {
            return static_cast<double>(count) /
                   std::max(1.0, std::reduce(row.begin(), row.end(), 0.0));
        };
        switch (role) {
        case Qt::DisplayRole:
            return count == 0 ? QString()
                              : qt(count < 10'000 ? std::to_string(count)
                                                  : format_quantity(static_cast<double>(count)));
        case Qt::TextAlignmentRole:
            return Qt::AlignCenter;
        case Qt::BackgroundRole:
            return Theme::of(QApplication::palette()).tinted(std::sqrt(share()));
        case Qt::ToolTipRole:
            return tooltip(ConfusionView::tr("%1 taken for %2: %3 (%4%)")
                               .arg(class_name(classes_, index.row()),
                                    class_name(classes_, index.column()), qt(format_count(count)),
                                    QString::number(100 * share(), 'f', 1)));
        default:
            return {};
        }
    }

    /// Columns are too narrow for names, so both sides have numbers.
    QVariant headerData(int section, Qt::Orientation side, int role) const override {
        const QString number = QString::number(section);
        const QString name = class_name(classes_, section);
        if (role == Qt::DisplayRole) {
            return side == Qt::Horizontal || name == number ? number : number + " " + name.left(16);
        }
        return role == Qt::ToolTipRole ? tooltip(name) : QVariant();
    }

private:
    Confusion counts_;
    std::vector<std::string> classes_;
};

}  // namespace

ConfusionView::ConfusionView() {
    setObjectName("confusion");
    setAccessibleName(tr("Confusion matrix"));
    setFont(pixel_font(10));
    setTabKeyNavigation(false);
    setSelectionMode(NoSelection);
    horizontalHeader()->setMinimumSectionSize(32);
    verticalHeader()->setMinimumSectionSize(14);
    for (QHeaderView* header : {horizontalHeader(), verticalHeader()}) {
        header->setFont(font());
        header->setSectionResizeMode(QHeaderView::Stretch);
    }
}

void ConfusionView::set_counts(Confusion counts, std::vector<std::string> classes) {
    const std::unique_ptr<QAbstractItemModel> old(model());
    setModel(new ConfusionModel(std::move(counts), std::move(classes), this));
}

}  // namespace tidemark::ui
