#include "ui/document/autosave.h"

#include <QDir>
#include <QJsonDocument>
#include <QJsonObject>
#include <QUuid>

#include "engine/model/model_file.h"
#include "engine/support/files.h"
#include "ui/document/folders.h"
#include "ui/theme/text.h"

namespace tidemark::ui {

namespace {

constexpr std::chrono::seconds autosave_delay{1};

QDir autosave_folder() {
    return {path_text(user_folder() / "autosave")};
}

QJsonObject read_copy(const QString& path) {
    QFile file(path);
    return QJsonDocument::fromJson(file.open(QFile::ReadOnly) ? file.readAll() : QByteArray())
        .object();
}

QJsonObject renames_as_json(const Renames& renames) {
    QJsonObject json;
    for (const auto& [former, present] : renames) {
        json[qt(former)] = qt(present);
    }
    return json;
}

WeightSource read_weights(const QJsonValue& file, const QJsonValue& renames) {
    WeightSource kept{to_path(file.toString())};
    for (const QString& former : renames.toObject().keys()) {
        kept.renames[former.toStdString()] = renames[former].toString().toStdString();
    }
    return kept;
}

}  // namespace

Autosave::Autosave(Document& document)
    : document_(document),
      own_(autosave_folder().filePath(QUuid::createUuid().toString(QUuid::Id128) + ".json")) {
    timer_.setSingleShot(true);
    connect(&timer_, &QTimer::timeout, this, &Autosave::write);
    for (const auto signal : {&Document::changed, &Document::weights_changed}) {
        connect(&document_, signal, this, [this] {
            if (!timer_.isActive()) {
                timer_.start(autosave_delay);
            }
        });
    }
    connect(&document_.undo_stack(), &QUndoStack::cleanChanged, this, [this](bool clean) {
        if (clean) {
            QFile::remove(own_.path);
        }
    });
}

Autosave::~Autosave() {
    QFile::remove(own_.path);
}

QString Autosave::claim_orphan() {
    orphan_.reset();
    for (const QFileInfo& file :
         autosave_folder().entryInfoList({"*.json"}, QDir::Files, QDir::Time)) {
        if (auto copy = std::make_unique<Copy>(file.filePath()); copy->lock.tryLock()) {
            orphan_ = std::move(copy);
            return read_copy(orphan_->path).value("title").toString(file.fileName());
        }
    }
    return {};
}

void Autosave::recover_orphan() {
    const QJsonObject copy = read_copy(orphan_->path);
    const WeightSource latest = read_weights(copy["weights"], copy["renames"]);
    // In older copies the model names no weights: they are under `start` or, without `renames`,
    // follow from the latest.
    document_.recover({.model = parse_model(copy["model"].toString().toStdString()),
                       .file = to_path(copy["file"].toString()),
                       .weights = copy.contains("renames") ? "" : latest.file});
    if (!copy["start"].toString().isEmpty()) {
        document_.edit(tr("Set weights"), [&](Model& model) {
            model.weights = read_weights(copy["start"], copy["start_renames"]);
        });
    }
    document_.set_latest(latest);
    write();
    if (QFile::exists(own_.path)) {
        discard_orphan();
    }
}

void Autosave::discard_orphan() {
    QFile::remove(orphan_->path);
    orphan_.reset();
}

void Autosave::write() {
    if (document_.undo_stack().isClean()) {
        return;
    }
    // Without a file, a relative path would mean nothing to the next process.
    const Model model = document_.file().empty() ? document_.anchored_model() : document_.model();
    const QJsonObject copy{{"title", document_.title()},
                           {"file", path_text(document_.file())},
                           {"weights", path_text(document_.weights())},
                           {"renames", renames_as_json(document_.latest().renames)},
                           {"model", qt(format_model(model))}};
    try {
        std::filesystem::create_directories(to_path(own_.path).parent_path());
        if (own_.lock.isLocked() || own_.lock.tryLock()) {
            write_file_atomically(to_path(own_.path), QJsonDocument(copy).toJson().toStdString());
        }
    } catch (const std::exception& error) {
        Q_EMIT failed(tr("Autosave failed: %1").arg(error.what()));
    }
}

}  // namespace tidemark::ui
