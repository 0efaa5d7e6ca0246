#include "ui/window/file_actions.h"

#include <QFileDialog>
#include <QFileInfo>
#include <QLineEdit>
#include <QMessageBox>
#include <QSettings>

#include "ui/document/document.h"
#include "ui/document/examples.h"
#include "ui/theme/text.h"

namespace tidemark::ui {
namespace {

QString model_filter() {
    return FileActions::tr("Tidemark models (*.json);;All files (*)");
}

int ask(QWidget& window, const QString& text, const QString& detail,
        QMessageBox::StandardButtons buttons) {
    QMessageBox box(QMessageBox::Warning, "Tidemark", text + "\n\n" + detail, buttons, &window);
    box.setTextFormat(Qt::PlainText);
    return box.exec();
}

}  // namespace

void FileActions::start_new() {
    replace_document([this] { document_.reset({}); });
}

void FileActions::open() {
    const QString file = QFileDialog::getOpenFileName(
        &window_, tr("Open a model"), path_text(document_.file().parent_path()), model_filter());
    if (!file.isEmpty()) {
        open_path(file);
    }
}

void FileActions::open_run() {
    const QString folder = QFileDialog::getExistingDirectory(&window_, tr("Open a run folder"));
    if (!folder.isEmpty()) {
        open_path(folder);
    }
}

void FileActions::open_path(const QString& path) {
    replace_document([&] {
        document_.reset(open_model(to_path(path)));
        remember(to_path(path));
    });
}

void FileActions::open_example(const QString& name) {
    replace_document([&] { document_.reset(ui::open_example(name)); });
}

bool FileActions::save() {
    return document_.file().empty() ? save_as() : write(document_.file());
}

bool FileActions::save_as() {
    QFileDialog dialog(&window_, tr("Save the model"), {}, model_filter());
    dialog.setAcceptMode(QFileDialog::AcceptSave);
    dialog.setDefaultSuffix("json");
    dialog.selectFile(document_.file().empty() ? document_.title() + ".json"
                                               : path_text(document_.file()));
    return dialog.exec() == QDialog::Accepted && write(to_path(dialog.selectedFiles().front()));
}

bool FileActions::confirm_discard() {
    commit_typing(window_);
    if (document_.undo_stack().isClean()) {
        return true;
    }
    const int answer = ask(window_, tr("Save the changes to %1?").arg(document_.title()),
                           tr("They are lost otherwise."),
                           QMessageBox::Save | QMessageBox::Discard | QMessageBox::Cancel);
    return answer == QMessageBox::Discard || (answer == QMessageBox::Save && save());
}

void FileActions::replace_document(const std::function<void()>& replace) {
    try {
        if (confirm_discard()) {
            replace();
        }
    } catch (const std::exception& error) {
        complain(tr("The model could not be opened."), error.what());
    }
}

QStringList FileActions::recent_paths() {
    QStringList paths = QSettings().value("recent").toStringList();
    paths.removeIf([](const QString& path) { return !QFileInfo::exists(path); });
    return paths;
}

void FileActions::remember(const std::filesystem::path& path) {
    constexpr qsizetype max_recent = 10;
    QStringList paths = recent_paths();
    paths.prepend(QFileInfo(path_text(path)).absoluteFilePath());
    paths.removeDuplicates();
    QSettings().setValue("recent", paths.mid(0, max_recent));
}

bool FileActions::write(const std::filesystem::path& file) {
    commit_typing(window_);
    try {
        document_.save_as(file);
        remember(file);
        return true;
    } catch (const std::exception& error) {
        complain(tr("The model was not saved."), error.what());
        return false;
    }
}

void FileActions::complain(const QString& heading, const QString& reason) {
    ask(window_, heading, reason, QMessageBox::Ok);
}

void commit_typing(QWidget& window) {
    if (auto* field = qobject_cast<QLineEdit*>(window.focusWidget());
        field != nullptr && field->isModified()) {
        Q_EMIT field->editingFinished();
    }
}

}  // namespace tidemark::ui
