#include "ui/window/interop_actions.h"

#include <QCheckBox>
#include <QComboBox>
#include <QDialog>
#include <QDialogButtonBox>
#include <QFileDialog>
#include <QFormLayout>
#include <QInputDialog>
#include <QMessageBox>

#include "engine/analysis/weight_match.h"
#include "engine/model/property_text.h"
#include "engine/runs/run_data.h"
#include "engine/support/text.h"
#include "ui/document/analyzer.h"
#include "ui/document/folders.h"
#include "ui/theme/text.h"
#include "ui/window/file_actions.h"
#include "ui/window/pretrained_dialog.h"

namespace tidemark::ui {

namespace {

enum class Exportable { latest, best, canvas };

class ExportDialog : public QDialog {
public:
    ExportDialog(const Document& document, const std::filesystem::path& run,
                 const std::filesystem::path& weights, QWidget* parent)
        : QDialog(parent),
          what_(new QComboBox),
          format_(new QComboBox),
          sample_(new QCheckBox(tr("Add a sample and a script that checks it"))),
          data_(new QCheckBox(tr("Add the data, decoded, for train.py"))),
          untrained_(new QCheckBox(tr("Allow untrained weights"))) {
        setWindowTitle(tr("Export"));
        const auto offer = [this](const QString& text, Exportable what) {
            what_->addItem(text, static_cast<int>(what));
        };
        if (!run.empty()) {
            offer(tr("%1, with its latest weights").arg(path_text(run.filename())),
                  Exportable::latest);
            if (std::error_code ignored;
                std::filesystem::exists(RunFolder::best_in(run), ignored)) {
                offer(tr("%1, with its best weights").arg(path_text(run.filename())),
                      Exportable::best);
                what_->setCurrentIndex(weights == RunFolder::best_in(run) ? 1 : 0);
            }
        }
        offer(!document.model().weights.file.empty() ? tr("the canvas, with its weights")
                                                     : tr("the canvas, untrained"),
              Exportable::canvas);
        format_->addItem(tr("ONNX"), static_cast<int>(ExportFormat::onnx));
        format_->addItem(tr("PyTorch folder"), static_cast<int>(ExportFormat::pytorch));
        format_->addItem(tr("Hugging Face folder"), static_cast<int>(ExportFormat::huggingface));
        format_->addItem(tr("PEFT adapter"), static_cast<int>(ExportFormat::peft));
        format_->addItem(tr("Frozen model file"), static_cast<int>(ExportFormat::frozen));
        format_->setObjectName("format");

        auto* buttons = new QDialogButtonBox(QDialogButtonBox::Cancel);
        buttons->addButton(tr("Export…"), QDialogButtonBox::AcceptRole);
        connect(buttons, &QDialogButtonBox::accepted, this, &QDialog::accept);
        connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
        auto* form = new QFormLayout(this);
        form->addRow(tr("&Model"), what_);
        form->addRow(tr("&Format"), format_);
        form->addRow("", sample_);
        form->addRow("", data_);
        form->addRow("", untrained_);
        untrained_->setObjectName("untrained");
        data_->setEnabled(false);
        connect(format_, &QComboBox::currentIndexChanged, this, [this] {
            data_->setEnabled(format() == ExportFormat::pytorch);
            sample_->setEnabled(format() != ExportFormat::huggingface &&
                                format() != ExportFormat::peft);
        });
        form->addRow(buttons);
    }

