#include "ui/theme/text.h"

#include <QLocale>
#include <QStringList>
#include <cmath>

namespace tidemark::ui {

QString qt(std::string_view text) {
    return QString::fromUtf8(QByteArrayView(text));
}

QString path_text(const std::filesystem::path& path) {
    return qt(path.string());
}

std::filesystem::path to_path(const QString& text) {
    return text.toStdString();
}

QString number_text(double value) {
    const bool is_whole = std::abs(value) >= 100 && std::abs(value) < 1e12;
    return is_whole ? QLocale(QLocale::English).toString(value, 'f', 0)
                    : QString::number(value, 'g', 3);
}

QString shape_text(const Shape& shape) {
    QStringList sizes;
    for (const std::int64_t size : shape) {
        sizes << QString::number(size);
    }
    return sizes.join("×");
}

QString tooltip(const QString& plain) {
    return plain.isEmpty() ? plain : "<p>" + plain.toHtmlEscaped().replace('\n', "<br>") + "</p>";
}

}  // namespace tidemark::ui
