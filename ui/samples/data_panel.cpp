#include "ui/samples/data_panel.h"

#include <QApplication>
#include <QCheckBox>
#include <QComboBox>
#include <QLabel>
#include <QPlainTextEdit>
#include <QPushButton>
#include <QToolButton>

#include "engine/support/text.h"
#include "ui/document/analyzer.h"
#include "ui/document/job_bar.h"
#include "ui/samples/bar_list.h"
#include "ui/samples/sample_table.h"
#include "ui/samples/sample_text.h"
#include "ui/samples/tile_view.h"
#include "ui/theme/column.h"
#include "ui/theme/labels.h"
#include "ui/theme/text.h"
#include "ui/theme/theme.h"

namespace tidemark::ui {

namespace {

constexpr std::size_t max_listed = 1000;

std::int64_t page_size(const Dataset& data) {
    return data.input_shape().size() == 4 ? 12 : 96;
}

/// Whether training sees other pictures than the data's own.
bool varies_samples(const Dataset& data) {
    return data.input_shape().size() > 1 &&
           (data.settings().augmentation != Augmentation{} || data.spec().fit == Fit::patches);
}

/// Undoes the normalisation, which would shift colours.
Tensor in_own_units(Tensor values, const Normalization& normalization) {
    const std::span all = values.floats();
    for (std::size_t place = 0; !normalization.mean.empty() && place < all.size(); ++place) {
        const std::size_t channel = place * normalization.mean.size() / all.size();
        all[place] = static_cast<float>(all[place] * normalization.deviation[channel] +
                                        normalization.mean[channel]);
    }
    return values;
}

Sample drawn_sample(const Dataset& data, std::int64_t number) {
    const DataDescription& description = data.spec().description;
    NamedTensors fields = data.draw(number, 1);
    return {
        in_own_units(std::move(fields[data.settings().input_name()]), description.normalization),
        in_own_units(std::move(fields[data.settings().target_name()]),
                     description.target_normalization)};
}

/// `sample` is the one with that index, or a draw of it.
Tile tile_of(const Dataset& data, Split split, std::int64_t index, const Sample& sample,
             const Theme& theme) {
    const bool has_classes = !data.spec().description.classes.empty();
    const QString name = qt(data.name(split, index));
    const QString target = describe_target(data, sample.target);
    Tile tile{draw_sample(sample.input, has_classes ? sample.target : Tensor(), theme),
              target.isEmpty() ? name : target, name};
    if (tile.slices.empty()) {
        tile.detail += ": " + describe_input(data, sample.input);
    }
    for (const Dataset& field : data.others()) {
        const QString text = describe_field(field, split, index);
        tile.detail += "\n" + qt(field.spec().description.block) + ": " + text;
        tile.caption += field.settings().is_target_alone() ? " · " + text : QString();
    }
    return tile;
}

}  // namespace

DataPanel::DataPanel(Document& document, Analyzer& analyzer)
    : analyzer_(analyzer),
      notes_(new QPlainTextEdit),
      skip_(new QPushButton(tr("Skip unreadable"))),
      split_(new QComboBox),
      augmented_(new QCheckBox(tr("As training draws them"))),
      heading_(make_label(Tone::title)),
      rows_(new SampleTable),
      splits_(new BarList(tr("Splits"))),
      splits_column_(new QWidget),
      balance_column_(new QWidget),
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
    augmented_->setObjectName("augmented");
    augmented_->setToolTip(tr("With the augmentation and the patches of the first epoch"));
    augmented_->setChecked(true);
    lay_out_parts();

