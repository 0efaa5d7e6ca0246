#pragma once

#include <QStringList>

#include "engine/runs/run_folder.h"

namespace tidemark::ui {

/// A model in resources/examples, which is built into the program.
struct Example {
    QString name;
    QString title;
    QString sentence;
};

/// In the gallery's order.
std::vector<Example> examples();
OpenedModel open_example(const QString& name);

/// What the window shows when it is given no model.
OpenedModel first_example();

/// Data that needs no download.
struct SampleData {
    QString title;
    std::string path;
};

/// Those that this machine has. There is always one.
std::vector<SampleData> sample_data();

}  // namespace tidemark::ui
