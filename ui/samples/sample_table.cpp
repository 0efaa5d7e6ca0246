#include "ui/samples/sample_table.h"

#include <QDateTime>
#include <QHeaderView>
#include <cmath>

#include "engine/model/property_text.h"
#include "ui/samples/sample_text.h"
#include "ui/samples/tile.h"
#include "ui/theme/labels.h"
#include "ui/theme/text.h"

namespace tidemark::ui {

namespace {

QString cell_text(const Column& column, const Tensor& values, const std::vector<double>& exact,
                  std::size_t place) {
    if (!column.categories.empty()) {
        const std::span own = values.floats().subspan(place, column.categories.size());
        const auto set = std::ranges::find(own, 1.0f);
        return set == own.end() ? QString() : qt(column.categories[set - own.begin()]);
    }
    const double value = exact.empty() ? values.floats()[place] : exact[place];
    if (column.type == ColumnType::time) {
        const QDateTime time = QDateTime::fromSecsSinceEpoch(std::llround(value * 86'400), Qt::UTC);
        return time.toString(value == std::floor(value) ? "yyyy-MM-dd" : "yyyy-MM-dd HH:mm");
    }
    return QString::number(value, 'g', exact.empty() ? 7 : 15);
}

class SampleModel final : public QAbstractTableModel {
public:
    SampleModel(std::shared_ptr<const Dataset> samples, Split split, QObject* parent)
        : QAbstractTableModel(parent),
          samples_(std::move(samples)),
          split_(split),
          columns_(samples_->spec().description.columns) {
        if (samples_->is_text()) {
            columns_ = {{.name = "text"}};
        }
        // Arrays have numbers in place of names.
        for (std::int64_t place = 0, count = columns_.empty() ? samples_->input_shape().front() : 0;
             place < count; ++place) {
            columns_.push_back({.name = std::to_string(place)});
        }
        std::size_t place = 0;
        for (const Column& column : columns_) {
            places_.push_back(
                std::exchange(place, place + std::max<std::size_t>(column.categories.size(), 1)));
        }
    }

    int rowCount(const QModelIndex& /*parent*/) const override {
        return static_cast<int>(samples_->size(split_));
    }
    int columnCount(const QModelIndex& /*parent*/) const override {
        return static_cast<int>(1 + columns_.size() + samples_->others().size());
    }

    QVariant data(const QModelIndex& index, int role) const override {
        if (role == Qt::FontRole && index.column() == 0) {
            return pixel_font(12, QFont::DemiBold);
        }
        if (const Dataset* field = field_at(index.column())) {
            return role == Qt::DisplayRole ? describe_field(*field, split_, index.row())
                                           : QVariant();
        }
        if (role == Qt::TextAlignmentRole) {
            const bool is_text =
                index.column() == 0
                    ? !samples_->spec().description.classes.empty()
                    : samples_->is_text() || !columns_[index.column() - 1].categories.empty();
            return QVariant::fromValue(Qt::AlignVCenter |
                                       (is_text ? Qt::AlignLeft : Qt::AlignRight));
        }
        if (role != Qt::DisplayRole) {
            return {};
        }
        const Sample sample = samples_->sample(split_, index.row());
        if (index.column() > 0 && samples_->is_text()) {
            return describe_input(*samples_, sample.input);
        }
        if (index.column() > 0 && is_gap(sample, index.column() - 1)) {
            return SampleTable::tr("(the mean)");
        }
        return index.column() == 0 ? target_text(sample)
                                   : cell_text(columns_[index.column() - 1], sample.input,
                                               sample.exact_input, places_[index.column() - 1]);
    }

    QVariant headerData(int section, Qt::Orientation side, int role) const override {
        if (role != Qt::DisplayRole) {
            return {};
        }
        if (side == Qt::Vertical) {
            return qt(samples_->name(split_, section)).left(24);
        }
        if (const Dataset* field = field_at(section)) {
            return qt(field->spec().description.block);
        }
        if (section > 0) {
            return qt(columns_[section - 1].name);
        }
        const std::vector<Column>& targets = samples_->spec().description.target_columns;
        return targets.empty()
                   ? SampleTable::tr("target")
                   : SampleTable::tr("%1 (target)").arg(qt(to_text(target_names(targets))));
    }

private:
    /// The model's further inputs and outputs come last, in a column each.
    const Dataset* field_at(int column) const {
        const std::int64_t place = column - 1 - std::ssize(columns_);
        return place < 0 ? nullptr : &samples_->others().at(place);
    }

    /// The reader has filled it. A value that just equals the mean cannot be told from one.
    bool is_gap(const Sample& sample, std::size_t column) const {
        const double fill = columns_[column].fill;
        const std::size_t place = places_[column];
        return !samples_->spec().description.columns.empty() &&
               columns_[column].categories.empty() &&
               (sample.exact_input.empty()
                    ? sample.input.floats()[place] == static_cast<float>(fill)
                    : sample.exact_input[place] == fill);
    }

    QString target_text(const Sample& sample) const {
        const DataDescription& description = samples_->spec().description;
        if (sample.target.floats().size() != 1 || !description.classes.empty()) {
            return describe_target(*samples_, sample.target);
        }
        return cell_text(
            description.target_columns.empty() ? Column{} : description.target_columns.front(),
            sample.target, sample.exact_target, 0);
    }

    std::shared_ptr<const Dataset> samples_;
    Split split_;
    std::vector<Column> columns_;
    /// By column: its first input.
    std::vector<std::size_t> places_;
};

}  // namespace

SampleTable::SampleTable() {
    setObjectName("rows");
    setAccessibleName(tr("Rows"));
    setFont(pixel_font(12));
    setTabKeyNavigation(false);
    setWordWrap(false);
    verticalHeader()->setDefaultSectionSize(22);
    horizontalHeader()->setResizeContentsPrecision(30);
}

bool SampleTable::suits(const Dataset& data) {
    return data.input_shape().size() == 1 && data.is_in_memory();
}

void SampleTable::set_samples(std::shared_ptr<const Dataset> samples, Split split) {
    const std::unique_ptr<QAbstractItemModel> old(model());
    const std::unique_ptr<QItemSelectionModel> old_selection(selectionModel());
    const bool has_targets =
        samples && !samples->targets_next() && !samples->settings().head.is_flow;
    // Conversations all begin with their template's words.
    const bool may_be_chat = samples && !samples->tokenizer().config().chat_template.empty();
    setTextElideMode(may_be_chat ? Qt::ElideLeft : Qt::ElideRight);
    setModel(samples ? new SampleModel(std::move(samples), split, this) : nullptr);
    setColumnHidden(0, !has_targets);
    for (int column = 0; column < std::min(horizontalHeader()->count(), 40); ++column) {
        setColumnWidth(column, std::min(std::max(sizeHintForColumn(column),
                                                 horizontalHeader()->sectionSizeHint(column)),
                                        460));
    }
}

}  // namespace tidemark::ui
