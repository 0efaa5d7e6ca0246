#pragma once

#include <QObject>

#include "engine/interop/export.h"
#include "engine/interop/import.h"
#include "ui/document/job.h"

namespace tidemark::ui {

class Analyzer;
class Document;
class FileActions;

/// File > Export and File > Import. The work is done off the window's thread.
class InteropActions : public QObject {
    Q_OBJECT

public:
    InteropActions(Document& document, const Analyzer& analyzer, FileActions& files,
                   QWidget& window);

    /// Offers the document's last run, and the canvas.
    void export_model();
    void export_run(const std::filesystem::path& run);
    void choose_import();
    /// File > New from Pretrained.
    void choose_pretrained();
    /// Makes a run folder of an ONNX file, and opens it.
    void import_file(const QString& file, const Shape& input = {},
                     Preprocessing preprocessing = Preprocessing::undecided);
    /// Whether the window may close: nothing is under way, or the user says so.
    bool confirm_abandon();

    Job& exporting() { return exporting_; }
    Job& importing() { return importing_; }

signals:
    void noticed(const QString& text);
    /// A model was imported whose new head takes its size from the data.
    void data_needed();

private:
    /// `run` may be empty. `weights` are those to offer first.
    void ask_to_export(const std::filesystem::path& run, const std::filesystem::path& weights,
                       const QString& stem);
    void open_imported(const Imported& imported, const std::filesystem::path& run);
    void ask_for_shape(const QString& file);
    void ask_for_preprocessing(const QString& file, const Shape& input);
    void start_export(ExportJob job, const std::filesystem::path& run);

    Document& document_;
    const Analyzer& analyzer_;
    FileActions& files_;
    QWidget& window_;
    Job exporting_;
    Job importing_;
};

}  // namespace tidemark::ui
