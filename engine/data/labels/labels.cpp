#include "engine/data/labels/labels.h"

#include <QString>
#include <algorithm>

namespace tidemark {
namespace {

bool is_ascii_label(std::string_view text) {
    return std::ranges::all_of(text, [](unsigned char letter) { return letter < 0x80; });
}

QString composed(const QString& text) {
    return text.normalized(QString::NormalizationForm_C);
}

}  // namespace

std::string normalized_label(std::string_view text) {
    return is_ascii_label(text) ? std::string(text)
                                : composed(QString::fromUtf8(text)).toStdString();
}

std::string label_key(std::string_view text) {
    if (is_ascii_label(text)) {
        return QByteArrayView(text).toByteArray().simplified().toLower().toStdString();
    }
    // Folding can undo the composition, so it comes in between.
    const QString plain = QString::fromUtf8(text).normalized(QString::NormalizationForm_KC);
    return composed(plain.toCaseFolded()).simplified().toStdString();
}

}  // namespace tidemark
