#pragma once

#include <QString>
#include <QWidget>
#include <functional>

namespace tidemark::ui {

/// Opens a dialog of the examples, each with an image and a sentence. `choose` gets the chosen
/// one's name.
void open_gallery(QWidget* parent, const std::function<void(const QString&)>& choose);

}  // namespace tidemark::ui
