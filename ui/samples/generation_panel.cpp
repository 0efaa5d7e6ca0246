#include "ui/samples/generation_panel.h"

#include <QApplication>
#include <QCheckBox>
#include <QDoubleSpinBox>
#include <QLabel>
#include <QLineEdit>
#include <QPlainTextEdit>

#include "ui/document/job_bar.h"
#include "ui/samples/tile_view.h"
#include "ui/theme/buttons.h"
#include "ui/theme/column.h"
#include "ui/theme/labels.h"
#include "ui/theme/text.h"
#include "ui/theme/theme.h"

namespace tidemark::ui {
namespace {

const char* first_prompt(bool is_chat) {
    return is_chat ? "What can you do?" : "The ";
}

}  // namespace

GenerationPanel::GenerationPanel()
    : prompt_(new QLineEdit(first_prompt(false))),
      chat_(new QCheckBox(tr("Chat"))),
      temperature_(new QDoubleSpinBox),
      fault_(make_label(Tone::error)),
      text_(new QPlainTextEdit),
      samples_(new TileView(tr("Generated samples"))) {
    prompt_->setObjectName("prompt");
    prompt_->setAccessibleName(tr("Prompt"));
    prompt_->setPlaceholderText(tr("The text to continue"));
    chat_->setObjectName("chat");
    chat_->setToolTip(tr("Answers the prompt as a message, through the model's chat template."));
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
                          {make_job_bar(work_), chat_, temperature_, again},
                          {prompt_, fault_, text_, samples_}));
    layout()->setContentsMargins({});
    connect(prompt_, &QLineEdit::returnPressed, this, &GenerationPanel::generate);
    connect(chat_, &QCheckBox::toggled, this, [this](bool is_chat) {
        prompt_->setPlaceholderText(is_chat ? tr("A message") : tr("The text to continue"));
        if (prompt_->text() == first_prompt(!is_chat)) {
            prompt_->setText(first_prompt(is_chat));
        }
    });
    connect(chat_, &QCheckBox::clicked, this, &GenerationPanel::generate);
    connect(&work_, &Job::failed, this,
            [this](const QString& reason) { show_text(*fault_, reason); });
}

void GenerationPanel::set_model(TrainedModel trained, Generates kind, bool has_chat_template) {
    trained_ = std::move(trained);
    kind_ = kind;
    seed_ = 0;
    work_.drop();
    text_->clear();
    samples_->set_tiles({});
    prompt_->setVisible(kind == Generates::tokens);
    chat_->setVisible(has_chat_template);
    chat_->setChecked(has_chat_template);
    text_->setVisible(kind == Generates::tokens);
    samples_->setVisible(kind == Generates::samples);
    generate();
}

void GenerationPanel::generate() {
    const Sampling sampling{temperature_->value(), seed_++};
    show_text(*fault_, {});
    if (kind_ == Generates::tokens) {
        write_text(sampling);
    } else if (kind_ == Generates::samples) {
        work_.start(
            tr("Generating"),
            std::bind_front(draw_from_flow, trained_, sampling, Theme::of(QApplication::palette())),
            [this](const std::vector<Tile>& tiles) { samples_->set_tiles(tiles); });
    }
}

void GenerationPanel::write_text(const Sampling& sampling) {
    text_->clear();
    // The job ends before the panel does, and its pieces arrive before its end.
    const auto work = [this, trained = trained_, prompt = prompt_->text(),
                       is_chat = chat_->isChecked(), sampling](const Monitor& monitor) {
        const auto show = [&](const std::string& piece) {
            QMetaObject::invokeMethod(this, [this, stop = monitor.stop, text = qt(piece)] {
                if (!stop.stop_requested()) {
                    QTextCursor end(text_->document());
                    end.movePosition(QTextCursor::End);
                    end.insertText(text);
                }
            });
        };
        continue_text(trained, prompt, is_chat, sampling, show, monitor);
        return true;
    };
    work_.start(tr("Generating"), work, [](bool) {});
}

}  // namespace tidemark::ui
