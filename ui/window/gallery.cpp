#include "ui/window/gallery.h"

#include <QApplication>
#include <QDialog>
#include <QDialogButtonBox>
#include <QListWidget>
#include <QStyledItemDelegate>
#include <QVBoxLayout>

#include "ui/canvas/overview.h"
#include "ui/document/examples.h"
#include "ui/document/layout.h"
#include "ui/theme/labels.h"
#include "ui/theme/theme.h"

namespace tidemark::ui {

namespace {

constexpr QSize tile_size{272, 268};
constexpr int image_height = 166;

class TileDelegate final : public QStyledItemDelegate {
public:
    TileDelegate(std::vector<Example> all, QObject* parent)
        : QStyledItemDelegate(parent), examples_(std::move(all)) {
        for (const Example& example : examples_) {
            lay_out(graphs_.emplace_back(open_example(example.name).model.graph));
        }
    }

    QSize sizeHint(const QStyleOptionViewItem& /*option*/,
                   const QModelIndex& /*index*/) const override {
        return tile_size;
    }

    void paint(QPainter* painter, const QStyleOptionViewItem& option,
               const QModelIndex& index) const override {
        const Theme& theme = Theme::of(QApplication::palette());
        const Example& example = examples_.at(index.row());
        const Graph& graph = graphs_.at(index.row());
        const QRectF tile = QRectF(option.rect).adjusted(5.5, 5.5, -5.5, -5.5);
        const QRectF image(tile.topLeft() + QPointF(6, 6), QSizeF(tile.width() - 12, image_height));
        const bool is_selected = option.state.testFlag(QStyle::State_Selected);
        painter->save();
        painter->setRenderHint(QPainter::Antialiasing);
        painter->setPen(is_selected ? QPen(theme.accent, 2) : QPen(theme.border));
        painter->setBrush(theme.card);
        painter->drawRoundedRect(tile, 7, 7);
        painter->fillRect(image, theme.canvas);
        draw_overview(*painter, graph, fitting(bounds_of(graph).adjusted(-30, -30, 30, 30), image),
                      theme);

        const QRectF text(image.bottomLeft() + QPointF(4, 5), tile.bottomRight() - QPointF(8, 0));
        painter->setPen(theme.text);
        painter->setFont(pixel_font(13, QFont::DemiBold));
        painter->drawText(text, example.title);
        painter->setPen(theme.muted);
        painter->setFont(pixel_font(12));
        painter->drawText(text.adjusted(0, 19, 0, 0), Qt::TextWordWrap, example.sentence);
        painter->restore();
    }

private:
    std::vector<Example> examples_;
    std::vector<Graph> graphs_;
};

}  // namespace

void open_gallery(QWidget* parent, const std::function<void(const QString&)>& choose) {
    const std::vector<Example> all = examples();
    auto* dialog = new QDialog(parent);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setWindowTitle(QObject::tr("Examples"));
    auto* list = new QListWidget;
    list->setObjectName("gallery");
    list->setAccessibleName(dialog->windowTitle());
    list->setFlow(QListView::LeftToRight);
    list->setWrapping(true);
    list->setResizeMode(QListView::Adjust);
    list->setVerticalScrollMode(QAbstractItemView::ScrollPerPixel);
    list->setItemDelegate(new TileDelegate(all, list));
    for (const Example& example : all) {
        (new QListWidgetItem(example.title, list))
            ->setData(Qt::AccessibleDescriptionRole, example.sentence);
    }
    list->setCurrentRow(0);

    auto* buttons = new QDialogButtonBox(QDialogButtonBox::Open | QDialogButtonBox::Cancel);
    auto* layout = new QVBoxLayout(dialog);
    layout->addWidget(list);
    layout->addWidget(buttons);
    QObject::connect(buttons, &QDialogButtonBox::accepted, dialog, &QDialog::accept);
    QObject::connect(buttons, &QDialogButtonBox::rejected, dialog, &QDialog::reject);
    QObject::connect(list, &QListWidget::itemDoubleClicked, dialog, &QDialog::accept);
    QObject::connect(dialog, &QDialog::accepted, parent,
                     [=] { choose(all.at(list->currentRow()).name); });
    dialog->resize(4 * tile_size.width() + 48,
                   std::min(3 * tile_size.height() + 64, parent->height() - 60));
    dialog->open();
}

}  // namespace tidemark::ui
