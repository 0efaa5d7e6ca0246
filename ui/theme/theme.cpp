#include "ui/theme/theme.h"

#include <QApplication>
#include <QFile>
#include <cmath>

namespace tidemark::ui {

const Theme& Theme::light() {
    static const Theme theme{.is_dark = false,
                             .window = 0xf6f7f9,
                             .canvas = 0xeceff2,
                             .card = 0xffffff,
                             .border = 0xd0d5dc,
                             .wire = 0x808a96,
                             .text = 0x1c2128,
                             .muted = 0x59626e,
                             .accent = 0x0b6e86,
                             .error = 0xb8282e,
                             .warning = 0x8a5a00,
                             .series = {0x0b7f9b, 0x7a4fc0, 0x808a96}};
    return theme;
}

const Theme& Theme::dark() {
    static const Theme theme{.is_dark = true,
                             .window = 0x20242a,
                             .canvas = 0x171a1f,
                             .card = 0x2a2f37,
                             .border = 0x3d444e,
                             .wire = 0x77818e,
                             .text = 0xe6e9ed,
                             .muted = 0xa3acb8,
                             .accent = 0x4cc2db,
                             .error = 0xff8585,
                             .warning = 0xe5b454,
                             .series = {0x4cc2db, 0xbf9df5, 0x8b95a2}};
    return theme;
}

const Theme& Theme::of(const QPalette& palette) {
    return palette.color(QPalette::Window).lightness() < 128 ? dark() : light();
}

void Theme::apply() const {
    QPalette palette(card, window);
    const QColor hover = is_dark ? window.lighter(150) : window.darker(108);
    // The style sheet reads Mid as the border, Dark as muted text and BrightText as an error.
    for (const auto& [role, color] : {std::pair{QPalette::WindowText, text},
                                      {QPalette::Text, text},
                                      {QPalette::ButtonText, text},
                                      {QPalette::ToolTipText, text},
                                      {QPalette::Base, card},
                                      {QPalette::ToolTipBase, card},
                                      {QPalette::AlternateBase, window},
                                      {QPalette::PlaceholderText, muted},
                                      {QPalette::Midlight, hover},
                                      {QPalette::Mid, border},
                                      {QPalette::Dark, muted},
                                      {QPalette::BrightText, error},
                                      {QPalette::Link, accent},
                                      {QPalette::Highlight, accent},
                                      {QPalette::HighlightedText, is_dark ? canvas : card}}) {
        palette.setColor(role, color);
    }
    for (const auto role : {QPalette::WindowText, QPalette::Text, QPalette::ButtonText}) {
        palette.setColor(QPalette::Disabled, role, wire);
    }
    // A sheet keeps the palette that it first met, so it is taken off and put on again.
    qApp->setStyleSheet({});
    QApplication::setStyle("Fusion");
    QApplication::setPalette(palette);
    if (QFile sheet(":/style.qss"); sheet.open(QFile::ReadOnly)) {
        qApp->setStyleSheet(sheet.readAll());
    }
}

QColor Theme::color_of(BlockKind kind) const {
    if (kind == BlockKind::terminal) {
        return wire;
    }
    // From green round to magenta, in the order of BlockKind, with the commonest kinds far apart.
    constexpr std::array hues{0, 310, 220, 285, 180, 265, 140, 100, 195, 240, 325, 165};
    const int hue = hues.at(static_cast<std::size_t>(kind));
    return QColor::fromHsl(hue, 105, is_dark ? 160 : 120);
}

QColor Theme::tinted(double strength) const {
    const auto share = static_cast<float>(strength * (is_dark ? 0.4 : 0.5));
    return QColor::fromRgbF(std::lerp(card.redF(), accent.redF(), share),
                            std::lerp(card.greenF(), accent.greenF(), share),
                            std::lerp(card.blueF(), accent.blueF(), share));
}

QColor Theme::nth_color(std::int64_t number) const {
    // Steps of the golden section, through the hues from yellow-green to magenta.
    const double place = std::fmod(0.45 + 0.382 * static_cast<double>(number), 1);
    return QColor::fromHsl(80 + static_cast<int>(250 * place), 170, is_dark ? 160 : 105);
}

}  // namespace tidemark::ui
