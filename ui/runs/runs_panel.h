#pragma once

#include <QTimer>
#include <QWidget>

#include "ui/runs/run_list.h"

class QLabel;
class QLineEdit;
class QPushButton;

namespace tidemark::ui {

class Analyzer;
class Document;
class QueueController;
class QueuePanel;
class RunComparison;
class RunController;

/// The Runs workspace: the runs beside the model, what can be done with one, the queue, and the
/// comparison.
class RunsPanel : public QWidget {
    Q_OBJECT

public:
    RunsPanel(Document& document, const Analyzer& analyzer, RunController& runs,
              QueueController& queue);
    ~RunsPanel() override;

signals:
    /// One run is selected alone.
    void chosen(const std::filesystem::path& run);
    void follow_requested(const std::filesystem::path& run);
    void export_requested(const std::filesystem::path& run);
    /// By its id in the window's registry.
    void action_requested(const QString& id);
    /// The canvas now starts from a run's weights.
    void started_from();
    void noticed(const QString& text);

protected:
    void showEvent(QShowEvent* event) override;
    void hideEvent(QHideEvent* event) override;

private:
    QLayout* make_buttons();
    QLayout* make_note_fields();
    void refresh();
    void enable_buttons();
    /// Of the selected run, of which there must be one.
    std::filesystem::path chosen_run() const { return list_->selected().at(0)->record.folder; }
    /// Returns whether it could.
    bool open(const std::filesystem::path& run);
    void resume();
    void show_notes();
    void save_notes();
    void move_to_trash();
    void add_folder();

    Document& document_;
    RunController& runs_;
    QueueController& queue_;
    /// Beyond the document's own.
    std::set<std::filesystem::path> folders_;
    RunList* list_;
    RunComparison* comparison_;
    QueuePanel* queue_panel_;
    QLabel* heading_;
    QLineEdit* tags_;
    QLineEdit* note_;
    /// The run that those two are of; empty for none.
    std::filesystem::path noted_;
    /// Those that need one run; and of them, those that need an idle trainer too.
    std::vector<QPushButton*> for_one_;
    std::vector<QPushButton*> for_idle_;
    QPushButton* resume_ = nullptr;
    QPushButton* trash_ = nullptr;
    QTimer timer_;
};

}  // namespace tidemark::ui
