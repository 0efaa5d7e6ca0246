#include "ui/canvas/breadcrumbs.h"

#include "ui/document/document.h"
#include "ui/document/selection_commands.h"
#include "ui/theme/text.h"

namespace tidemark::ui {

Breadcrumbs::Breadcrumbs(Document& document) : document_(document) {
    setTextFormat(Qt::RichText);
    setTextInteractionFlags(Qt::LinksAccessibleByMouse | Qt::LinksAccessibleByKeyboard);
    setContentsMargins(10, 4, 10, 4);
    setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    connect(&document_, &Document::changed, this, &Breadcrumbs::refresh);
    connect(&document_, &Document::scope_changed, this, &Breadcrumbs::refresh);
    setAccessibleName(tr("Breadcrumbs"));
    connect(this, &QLabel::linkActivated, this, [this](const QString& link) {
        const ListPath& scope = document_.scope();
        if (link == "f" || link == "g") {
            commands::enter_list(document_, {scope.begin(), scope.end() - 1},
                                 {scope.back().owner, link.toStdString()});
        } else {
            document_.enter({scope.begin(), scope.begin() + link.toInt()});
        }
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
    QString text = parts.join(" › ");
    if (!document_.scope().empty() && document_.scope().back().list != "nodes") {
        const QString other = document_.scope().back().list == "f" ? "g" : "f";
        text += "&emsp;<a href='" + other + "'>" + tr("edit %1").arg(other.toUpper()) + "</a>";
    }
    setText(text);
}

}  // namespace tidemark::ui