    Exportable what() const { return static_cast<Exportable>(what_->currentData().toInt()); }
    ExportFormat format() const {
        return static_cast<ExportFormat>(format_->currentData().toInt());
    }
    bool with_sample() const { return sample_->isEnabled() && sample_->isChecked(); }
    bool with_data() const { return data_->isEnabled() && data_->isChecked(); }
    bool allows_untrained() const { return untrained_->isChecked(); }

private:
    QComboBox* what_;
    QComboBox* format_;
    QCheckBox* sample_;
    QCheckBox* data_;
    QCheckBox* untrained_;
};

QString ending_for(ExportFormat format) {
    switch (format) {
    case ExportFormat::frozen:
        return "-frozen.json";
    case ExportFormat::onnx:
        return ".onnx";
    case ExportFormat::huggingface:
        return "-huggingface";
    case ExportFormat::peft:
        return "-adapter";
    case ExportFormat::pytorch:
        break;
    }
    return "-pytorch";
}

}  // namespace

InteropActions::InteropActions(Document& document, const Analyzer& analyzer, FileActions& files,
                               QWidget& window)
    : document_(document), analyzer_(analyzer), files_(files), window_(window) {
    connect(&exporting_, &Job::failed, this, [this](const QString& reason) {
        files_.complain(tr("The model was not exported."), reason);
    });
    connect(&importing_, &Job::failed, this, [this](const QString& reason) {
        files_.complain(tr("The model was not imported."), reason);
    });
}

void InteropActions::export_model() {
    ask_to_export(document_.run(), document_.weights(), document_.stem());
}

void InteropActions::export_run(const std::filesystem::path& run) {
    try {
        ask_to_export(run, weights_at(run), path_text(run.filename()));
    } catch (const InputError& error) {
        files_.complain(tr("The model was not exported."), error.what());
    }
}

void InteropActions::ask_to_export(const std::filesystem::path& run,
                                   const std::filesystem::path& weights, const QString& stem) {
    if (exporting_.is_running()) {
        Q_EMIT noticed(tr("An export is still under way."));
        return;
    }
    commit_typing(window_);
    ExportDialog dialog(document_, run, weights, &window_);
    if (dialog.exec() != QDialog::Accepted) {
        return;
    }
    const QString suggestion =
        path_text(document_.file().parent_path() / to_path(stem + ending_for(dialog.format())));
    const QString out = QFileDialog::getSaveFileName(&window_, tr("Export to"), suggestion);
    if (out.isEmpty()) {
        return;
    }
    ExportJob job{.format = dialog.format(),
                  .out = to_path(out),
                  .with_sample = dialog.with_sample(),
                  .with_data = dialog.with_data(),
                  .allows_untrained = dialog.allows_untrained()};
    if (dialog.what() != Exportable::canvas) {
        job.config.weights = dialog.what() == Exportable::best ? RunFolder::best_in(run)
                                                               : RunFolder::weights_in(run);
        start_export(std::move(job), run);
        return;
    }
    job.config = {.model = document_.anchored_model(),
                  .origin = document_.title().toStdString(),
                  .weights = document_.start().file,
                  .keeps_what_fits = true,
                  .renames = document_.start().renames};
    job.data = analyzer_.data() ? std::optional(analyzer_.data()->spec()) : std::nullopt;
    if (analyzer_.is_loading()) {
        files_.complain(tr("The model was not exported."), tr("Its data is still loading."));
    } else {
        start_export(std::move(job), {});
    }
}

void InteropActions::choose_import() {
    if (const QString file = QFileDialog::getOpenFileName(
            &window_, tr("Import a model"), {}, tr("ONNX models (*.onnx);;All files (*)"));
        !file.isEmpty()) {
        import_file(file);
    }
}

void InteropActions::import_file(const QString& file, const Shape& input,
                                 Preprocessing preprocessing) {
    if (importing_.is_running()) {
        Q_EMIT noticed(tr("An import is still under way."));
        return;
    }
    enum class Lack { sizes, preparation };
    using Outcome = std::variant<Imported, Lack>;
    const std::filesystem::path run = new_run_folder(document_, QFileInfo(file).completeBaseName());
    const auto work = [=, source = to_path(file)](const Monitor& monitor) -> Outcome {
        try {
            return import_model({source, run, input, preprocessing}, monitor);
        } catch (const InputShapeNeeded&) {
            return Lack::sizes;
        } catch (const PreprocessingNeeded&) {
            return Lack::preparation;
        }
    };
    importing_.start(tr("Importing"), work, [=, this](const Outcome& outcome) {
        if (const auto* imported = std::get_if<Imported>(&outcome)) {
            open_imported(*imported, run);
        } else if (std::get<Lack>(outcome) == Lack::sizes) {
            ask_for_shape(file);
        } else {
            ask_for_preprocessing(file, input);
        }
    });
}

void InteropActions::choose_pretrained() {
    if (importing_.is_running()) {
        Q_EMIT noticed(tr("An import is still under way."));
        return;
    }
    PretrainedDialog dialog(analyzer_.device(), &window_);
    if (dialog.exec() != QDialog::Accepted) {
        return;
    }
    ImportJob job = dialog.job();
    job.run =
        new_run_folder(document_, qt(job.source).section('/', -1, -1, QString::SectionSkipEmpty));
    importing_.start(
        tr("Importing"), [job](const Monitor& monitor) { return import_model(job, monitor); },
        [this, job](const Imported& imported) {
            open_imported(imported, job.run);
            if (job.tuning.classes && document_.run() == job.run) {
                Q_EMIT data_needed();
            }
        });
}

void InteropActions::open_imported(const Imported& imported, const std::filesystem::path& run) {
    files_.open_path(path_text(run));
    Q_EMIT noticed((tr("Imported %1. ").arg(qt(counted(imported.blocks, "block"))) +
                    qt(joined(imported.notes, " ")))
                       .trimmed());
}

void InteropActions::ask_for_preprocessing(const QString& file, const Shape& input) {
    const auto answer = QMessageBox::question(
        &window_, tr("Import"),
        tr("An ONNX file does not say how its images are prepared. Use ImageNet's crop, mean and "
           "deviation?\n\nOtherwise images are stretched to the input, and not normalised."),
        QMessageBox::Yes | QMessageBox::No | QMessageBox::Cancel);
    if (answer != QMessageBox::Cancel) {
        import_file(file, input,
                    answer == QMessageBox::Yes ? Preprocessing::imagenet : Preprocessing::none);
    }
}

bool InteropActions::confirm_abandon() {
    if (!exporting_.is_running() && !importing_.is_running()) {
        return true;
    }
    const QString question = exporting_.is_running()
                                 ? tr("An export is still under way. Discard it?")
                                 : tr("An import is still under way. Discard it?");
    return QMessageBox::warning(&window_, "Tidemark", question,
                                QMessageBox::Discard | QMessageBox::Cancel,
                                QMessageBox::Cancel) == QMessageBox::Discard;
}

void InteropActions::ask_for_shape(const QString& file) {
    const PropertySpec spec{.name = "shape", .kind = PropertyKind::shape};
    const QString text = QInputDialog::getText(
        &window_, tr("Import"),
        tr("The file leaves its input's sizes free. One sample's shape, channels first:"),
        QLineEdit::Normal, "3, 224, 224");
    if (text.isEmpty()) {
        return;
    }
    const PropertyValue shape = from_text(spec, text.toStdString());
    if (const auto fault = find_fault(spec, shape)) {
        files_.complain(tr("The model was not imported."), qt(*fault));
    } else {
        import_file(file, shape.shape());
    }
}

void InteropActions::start_export(ExportJob job, const std::filesystem::path& run) {
    const auto work = [wanted = std::move(job), run,
                       device = analyzer_.device()](const Monitor& monitor) {
        ExportJob whole = wanted;
        if (!run.empty()) {
            whole.config = config_of(open_model(run));
            whole.config.weights = wanted.config.weights;
        }
        RunConfig& config = whole.config;
        config.weights = weights_at(config.weights);
        config.model = with_description(std::move(config.model), config.weights);
        std::vector<std::string> notices;
        if (whole.data && !config.weights.empty()) {
            whole.data = load_for_training(config.model, config.weights, monitor).spec();
            notices = describe(match_weights(weights_of(analyze(config.model, &*whole.data)),
                                             open_weights(config).types()));
        }
        Exported exported = tidemark::export_model(whole, *open_device(device), monitor);
        std::ranges::move(notices, std::back_inserter(exported.notices));
        return exported;
    };
    exporting_.start(tr("Exporting"), work, [this](const Exported& exported) {
        Q_EMIT noticed((tr("Wrote %1. ").arg(qt(counted(std::ssize(exported.files), "file"))) +
                        qt(joined(exported.notices, "; ")))
                           .trimmed());
    });
}

}  // namespace tidemark::ui
