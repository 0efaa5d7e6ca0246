#pragma once

#include <QDialog>

#include "engine/backends/devices/devices.h"
#include "engine/interop/import.h"
#include "ui/document/job.h"

class QComboBox;
class QLabel;
class QLineEdit;
class QPushButton;
class QTreeWidget;

namespace tidemark::ui {

/// Chooses a published model and a way to fine-tune it. It shows what each way takes, and fetches
/// no weights.
class PretrainedDialog : public QDialog {
    Q_OBJECT

public:
    /// Peaks are planned for that device.
    PretrainedDialog(DeviceChoice device, QWidget* parent);

    /// Without its run folder. Only for a dialog that was accepted.
    ImportJob job() const;

private:
    QWidget* make_choices();
    QLayout* make_name_row();
    void forget_preview();
    void look_up();
    void show_preview(const ImportPreview& preview);
    void show_ways();

    DeviceChoice device_;
    QLineEdit* name_;
    QLabel* summary_;
    QComboBox* head_;
    QTreeWidget* ways_;
    QPushButton* accept_;
    /// What the preview is of.
    std::string source_;
    ImportPreview preview_;
    std::vector<ImportPreview::Way> shown_;
    Job looking_;
};

}  // namespace tidemark::ui
