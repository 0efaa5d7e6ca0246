#include "ui/document/examples.h"

#include <QDir>
#include <QFile>

#include "engine/model/model_file.h"
#include "engine/support/error.h"

namespace tidemark::ui {

QStringList example_names() {
    return QDir(":/examples").entryList({"*.json"}).replaceInStrings(".json", "");
}

OpenedModel open_example(const QString& name) {
    QFile file(":/examples/" + name + ".json");
    if (!file.open(QFile::ReadOnly)) {
        reject("there is no example '{}'", name.toStdString());
    }
    return {.model = parse_model(file.readAll().toStdString())};
}

OpenedModel first_example() {
    return open_example("fashion-cnn");
}

}  // namespace tidemark::ui
