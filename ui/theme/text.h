#pragma once

#include <QString>
#include <filesystem>
#include <string_view>

#include "engine/ir/shape.h"

namespace tidemark::ui {

QString qt(std::string_view text);
QString path_text(const std::filesystem::path& path);
std::filesystem::path to_path(const QString& text);

/// For a chart's axis.
constexpr double mebibytes(Bytes size) {
    return static_cast<double>(size) / mebibyte;
}

/// To three digits or the units, with separators: "0.0302", "70,612".
QString number_text(double value);

/// "32×28×28".
QString shape_text(const Shape& shape);

/// Qt reads a tooltip as HTML if it looks like HTML. This keeps users' text as text, and wraps it.
QString tooltip(const QString& plain);

}  // namespace tidemark::ui
