#include "ui/samples/generation_panel.h"

#include <QApplication>
#include <QDoubleSpinBox>
#include <QLabel>
#include <QLineEdit>
#include <QPlainTextEdit>

#include "ui/document/job_bar.h"
#include "ui/samples/tile_view.h"
#include "ui/theme/buttons.h"
#include "ui/theme/column.h"
#include "ui/theme/labels.h"
#include "ui/theme/theme.h"

namespace tidemark::ui {

GenerationPanel::GenerationPanel()
    : prompt_(new QLineEdit("The ")),
      temperature_(new QDoubleSpinBox),
      fault_(make_label(Tone::error)),
      text_(new QPlainTextEdit),
      samples_(new TileView(tr("Generated samples"))) {
    prompt_->setObjectName("prompt");
    prompt_->setAccessibleName(tr("Prompt"));
    prompt_->setPlaceholderText(tr("The text to continue"));
    temperature_->setObjectName("temperature");
    temperature_->setAccessibleName(tr("Temperature"));
    temperature_->setPrefix(tr("temperature "));
    temperature_->setRange(0, 2);
    temperature_->setSingleStep(0.1);
    temperature_->setValue(0.7);
    text_->setObjectName("generated");
    text_->setAccessibleName(tr("Generated text"));
    text_->setReadOnly(true);
    text_->setTabChangesFocus(true);
    QPushButton* again = make_button(tr("Generate"), tr("Draws again, with another seed."), this,
                                     [this] { generate(); });
    setLayout(make_column(make_label(Tone::title, tr("Generated")),
                          {make_job_bar(work_), temperature_, again},
                          {prompt_, fault_, text_, samples_}));
    layout()->setContentsMargins({});
    connect(prompt_, &QLineEdit::returnPressed, this, &GenerationPanel::generate);
    connect(&work_, &Job::failed, this,
            [this](const QString& reason) { show_text(*fault_, reason); });
}

void GenerationPanel::set_model(TrainedModel trained, Generates kind) {
    trained_ = std::move(trained);
    kind_ = kind;
    seed_ = 0;
    work_.drop();
    text_->clear();
    samples_->set_tiles({});
    prompt_->setVisible(kind == Generates::tokens);
    text_->setVisible(kind == Generates::tokens);
    samples_->setVisible(kind == Generates::samples);
    generate();
}

void GenerationPanel::generate() {
    const Sampling sampling{temperature_->value(), seed_++};
    show_text(*fault_, {});
    if (kind_ == Generates::tokens) {
        work_.start(tr("Generating"),
                    std::bind_front(continue_text, trained_, prompt_->text(), sampling),
                    [this](const QString& text) { text_->setPlainText(text); });
    } else if (kind_ == Generates::samples) {
        work_.start(
            tr("Generating"),
            std::bind_front(draw_from_flow, trained_, sampling, Theme::of(QApplication::palette())),
            [this](const std::vector<Tile>& tiles) { samples_->set_tiles(tiles); });
    }
}

}  // namespace tidemark::ui
