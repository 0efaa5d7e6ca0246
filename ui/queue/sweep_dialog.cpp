#include "ui/queue/sweep_dialog.h"

#include <QComboBox>
#include <QCompleter>
#include <QDialogButtonBox>
#include <QGridLayout>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>
#include <QSpinBox>

#include "engine/blocks/assignment.h"
#include "engine/runs/run_data.h"
#include "engine/support/text.h"
#include "ui/document/document.h"
#include "ui/document/job_bar.h"
#include "ui/queue/queue_controller.h"
#include "ui/theme/labels.h"
#include "ui/theme/plain_table.h"
#include "ui/theme/text.h"

namespace tidemark::ui {

namespace {

/// Its least value stands for none.
QSpinBox* make_count(const QString& name, int none, const QString& none_text, const QString& help) {
    auto* box = new QSpinBox;
    box->setObjectName(name);
    box->setRange(none, SearchSpace::max_variants);
    box->setSpecialValueText(none_text);
    box->setToolTip(tooltip(help));
    return box;
}

std::optional<std::int64_t> count_in(const QSpinBox& box) {
    return box.value() > box.minimum() ? std::optional(box.value()) : std::nullopt;
}

}  // namespace

SweepDialog::SweepDialog(const Document& document, QueueController& queue, QWidget* parent)
    : QDialog(parent),
      queue_(queue),
      request_{.base = snapshot_of(document),
               .folder = queue.new_folder(document.stem() + "-sweep")},
      grid_(new QGridLayout),
      trials_(make_count(
          "trials", 0, tr("full grid"),
          tr("Draws this many variants at random, by the model's seed. Ranges need it."))),
      folds_(make_count("folds", 1, tr("none"),
                        tr("Trains each variant once for each fold of the data."))),
      halving_(make_count(
          "halving", 1, tr("none"),
          tr("Stops laggards early: one in this many goes on, for that many times the steps."))),
      variants_(new QTreeWidget),
      message_(make_label(Tone::muted)),
      accept_(new QPushButton(tr("Queue"))) {
    setWindowTitle(tr("Sweep"));
    resize(720, 560);
    for (const std::string& key : keys_of(request_.base.model)) {
        keys_ << qt(key);
    }
    grid_->addWidget(make_label(Tone::title, tr("Vary")), 0, 0);
    grid_->addWidget(make_label(Tone::title, tr("Values")), 0, 1);
    grid_->setColumnStretch(0, 2);
    grid_->setColumnStretch(1, 3);
    auto* options = new QHBoxLayout;
    for (const auto& [title, box] : {std::pair{tr("Random &trials"), trials_},
                                     {tr("&Folds"), folds_},
                                     {tr("&Halving"), halving_}}) {
        auto* label = new QLabel(title);
        label->setBuddy(box);
        options->addWidget(label);
        options->addWidget(box, 1);
        connect(box, &QSpinBox::valueChanged, this, &SweepDialog::note_edit);
    }
    make_plain_table(*variants_, tr("Variants"), {tr("run"), tr("predicted peak"), tr("steps")}, 0,
                     1);
    variants_->setTextElideMode(Qt::ElideRight);
    message_->setObjectName("message");
    accept_->setObjectName("queue");
    auto* buttons = new QDialogButtonBox(QDialogButtonBox::Cancel);
    buttons->addButton(accept_, QDialogButtonBox::AcceptRole);
    auto* layout = new QVBoxLayout(this);
    layout->addLayout(grid_);
    layout->addLayout(options);
    layout->addWidget(variants_, 1);
    layout->addWidget(message_);
    layout->addWidget(make_job_bar(planning_));
    layout->addWidget(buttons);
    add_axis("training.lr");
    add_axis({});
    axes_.front().values->setFocus();

    typing_.setSingleShot(true);
    connect(&typing_, &QTimer::timeout, this, &SweepDialog::plan);
    connect(&planning_, &Job::failed, message_, &QLabel::setText);
    connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
    connect(buttons, &QDialogButtonBox::accepted, this, [this, &queue] {
        queue.add_sweep(request_, planned_);
        accept();
    });
    plan();
}

void SweepDialog::add_axis(const QString& key) {
    const auto [keys, values] = axes_.emplace_back(new QComboBox, new QLineEdit);
    const int row = static_cast<int>(axes_.size());
    keys->setObjectName(QString("key%1").arg(row));
    keys->setAccessibleName(tr("Key %1").arg(row));
    keys->setEditable(true);
    keys->setInsertPolicy(QComboBox::NoInsert);
    keys->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
    keys->addItems(keys_);
    keys->setCurrentIndex(keys->findText(key));
    keys->lineEdit()->setPlaceholderText(tr("a setting, or a block's property"));
    keys->completer()->setFilterMode(Qt::MatchContains);
    keys->completer()->setCompletionMode(QCompleter::PopupCompletion);
    values->setObjectName(QString("values%1").arg(row));
    values->setAccessibleName(tr("Values %1").arg(row));
    values->setPlaceholderText(row == 1 ? tr("0.001, 0.003, 0.01   or, with trials, log:1e-4..1e-1")
                                        : QString());
    grid_->addWidget(keys, row, 0);
    grid_->addWidget(values, row, 1);
    if (row > 1) {
        setTabOrder(axes_[row - 2].values, keys);
    }
    setTabOrder(keys, values);
    setTabOrder(values, trials_);
    connect(keys, &QComboBox::currentTextChanged, this, &SweepDialog::note_edit);
    connect(values, &QLineEdit::textChanged, this, &SweepDialog::note_edit);
}

void SweepDialog::note_edit() {
    if (!axes_.back().values->text().isEmpty()) {
        add_axis({});
    }
    planning_.drop();
    accept_->setEnabled(false);
    typing_.start(std::chrono::milliseconds(400));
}

void SweepDialog::plan() {
    request_.space = {.trials = count_in(*trials_), .folds = count_in(*folds_)};
    request_.halving = count_in(*halving_);
    for (const auto& [key, values] : axes_) {
        if (!values->text().trimmed().isEmpty()) {
            request_.space.axes.push_back(
                (key->currentText() + "=" + values->text()).toStdString());
        }
    }
    show_trials({}, {});
    if (request_.space.axes.empty() && !request_.space.folds) {
        message_->setText(tr("Type the values to try, with commas between them."));
        return;
    }
    const auto work = [wanted = request_, device = queue_.device()](const Monitor& monitor) {
        SweepRequest request = wanted;
        request.base = with_description(std::move(request.base));
        Sweep sweep(std::move(request));
        sweep.plan(*open_device(device), monitor);
        return std::pair(sweep.trials(), sweep.notices());
    };
    planning_.start(tr("Planning"), work,
                    [this](const auto& found) { show_trials(found.first, found.second); });
}

void SweepDialog::show_trials(const std::vector<Trial>& trials,
                              const std::vector<std::string>& notices) {
    planned_ = trials;
    variants_->clear();
    std::int64_t sound = 0;
    for (const Trial& trial : trials) {
        const bool is_sound = trial.status != Trial::Status::failed;
        sound += is_sound ? 1 : 0;
        const QString reason = qt(trial.reason).section('\n', 0, 0);
        auto* item = new QTreeWidgetItem(
            variants_, {qt(trial.variant.name()) + (is_sound ? "" : ": " + reason),
                        trial.peak_bytes > 0 ? qt(format_bytes(trial.peak_bytes)) : "",
                        is_sound ? qt(format_count(trial.last_step)) : ""});
        item->setToolTip(0, tooltip(qt(trial.reason)));
        for (int column = 0; column < item->columnCount(); ++column) {
            item->setTextAlignment(
                column, (column == 0 ? Qt::AlignLeft : Qt::AlignRight) | Qt::AlignVCenter);
            item->setForeground(column, is_sound ? palette().text() : palette().brightText());
        }
    }
    const std::int64_t failed = std::ssize(trials) - sound;
    message_->setText(
        ((failed > 0 ? tr("%1 cannot train, and will be left out. ").arg(qt(counted(failed, "run")))
                     : QString()) +
         qt(joined(notices, " ")))
            .trimmed());
    accept_->setText(sound > 0 ? tr("Queue %1").arg(qt(counted(sound, "Run"))) : tr("Queue"));
    accept_->setEnabled(sound > 0);
}

}  // namespace tidemark::ui
