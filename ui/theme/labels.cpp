#include "ui/theme/labels.h"

#include <QGuiApplication>
#include <QLabel>
#include <array>

namespace tidemark::ui {

QLabel* make_label(Tone tone, const QString& text) {
    constexpr std::array tones{"plain", "muted", "error", "title"};
    auto* label = new QLabel(text);
    label->setTextFormat(Qt::PlainText);
    label->setWordWrap(true);
    label->setProperty("tone", tones.at(static_cast<std::size_t>(tone)));
    return label;
}

void show_text(QLabel& label, const QString& text) {
    label.setText(text);
    label.setVisible(!text.isEmpty());
}

QFont pixel_font(int pixels, QFont::Weight weight) {
    QFont font = QGuiApplication::font();
    font.setPixelSize(pixels);
    font.setWeight(weight);
    font.setHintingPreference(QFont::PreferNoHinting);  // so that text scales evenly with the zoom
    return font;
}

}  // namespace tidemark::ui
