#pragma once

#include <QFont>
#include <QString>
#include <filesystem>
#include <string_view>

#include "engine/ir/shape.h"

class QLabel;

namespace tidemark::ui {

QString qt(std::string_view text);
QString path_text(const std::filesystem::path& path);
std::filesystem::path to_path(const QString& text);

/// For a chart's axis.
constexpr double mebibytes(Bytes size) {
    return static_cast<double>(size) / mebibyte;
}

/// "32×28×28".
QString shape_text(const Shape& shape);

/// Qt reads a tooltip as HTML if it looks like HTML. This keeps users' text as text, and wraps it.
QString tooltip(const QString& plain);

enum class Tone { plain, muted, error, title };

/// A wrapping label that never reads its text as HTML.
QLabel* make_label(Tone tone = Tone::plain, const QString& text = {});

/// Sets a label's text, and hides the label while there is none.
void show_text(QLabel& label, const QString& text);

/// The application's font at a fixed size, for drawings whose geometry is fixed too.
QFont pixel_font(int pixels, QFont::Weight weight = QFont::Normal);

}  // namespace tidemark::ui
