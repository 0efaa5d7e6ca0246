#include "ui/queue/queue_panel.h"

#include <QLabel>

#include "ui/theme/buttons.h"
#include "ui/theme/column.h"
#include "ui/theme/labels.h"
#include "ui/theme/plain_table.h"

namespace tidemark::ui {

namespace {

constexpr int entry_id_role = Qt::UserRole;
constexpr int entry_folder_role = Qt::UserRole + 1;

bool makes_run(const QueueEntry& entry, const std::filesystem::path& run) {
    std::error_code ignored;
    return std::filesystem::equivalent(entry.folder, run, ignored) ||
           std::filesystem::equivalent(entry.folder, run.parent_path(), ignored);
}

QString peak_text(Bytes peak) {
    return peak > 0 ? qt(format_bytes(peak)) : QString();
}

}  // namespace

QueuePanel::QueuePanel(QueueController& queue)
    : queue_(queue),
      entries_(new QTreeWidget),
      hint_(make_label(Tone::muted)),
      pause_all_(make_button(tr("Pause All"),
                             tr("Stops the run in hand, with a checkpoint, and starts no other."),
                             this, [this] { queue_.set_all_paused(!queue_.state().is_paused); })),
      pause_(make_button(tr("Pause"),
                         tr("Holds the selected entries back, or lets them go on. One that failed "
                            "is tried again."),
                         this, [this] { queue_.set_paused(selected(), !are_selected_paused()); })) {
    make_plain_table(*entries_, tr("Queue"), {tr("run"), tr("state"), tr("peak")}, 0, 2);
    entries_->setSelectionMode(QAbstractItemView::ExtendedSelection);
    QPushButton* add = make_button(tr("Add"), tr("Queues the model as it now stands (F7)."), this,
                                   [this] { Q_EMIT action_requested("run.queue"); });
    QPushButton* sweep = make_button(tr("Sweep…"), tr("Queues variants of the model (Shift+F7)."),
                                     this, [this] { Q_EMIT action_requested("run.sweep"); });
    for_selection_ = {
        make_button(tr("Up"), tr("Trains the selected entries sooner."), this,
                    [this] { queue_.move(selected(), true); }),
        make_button(tr("Down"), tr("Trains the selected entries later."), this,
                    [this] { queue_.move(selected(), false); }),
        pause_,
        make_button(tr("Cancel"),
                    tr("Takes the selected entries away. What they have trained stays."), this,
                    [this] { queue_.cancel(selected()); })};
    auto* row = new QHBoxLayout;
    for (QPushButton* button : for_selection_) {
        row->addWidget(button);
    }
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(10, 0, 0, 4);
    layout->addLayout(
        make_column(make_label(Tone::title, tr("Queue")), {add, sweep, pause_all_}, {entries_}), 1);
    layout->addLayout(row);
    layout->addWidget(hint_);

    connect(&queue_, &QueueController::changed, this, &QueuePanel::refill);
    connect(entries_, &QTreeWidget::itemSelectionChanged, this, &QueuePanel::enable_buttons);
    connect(entries_, &QTreeWidget::itemClicked, this, [this](const QTreeWidgetItem* item) {
        Q_EMIT chosen(to_path(item->data(0, entry_folder_role).toString()));
    });
    refill();
}

void QueuePanel::set_training(const std::vector<const ListedRun*>& runs) {
    training_.clear();
    for (const ListedRun* run : runs) {
        const RunState& state = run->record.state;
        training_.push_back(
            {run->record.folder, run->name, state.planned_peak_bytes,
             QString::number(100 * run->step / std::max<std::int64_t>(state.scheduled_steps, 1)) +
                 "%"});
    }
    refill();
}

QString QueuePanel::state_of(const QueueEntry& entry) const {
    if (!entry.failure.empty()) {
        return tr("failed");
    }
    if (!queue_.is_running(entry)) {
        return entry.is_paused || queue_.state().is_paused ? tr("paused") : tr("waiting");
    }
    const auto own = std::ranges::find_if(
        training_, [&](const Training& run) { return makes_run(entry, run.folder); });
    return own == training_.end() ? tr("starting") : own->progress;
}

void QueuePanel::refill() {
    const QueueState& state = queue_.state();
    const QueueController::Ids ids = selected();
    int rows = 0;
    for (const Training& run : training_) {
        if (std::ranges::none_of(
                state.entries,
                [&](const QueueEntry& entry) { return makes_run(entry, run.folder); }) &&
            is_locked(RunFolder::metrics_in(run.folder))) {
            set_row(rows++, 0, run.folder, {run.name, run.progress, peak_text(run.peak_bytes)},
                    tr("It was started outside the queue."));
        }
    }
    for (const QueueEntry& entry : state.entries) {
        set_row(rows, entry.id, entry.folder,
                {qt(entry.title), state_of(entry), peak_text(entry.peak_bytes)}, qt(entry.failure));
        entries_->topLevelItem(rows++)->setSelected(std::ranges::count(ids, entry.id) > 0);
    }
    while (entries_->topLevelItemCount() > rows) {
        delete entries_->takeTopLevelItem(rows);
    }
    pause_all_->setText(state.is_paused ? tr("Go On") : tr("Pause All"));
    enable_buttons();
}

void QueuePanel::set_row(int row, std::int64_t id, const std::filesystem::path& folder,
                         const QStringList& texts, const QString& help) {
    QTreeWidgetItem* item = row < entries_->topLevelItemCount() ? entries_->topLevelItem(row)
                                                                : new QTreeWidgetItem(entries_);
    item->setData(0, entry_id_role, QVariant::fromValue(id));
    item->setData(0, entry_folder_role, path_text(folder));
    item->setFlags(id == 0 ? Qt::ItemIsEnabled : Qt::ItemIsEnabled | Qt::ItemIsSelectable);
    item->setTextAlignment(2, Qt::AlignRight | Qt::AlignVCenter);
    for (int column = 0; column < texts.size(); ++column) {
        item->setText(column, texts[column]);
        item->setToolTip(column, tooltip((path_text(folder) + "\n" + help).trimmed()));
    }
}

QueueController::Ids QueuePanel::selected() const {
    QueueController::Ids ids;
    for (const QTreeWidgetItem* item : entries_->selectedItems()) {
        ids.push_back(item->data(0, entry_id_role).toLongLong());
    }
    return ids;
}

bool QueuePanel::are_selected_paused() const {
    const QueueController::Ids ids = selected();
    return !ids.empty() &&
           std::ranges::all_of(queue_.state().entries, [&](const QueueEntry& entry) {
               return entry.is_paused || std::ranges::count(ids, entry.id) == 0;
           });
}

void QueuePanel::enable_buttons() {
    const QueueController::Ids ids = selected();
    for (QPushButton* button : for_selection_) {
        button->setEnabled(!ids.empty());
    }
    pause_->setText(are_selected_paused() ? tr("Go On") : tr("Pause"));
    const std::vector<QueueEntry>& entries = queue_.state().entries;
    const auto chosen =
        std::ranges::find(entries, ids.size() == 1 ? ids.front() : 0, &QueueEntry::id);
    if (chosen != entries.end() && !chosen->failure.empty()) {
        hint_->setText(qt(chosen->failure).left(240));
    } else {
        hint_->setText(entries.empty() ? tr("Queued runs train one by one, while you edit.")
                                       : tr("The queue goes on when the window is closed."));
    }
}

}  // namespace tidemark::ui
