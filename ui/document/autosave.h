#pragma once

#include <QLockFile>
#include <QObject>
#include <QTimer>
#include <memory>

#include "ui/document/document.h"

namespace tidemark::ui {

/// Keeps a copy of a document's unsaved changes, and removes it on a save or an orderly end. A lock
/// beside each copy tells one that a crash left from one whose window is still open.
class Autosave : public QObject {
    Q_OBJECT

public:
    explicit Autosave(Document& document);
    ~Autosave() override;

    /// The title of the newest model that a crash left unsaved; empty if there is none. Other
    /// windows are not offered it.
    QString claim_orphan();
    /// These two act on that model. Recovering throws if the copy cannot be read.
    void recover_orphan();
    void discard_orphan();

signals:
    void failed(const QString& reason);

private:
    struct Copy {
        explicit Copy(QString file) : path(std::move(file)), lock(path + ".lock") {
            lock.setStaleLockTime(0);
        }

        QString path;
        QLockFile lock;
    };

    void write();

    Document& document_;
    Copy own_;
    std::unique_ptr<Copy> orphan_;
    QTimer timer_;
};

}  // namespace tidemark::ui
