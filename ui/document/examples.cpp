#include "ui/document/examples.h"

#include <QDir>
#include <QFile>
#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>

#include "engine/model/model_file.h"
#include "engine/support/error.h"

namespace tidemark::ui {

std::vector<Example> examples() {
    QFile file(":/gallery.json");
    const QJsonArray entries =
        QJsonDocument::fromJson(file.open(QFile::ReadOnly) ? file.readAll() : QByteArray()).array();
    std::vector<Example> all;
    for (const QJsonValue entry : entries) {
        all.push_back(
            {entry["name"].toString(), entry["title"].toString(), entry["sentence"].toString()});
    }
    return all;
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

std::vector<SampleData> sample_data() {
    std::vector<SampleData> all;
    if (const char* fashion = "/usr/share/datasets/fashion-mnist"; QDir(fashion).exists()) {
        all.push_back({"Fashion-MNIST", fashion});
    }
    all.push_back({QObject::tr("synthetic 2-D shapes"), "synthetic:shapes-2d"});
    all.push_back({QObject::tr("synthetic 3-D shapes"), "synthetic:shapes-3d"});
    return all;
}

}  // namespace tidemark::ui
