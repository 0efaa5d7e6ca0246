#pragma once

#include <QWidget>

#include "ui/document/job.h"
#include "ui/samples/findings.h"

class QCheckBox;
class QDoubleSpinBox;
class QLabel;
class QLineEdit;
class QPlainTextEdit;

namespace tidemark::ui {

class TileView;

/// The text that a language model writes after a prompt, or samples of a flow.
class GenerationPanel : public QWidget {
    Q_OBJECT

public:
    GenerationPanel();

    /// Generates at once, if the model can.
    void set_model(TrainedModel trained, Generates kind, bool has_chat_template);

private:
    /// Each time with the next seed.
    void generate();
    void write_text(const Sampling& sampling);

    TrainedModel trained_;
    Generates kind_ = Generates::nothing;
    std::uint64_t seed_ = 0;
    QLineEdit* prompt_;
    QCheckBox* chat_;
    QDoubleSpinBox* temperature_;
    QLabel* fault_;
    QPlainTextEdit* text_;
    TileView* samples_;
    Job work_;
};

}  // namespace tidemark::ui
