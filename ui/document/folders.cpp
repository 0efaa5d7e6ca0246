#include "ui/document/folders.h"

#include <QDateTime>
#include <QRegularExpression>
#include <QStandardPaths>

#include "ui/document/document.h"
#include "ui/theme/text.h"

namespace tidemark::ui {

std::filesystem::path user_folder() {
    return to_path(QStandardPaths::writableLocation(QStandardPaths::GenericDataLocation)) /
           "tidemark";
}

std::filesystem::path queue_folder() {
    return user_folder() / "queue";
}

std::filesystem::path working_folder() {
    std::error_code failure;
    const std::filesystem::path folder = std::filesystem::current_path(failure);
    return failure ? user_folder() : folder;
}

std::filesystem::path runs_folder(const Document& document) {
    return (document.file().empty() ? user_folder() : document.file().parent_path()) / "runs";
}

std::filesystem::path new_run_folder(
    const Document& document, QString title,
    const std::function<bool(const std::filesystem::path&)>& is_reserved) {
    const QString name = title.replace(QRegularExpression("[^\\w-]+"), "-").left(80) +
                         QDateTime::currentDateTime().toString("-yyyyMMdd-HHmmss");
    std::filesystem::path folder = runs_folder(document) / to_path(name);
    std::error_code ignored;
    for (int number = 2;
         std::filesystem::exists(folder, ignored) || (is_reserved && is_reserved(folder));
         ++number) {
        folder.replace_filename(to_path(name + "-" + QString::number(number)));
    }
    return folder;
}

}  // namespace tidemark::ui
