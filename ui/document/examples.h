#pragma once

#include <QStringList>

#include "engine/runtime/run_folder.h"

namespace tidemark::ui {

/// The models in resources/examples, which are built into the program.
QStringList example_names();
OpenedModel open_example(const QString& name);

/// What the window shows when it is given no model.
OpenedModel first_example();

}  // namespace tidemark::ui
