#pragma once

#include <QWidget>

namespace tidemark::ui {

class Autosave;
class FileActions;

/// Offers each model that a crash left unsaved, one after the other. It is hidden while there is
/// none.
QWidget* make_recovery_bar(Autosave& autosave, FileActions& files);

}  // namespace tidemark::ui
