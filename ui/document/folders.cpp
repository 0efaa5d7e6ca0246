#include "ui/document/folders.h"

#include <QStandardPaths>

#include "ui/document/document.h"
#include "ui/theme/text.h"

namespace tidemark::ui {

std::filesystem::path user_folder() {
    return to_path(QStandardPaths::writableLocation(QStandardPaths::GenericDataLocation)) /
           "tidemark";
}

std::filesystem::path runs_folder(const Document& document) {
    return (document.file().empty() ? user_folder() : document.file().parent_path()) / "runs";
}

}  // namespace tidemark::ui
