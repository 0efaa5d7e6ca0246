#pragma once

#include <QFont>
#include <QString>

class QLabel;

namespace tidemark::ui {

enum class Tone { plain, muted, error, title };

/// A wrapping label that never reads its text as HTML.
QLabel* make_label(Tone tone = Tone::plain, const QString& text = {});

/// Sets a label's text, and hides the label while there is none.
void show_text(QLabel& label, const QString& text);

/// The application's font at a fixed size, for drawings whose geometry is fixed too.
QFont pixel_font(int pixels, QFont::Weight weight = QFont::Normal);

}  // namespace tidemark::ui