    connect(augmented_, &QCheckBox::toggled, this, [this] { turn_to(page_); });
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

void DataPanel::lay_out_parts() {
    const auto make_arrow = [this](const QString& text, const QString& name, int step) {
        auto* button = new QToolButton;
        button->setText(text);
        button->setObjectName(name);
        button->setAccessibleName(name);
        connect(button, &QToolButton::clicked, this, [this, step] { turn_to(page_ + step); });
        return arrows_.emplace_back(button);
    };
    splits_->setFixedHeight(3 * (splits_->fontMetrics().height() + 6));
    auto* findings = new QVBoxLayout;
    findings->setSpacing(10);
    findings->addLayout(make_column(make_label(Tone::title, notes_->accessibleName()),
                                    {make_job_bar(analyzer_.loading()), skip_}, {notes_}),
                        1);
    findings->addWidget(splits_column_);
    findings->addWidget(balance_column_, 1);
    for (const auto& [column, list] :
         {std::pair{splits_column_, splits_}, {balance_column_, balance_}}) {
        column->setLayout(make_column(make_label(Tone::title, list->accessibleName()), {}, {list}));
        column->layout()->setContentsMargins({});
    }
    auto* layout = new QHBoxLayout(this);
    layout->setContentsMargins(14, 8, 14, 8);
    layout->setSpacing(18);
    layout->addLayout(make_column(heading_,
                                  {augmented_, split_, make_arrow("‹", tr("Previous samples"), -1),
                                   make_arrow("›", tr("Next samples"), 1)},
                                  {samples_, rows_}),
                      7);
    layout->addLayout(findings, 3);
    setFocusProxy(split_);
}

void DataPanel::showEvent(QShowEvent* event) {
    QWidget::showEvent(event);
    follow_data();
}

void DataPanel::follow_data() {
    if (!isVisible()) {
        if (data_ && data_ != analyzer_.data()) {  // old data is not kept alive
            data_.reset();
            rows_->set_samples(nullptr, Split::training);
        }
        return;
    }
    show_notes();
    if (std::exchange(data_, analyzer_.data()) != analyzer_.data() || !data_) {
        show_splits();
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
                                                      "choose one under Source.")
                                                 : qt(analyzer_.data_error()));
    }
    const UnreadableList& unreadable = analyzer_.unreadable();
    if (unreadable.count > 0) {
        lines << "" << tr("Unreadable (%1):").arg(unreadable.count);
    }
    for (const std::string& line : unreadable.lines(max_listed)) {
        lines << qt(line);
    }
    if (const QString text = lines.join('\n'); text != notes_->toPlainText()) {
        notes_->setPlainText(text);
    }
    skip_->setVisible(!analyzer_.data() && unreadable.count > 0);
}

void DataPanel::show_splits() {
    std::vector<Bar> bars;
    if (data_) {
        const auto all =
            static_cast<double>(data_->size(Split::training) + data_->size(Split::validation) +
                                data_->size(Split::test));
        for (const Split split : all_splits) {
            bars.push_back({qt(name_of(split)), static_cast<double>(data_->size(split)) / all,
                            qt(format_count(data_->size(split))),
                            Theme::of(QApplication::palette()).accent});
        }
    }
    splits_->set_bars(bars);
    splits_column_->setVisible(!bars.empty());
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
    balance_column_->setVisible(!bars.empty());
    balance_->set_bars(bars);
}

void DataPanel::turn_to(std::int64_t page) {
    const Split split = all_splits.at(split_->currentIndex());
    const bool can_vary = data_ && split == Split::training && varies_samples(*data_);
    const bool draws = can_vary && augmented_->isChecked();
    const bool has_rows = data_ && SampleTable::suits(*data_);
    const std::int64_t whole_samples = data_ ? data_->size(split) : 0;
    const std::int64_t count = draws ? data_->spec().training_samples : whole_samples;
    drawing_.drop();
    augmented_->setVisible(can_vary);
    rows_->setVisible(has_rows);
    rows_->set_samples(has_rows ? data_ : nullptr, split);
    samples_->setVisible(!has_rows);
    for (QWidget* arrow : arrows_) {
        arrow->setVisible(!has_rows && count > 0);
    }
    if (count == 0 || has_rows) {
        heading_->setText(count == 0 ? tr("No samples")
                                     : qt(counted(count, data_->is_text() ? "text" : "row")));
        samples_->set_tiles({});
        return;
    }
    // A page takes samples from all over the split, as files and rows often come sorted by class.
    const std::int64_t pages = (count - 1) / page_size(*data_) + 1;
    page_ = (page + pages) % pages;
    heading_->setText(tr("%1, page %2 of %3")
                          .arg(qt(counted(count, "sample")), qt(format_count(page_ + 1)),
                               qt(format_count(pages))));
    const auto draw = [dataset = data_, split, count, pages, draws, first = page_,
                       theme = Theme::of(QApplication::palette())](const Monitor& monitor) {
        std::vector<Tile> tiles;
        for (std::int64_t index = first; index < count; index += pages) {
            monitor.check();
            tiles.push_back(tile_of(
                *dataset, split, draws ? dataset->sample_of_draw(index) : index,
                draws ? drawn_sample(*dataset, index) : dataset->sample(split, index), theme));
        }
        return tiles;
    };
    drawing_.start(tr("Drawing samples"), draw,
                   [this](const std::vector<Tile>& tiles) { samples_->set_tiles(tiles); });
}

}  // namespace tidemark::ui
