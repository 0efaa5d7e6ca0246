#include "ui/window/pretrained_dialog.h"

#include <QComboBox>
#include <QDialogButtonBox>
#include <QFileDialog>
#include <QFileInfo>
#include <QHBoxLayout>
#include <QLabel>
#include <QLineEdit>
#include <QTreeWidget>

#include "engine/support/text.h"
#include "ui/document/job_bar.h"
#include "ui/theme/buttons.h"
#include "ui/theme/labels.h"
#include "ui/theme/plain_table.h"

namespace tidemark::ui {

namespace {

/// Each name, and what it is for.
std::vector<QStringList> curated_models() {
    const auto tr = [](const char* text) { return PretrainedDialog::tr(text); };
    return {{"timm/resnet18.a1_in1k", tr("Photos; the quickest")},
            {"microsoft/resnet-50", tr("Photos")},
            {"facebook/dinov2-small", tr("Photos, with few labels")},
            {"google/vit-base-patch16-224", tr("Photos; large")},
            {"sentence-transformers/all-MiniLM-L6-v2", tr("Classes of text; the quickest")},
            {"distilbert/distilbert-base-uncased", tr("Classes of text")},
            {"distilbert/distilgpt2", tr("Writing text")},
            {"HuggingFaceTB/SmolLM2-135M-Instruct", tr("Chat")}};
}

QString title_of(const FineTuning& tuning) {
    if (tuning.lora) {
        return PretrainedDialog::tr("LoRA of rank %1").arg(*tuning.lora);
    }
    return tuning.head_only ? PretrainedDialog::tr("The head only")
                            : PretrainedDialog::tr("Every weight");
}

}  // namespace

PretrainedDialog::PretrainedDialog(DeviceChoice device, QWidget* parent)
    : QDialog(parent),
      device_(std::move(device)),
      name_(new QLineEdit),
      summary_(make_label()),
      head_(new QComboBox),
      ways_(new QTreeWidget) {
    setWindowTitle(tr("New from Pretrained"));
    summary_->setObjectName("summary");
    summary_->setTextInteractionFlags(Qt::TextSelectableByMouse);
    head_->setObjectName("head");
    head_->setAccessibleName(tr("Head"));
    make_plain_table(*ways_, tr("Ways"),
                     {tr("What trains"), tr("Parameters"), tr("Batch"), tr("Predicted peak")}, 0,
                     1);
    ways_->setFixedHeight(110);
    auto* buttons = new QDialogButtonBox(QDialogButtonBox::Cancel);
    accept_ = buttons->addButton(tr("Import"), QDialogButtonBox::AcceptRole);
    accept_->setObjectName("import");

    auto* layout = new QVBoxLayout(this);
    layout->addWidget(make_choices(), 1);
    layout->addLayout(make_name_row());
    layout->addWidget(make_job_bar(looking_));
    layout->addWidget(summary_);
    layout->addWidget(head_);
    layout->addWidget(ways_);
    layout->addWidget(buttons);

    connect(buttons, &QDialogButtonBox::accepted, this, &QDialog::accept);
    connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
    connect(head_, &QComboBox::currentIndexChanged, this, &PretrainedDialog::show_ways);
    connect(&looking_, &Job::failed, summary_, &QLabel::setText);
    forget_preview();
    resize(600, 520);
}

ImportJob PretrainedDialog::job() const {
    return {.source = source_, .tuning = shown_.at(ways_->currentIndex().row()).tuning};
}

QWidget* PretrainedDialog::make_choices() {
    auto* list = new QTreeWidget;
    make_plain_table(*list, tr("Models"), {tr("Model"), tr("For")}, 0, 2);
    for (const QStringList& row : curated_models()) {
        list->addTopLevelItem(new QTreeWidgetItem(row));
    }
    connect(list, &QTreeWidget::itemSelectionChanged, this, [this, list] {
        if (const QList<QTreeWidgetItem*> chosen = list->selectedItems(); !chosen.isEmpty()) {
            name_->setText(chosen.front()->text(0));
            look_up();
        }
    });
    connect(name_, &QLineEdit::textEdited, list, &QTreeWidget::clearSelection);
    return list;
}

QLayout* PretrainedDialog::make_name_row() {
    name_->setObjectName("name");
    name_->setAccessibleName(tr("Model"));
    name_->setPlaceholderText(tr("Any OWNER/NAME on huggingface.co, or a folder"));
    connect(name_, &QLineEdit::textChanged, this, &PretrainedDialog::forget_preview);
    QPushButton* look = make_button(tr("Look Up"), tr("Reads its config, and none of its weights."),
                                    this, [this] { look_up(); });
    look->setDefault(true);
    const auto choose_folder = [this] {
        if (const QString folder = QFileDialog::getExistingDirectory(this); !folder.isEmpty()) {
            name_->setText(folder);
            look_up();
        }
    };
    auto* row = new QHBoxLayout;
    row->addWidget(name_, 1);
    row->addWidget(look);
    row->addWidget(make_button(tr("Folder…"),
                               tr("A model of transformers, timm or PEFT on this machine."), this,
                               choose_folder));
    return row;
}

void PretrainedDialog::forget_preview() {
    looking_.drop();
    preview_ = {};
    head_->clear();
    head_->hide();
    ways_->hide();
    accept_->setEnabled(false);
    summary_->setText(tr("Choose or name a model, to see its download and its memory."));
}

void PretrainedDialog::look_up() {
    forget_preview();
    QString name = name_->text().trimmed();
    if (name.isEmpty()) {
        return;
    }
    if (const QString page = "https://huggingface.co/"; name.startsWith(page)) {
        name.remove(0, page.size());
    }
    const bool is_on_hub = !name.startsWith("hf:") && !QFileInfo(name).isDir();
    source_ = to_path(is_on_hub ? "hf:" + name : name).string();
    summary_->clear();
    looking_.start(
        tr("Looking up"),
        [source = source_, device = device_](const Monitor& monitor) {
            return preview_import(source, *open_device(device), monitor);
        },
        [this](const ImportPreview& preview) { show_preview(preview); });
}

void PretrainedDialog::show_preview(const ImportPreview& preview) {
    preview_ = preview;
    head_->addItem(tr("A new head, for the classes of my data"));
    if (!preview.ways.back().tuning.classes) {
        head_->addItem(preview.is_language_model
                           ? tr("Its own head, to write text")
                           : tr("Its own head, with the publisher's classes"));
    }
    head_->setCurrentIndex(preview.is_language_model ? 1 : 0);
    head_->show();
    ways_->show();
    accept_->setEnabled(true);
    accept_->setText(preview.download_bytes > 0 ? tr("Download") : tr("Import"));
}

void PretrainedDialog::show_ways() {
    ways_->clear();
    shown_.clear();
    for (const ImportPreview::Way& way : preview_.ways) {
        if (way.tuning.classes.has_value() != (head_->currentIndex() == 0)) {
            continue;
        }
        auto* row = new QTreeWidgetItem(
            ways_, {title_of(way.tuning), qt(format_count(way.trained_parameters)),
                    QString::number(way.batch), qt(format_bytes(way.peak_bytes))});
        for (int column = 1; column < row->columnCount(); ++column) {
            row->setTextAlignment(column, Qt::AlignRight | Qt::AlignVCenter);
        }
        shown_.push_back(way);
    }
    if (shown_.empty()) {
        return;
    }
    ways_->setCurrentItem(ways_->topLevelItem(0));
    const Shape& input = shown_.front().input;
    const Bytes download = preview_.download_bytes;
    summary_->setText((download > 0 ? tr("%1 to download.").arg(qt(format_bytes(download)))
                                    : tr("Its weights are on this machine.")) +
                      " " +
                      (input.size() == 1 ? tr("Peaks are for texts of %1 tokens")
                                         : tr("Peaks are for images of %1"))
                          .arg(shape_text(input)) +
                      (head_->currentIndex() == 0 ? tr(" and ten classes") : "") +
                      tr("; a memory limit lowers them."));
}

}  // namespace tidemark::ui
