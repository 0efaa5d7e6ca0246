#include "ui/canvas/breadcrumbs.h"

#include "ui/document/document.h"
#include "ui/theme/text.h"

namespace tidemark::ui {

Breadcrumbs::Breadcrumbs(Document& document) : document_(document) {
    setTextFormat(Qt::RichText);
    setTextInteractionFlags(Qt::LinksAccessibleByMouse | Qt::LinksAccessibleByKeyboard);
    setContentsMargins(10, 4, 10, 4);
    setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    connect(&document_, &Document::changed, this, &Breadcrumbs::refresh);
    connect(&document_, &Document::scope_changed, this, &Breadcrumbs::refresh);
    connect(this, &QLabel::linkActivated, this, [this](const QString& depth) {
        document_.enter({document_.scope().begin(), document_.scope().begin() + depth.toInt()});
    });
}

void Breadcrumbs::refresh() {
    QStringList names{document_.title()};
    for (const ListStep& step : document_.scope()) {
        names << qt(step.owner) + (step.list == "nodes" ? "" : " › " + qt(step.list).toUpper());
    }
    QStringList parts;
    for (const QString& name : names) {
        const QString depth = QString::number(parts.size());
        parts << (parts.size() + 1 == names.size()
                      ? "<b>" + name.toHtmlEscaped() + "</b>"
                      : "<a href='" + depth + "'>" + name.toHtmlEscaped() + "</a>");
    }
    setText(parts.join(" › "));
}

}  // namespace tidemark::ui
