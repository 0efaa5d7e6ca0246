#pragma once

#include <QString>
#include <QStringList>

#include "engine/model/property.h"

namespace tidemark {
class Dataset;
}

namespace tidemark::ui {

// How properties are named, grouped and left out in a form. One that nothing here knows is shown,
// under its own key in words.

/// "Learning rate" for "lr".
QString label_of(std::string_view key);

/// The specs by the heading that they stand under, in order. The first heading is empty.
std::vector<std::pair<QString, std::vector<const PropertySpec*>>> in_sections(
    const PropertySpecs& specs);

/// Whether the other properties, and the data if it is loaded, leave this one any effect.
bool has_effect(std::string_view key, const PropertyView& properties, const Dataset* data);

/// What the data offers as values for it.
QStringList suggestions_for(std::string_view key, const Dataset* data);

}  // namespace tidemark::ui
