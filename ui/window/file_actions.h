#pragma once

#include <QObject>
#include <QStringList>
#include <functional>

#include "engine/runs/run_folder.h"

class QWidget;

namespace tidemark::ui {

class Document;

/// New, Open and Save, with the questions and messages that go with them.
class FileActions : public QObject {
    Q_OBJECT

public:
    FileActions(Document& document, QWidget& window) : document_(document), window_(window) {}

    void start_new();
    void open();
    void open_run();
    /// A model file or a run folder.
    void open_path(const QString& path);
    void open_example(const QString& name);
    /// These return whether the model is now saved.
    bool save();
    bool save_as();

    /// Whether the document may be dropped: it is saved, or the user says so.
    bool confirm_discard();

    /// Calls `replace` once the document may be dropped, and shows what it throws.
    void replace_document(const std::function<void()>& replace);

    void complain(const QString& heading, const QString& reason);

    /// Those that are still there, the latest first.
    static QStringList recent_paths();
    static void remember(const std::filesystem::path& path);

private:
    bool write(const std::filesystem::path& file);

    Document& document_;
    QWidget& window_;
};

/// Makes a field that is being typed in take effect, as leaving it would.
void commit_typing(QWidget& window);

}  // namespace tidemark::ui
