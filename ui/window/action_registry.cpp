#include "ui/window/action_registry.h"

#include <QWidget>
#include <stdexcept>

namespace tidemark::ui {

QAction& ActionRegistry::add(const QString& id, const QString& text,
                             const QList<QKeySequence>& keys, const std::function<void()>& act) {
    auto* action = new QAction(text, &window_);
    action->setShortcuts(keys);
    QObject::connect(action, &QAction::triggered, &window_, act);
    return adopt(id, *action);
}

QAction& ActionRegistry::adopt(const QString& id, QAction& action) {
    if (!actions_.emplace(id, &action).second) {
        throw std::logic_error("two actions have the id " + id.toStdString());
    }
    return action;
}

QAction& ActionRegistry::operator[](const QString& id) const {
    const auto found = actions_.find(id);
    if (found == actions_.end()) {
        throw std::logic_error("no action has the id " + id.toStdString());
    }
    return *found->second;
}

void ActionRegistry::place(QWidget& widget, const QStringList& ids) const {
    for (const QString& id : ids) {
        if (id == separator) {
            widget.addAction(QString())->setSeparator(true);
        } else {
            widget.addAction(&(*this)[id]);
        }
    }
}

}  // namespace tidemark::ui
