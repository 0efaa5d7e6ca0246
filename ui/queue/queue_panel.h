#pragma once

#include <QWidget>

#include "ui/queue/queue_controller.h"
#include "ui/runs/run_list.h"

class QLabel;
class QPushButton;

namespace tidemark::ui {

/// The queue's entries, under the runs that something else is training.
class QueuePanel : public QWidget {
    Q_OBJECT

public:
    explicit QueuePanel(QueueController& queue);

    /// All that are being trained, by the queue or not.
    void set_training(const std::vector<const ListedRun*>& runs);

signals:
    /// By its id in the window's registry.
    void action_requested(const QString& id);
    void chosen(const std::filesystem::path& run);

private:
    struct Training {
        std::filesystem::path folder;
        QString name;
        Bytes peak_bytes = 0;
        /// "41%".
        QString progress;
    };

    void refill();
    /// Rows are reused, so that the view keeps its place.
    void set_row(int row, std::int64_t id, const std::filesystem::path& folder,
                 const QStringList& texts, const QString& help);
    QString state_of(const QueueEntry& entry) const;
    QueueController::Ids selected() const;
    bool are_selected_paused() const;
    void enable_buttons();

    QueueController& queue_;
    std::vector<Training> training_;
    QTreeWidget* entries_;
    QLabel* hint_;
    QPushButton* pause_all_;
    QPushButton* pause_;
    std::vector<QPushButton*> for_selection_;
};

}  // namespace tidemark::ui
