#include "ui/samples/data_panel.h"

#include <QApplication>
#include <QComboBox>
#include <QLabel>
#include <QPlainTextEdit>
#include <QPushButton>
#include <QToolButton>

#include "engine/support/text.h"
#include "ui/document/analyzer.h"
#include "ui/document/job_bar.h"
#include "ui/samples/bar_list.h"
#include "ui/samples/tile_view.h"
#include "ui/theme/column.h"
#include "ui/theme/labels.h"
#include "ui/theme/text.h"
#include "ui/theme/theme.h"

namespace tidemark::ui {

namespace {

constexpr std::size_t max_listed = 1000;

std::int64_t page_size(const Dataset& data) {
    return data.input_shape().size() == 4 ? 6 : 24;
}

Tile tile_of(const Dataset& data, Split split, std::int64_t index, const Theme& theme) {
    const DataSpec& spec = data.spec();
    const Sample sample = data.sample(split, index);
    Tile tile{draw_sample(sample.input, spec.description.classes.empty() ? Tensor() : sample.target,
                          theme),
              qt(data.name(split, index)), qt(data.name(split, index))};
    if (const std::span target = sample.target.floats();
        target.size() == 1 && !spec.description.classes.empty()) {
        tile.caption =
            class_name(spec.description.classes, static_cast<std::int64_t>(target.front()));
    } else if (!target.empty() && sample.target.shape().size() < 2) {
        tile.caption = describe_values(sample.target);
    }
    if (tile.slices.empty()) {
        tile.detail += ": " + describe_values(sample.input, spec.description.columns);
    }
    return tile;
}

}  // namespace

DataPanel::DataPanel(Document& document, Analyzer& analyzer)
    : analyzer_(analyzer),
      notes_(new QPlainTextEdit),
      skip_(new QPushButton(tr("Skip unreadable"))),
      split_(new QComboBox),
      heading_(make_label(Tone::title)),
      samples_(new TileView(tr("Samples"))),
      balance_(new BarList(tr("Class balance"))) {
    notes_->setObjectName("notes");
    notes_->setAccessibleName(tr("What was found"));
    notes_->setReadOnly(true);
    notes_->setTabChangesFocus(true);
    notes_->setFont(pixel_font(12));
    skip_->setObjectName("skip");
    split_->setObjectName("split");
    split_->setAccessibleName(tr("Split"));
    for (const Split split : all_splits) {
        split_->addItem(qt(name_of(split)));
    }
    const auto make_arrow = [this](const QString& text, const QString& name, int step) {
        auto* button = new QToolButton;
        button->setText(text);
        button->setObjectName(name);
        button->setAccessibleName(name);
        connect(button, &QToolButton::clicked, this, [this, step] { turn_to(page_ + step); });
        return button;
    };
    auto* layout = new QHBoxLayout(this);
    layout->setContentsMargins(10, 0, 10, 0);
    layout->setSpacing(14);
    layout->addLayout(make_column(make_label(Tone::title, notes_->accessibleName()),
                                  {make_job_bar(analyzer.loading()), skip_}, {notes_}),
                      6);
    layout->addLayout(make_column(heading_,
                                  {split_, make_arrow("‹", tr("Previous samples"), -1),
                                   make_arrow("›", tr("Next samples"), 1)},
                                  {samples_}),
                      10);
    layout->addLayout(
        make_column(make_label(Tone::title, balance_->accessibleName()), {}, {balance_}), 4);

    connect(&analyzer_, &Analyzer::updated, this, &DataPanel::follow_data);
    connect(&drawing_, &Job::failed, this, &DataPanel::failed);
    connect(split_, &QComboBox::activated, this, [this] {
        show_balance();
        turn_to(0);
    });
    connect(skip_, &QPushButton::clicked, this, [this, &document] {
        document.edit(skip_->text(), [](Model& model) { model.data["skip_unreadable"] = true; });
    });
}

void DataPanel::showEvent(QShowEvent* event) {
    QWidget::showEvent(event);
    follow_data();
}

void DataPanel::follow_data() {
    if (!isVisible()) {
        data_ = data_ == analyzer_.data() ? data_ : nullptr;  // old data is not kept alive
        return;
    }
    show_notes();
    if (std::exchange(data_, analyzer_.data()) != analyzer_.data() || !data_) {
        show_balance();
        turn_to(0);
    }
}

void DataPanel::show_notes() {
    QStringList lines;
    if (analyzer_.data()) {
        lines << qt(joined(analyzer_.data()->notes(), "\n"));
    } else if (!analyzer_.is_loading()) {
        lines << (analyzer_.data_error().empty() ? tr("Drop a folder or a file on the window, or "
                                                      "choose one on the inspector's Data page.")
                                                 : qt(analyzer_.data_error()));
    }
    const std::span unreadable(analyzer_.unreadable());
    if (!unreadable.empty()) {
        lines << "" << tr("Unreadable (%1):").arg(unreadable.size());
    }
    for (const Unreadable& sample : unreadable.first(std::min(unreadable.size(), max_listed))) {
        lines << qt(sample.name + ": " + sample.cause);
    }
    if (const QString text = lines.join('\n'); text != notes_->toPlainText()) {
        notes_->setPlainText(text);
    }
    skip_->setVisible(!analyzer_.data() && !unreadable.empty());
}

void DataPanel::show_balance() {
    std::vector<Bar> bars;
    if (data_) {
        const Theme& theme = Theme::of(QApplication::palette());
        const std::vector<std::int64_t>& counts =
            data_->class_counts(all_splits.at(split_->currentIndex()));
        const bool are_masks = element_count(data_->target_shape()) > 1;
        const auto max = static_cast<double>(counts.empty() ? 0 : std::ranges::max(counts));
        for (std::int64_t label = 0; label < std::ssize(counts) && bars.size() < max_listed;
             ++label) {
            const QColor in_mask = theme.mask_color(label);
            bars.push_back({class_name(data_->spec().description.classes, label),
                            static_cast<double>(counts[label]) / std::max(max, 1.0),
                            qt(format_count(counts[label])), are_masks ? in_mask : theme.accent});
        }
    }
    if (data_ && bars.empty()) {
        bars.push_back({tr("No classes")});
    }
    balance_->set_bars(bars);
}

void DataPanel::turn_to(std::int64_t page) {
    const Split split = all_splits.at(split_->currentIndex());
    const std::int64_t count = data_ ? data_->size(split) : 0;
    drawing_.drop();
    if (count == 0) {
        heading_->setText(tr("No samples"));
        samples_->set_tiles({});
        return;
    }
    // A page takes samples from all over the split, as files and rows often come sorted by class.
    const std::int64_t pages = (count - 1) / page_size(*data_) + 1;
    page_ = (page + pages) % pages;
    heading_->setText(tr("%1, page %2 of %3")
                          .arg(qt(counted(count, "sample")), qt(format_count(page_ + 1)),
                               qt(format_count(pages))));
    const auto draw = [dataset = data_, split, count, pages, first = page_,
                       theme = Theme::of(QApplication::palette())](const Monitor& monitor) {
        std::vector<Tile> tiles;
        for (std::int64_t index = first; index < count; index += pages) {
            monitor.check();
            tiles.push_back(tile_of(*dataset, split, index, theme));
        }
        return tiles;
    };
    drawing_.start(tr("Drawing samples"), draw,
                   [this](const std::vector<Tile>& tiles) { samples_->set_tiles(tiles); });
}

}  // namespace tidemark::ui
