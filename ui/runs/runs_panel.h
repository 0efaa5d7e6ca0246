#pragma once

#include <QTimer>
#include <QWidget>
#include <memory>

#include "ui/runs/run_list.h"

class QLabel;
class QPushButton;

namespace tidemark::ui {

class Document;
class LiveChart;
class RunController;
class RunFollower;

/// The runs beside the model: a list, the curves of those selected, and what differs between two.
class RunsPanel : public QWidget {
    Q_OBJECT

public:
    RunsPanel(Document& document, RunController& runs);
    ~RunsPanel() override;

signals:
    /// One run is selected alone.
    void chosen(const std::filesystem::path& run);
    void follow_requested(const std::filesystem::path& run);
    void failed(const QString& reason);

protected:
    void showEvent(QShowEvent* event) override;
    void hideEvent(QHideEvent* event) override;

private:
    void refresh();
    void enable_buttons();
    void show_curves();
    void show_differences();
    void restore();
    void add_folder();

    Document& document_;
    const RunController& runs_;
    /// Beyond the document's own.
    std::set<std::filesystem::path> folders_;
    RunList* list_;
    LiveChart* chart_;
    QLabel* heading_;
    QLabel* hint_;
    QTreeWidget* differences_;
    QPushButton* restore_;
    QPushButton* resume_;
    QPushButton* follow_;
    std::vector<std::unique_ptr<RunFollower>> followers_;
    QTimer timer_;
};

}  // namespace tidemark::ui
