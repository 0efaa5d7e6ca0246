#pragma once

#include <QFileSystemWatcher>
#include <QObject>

#include "engine/blocks/presets.h"

namespace tidemark::ui {

/// All that can be added to a model: the built-in presets, and the groups that the user has saved.
/// Those are model files of one block, which every window shares.
class Library : public QObject {
    Q_OBJECT

public:
    Library();

    /// The saved groups come right after the input and output.
    const std::vector<Preset>& entries() const { return entries_; }
    static bool is_saved(const Preset& preset);

    /// Under its id, with a number if another group has that. Returns the name. Throws if it cannot
    /// be written.
    std::string save(Node node);
    /// Moves a saved group's file to the trash, if there is one.
    void remove(const Preset& preset);

signals:
    void changed();

private:
    void reload();

    std::vector<Preset> entries_;
    QFileSystemWatcher watcher_;
};

}  // namespace tidemark::ui
