#pragma once

#include <QAction>
#include <functional>
#include <map>

namespace tidemark::ui {

/// Every command of a window, under an id that no translation changes. Menus, the toolbar and the
/// canvas take their actions from here, so a command has one text, one set of keys and one state.
class ActionRegistry {
public:
    /// For place(): a line between groups.
    static constexpr const char* separator = "";

    /// The actions are the window's children.
    explicit ActionRegistry(QWidget& window) : window_(window) {}

    // These throw std::logic_error for an id that is taken.
    QAction& add(const QString& id, const QString& text, const QList<QKeySequence>& keys,
                 const std::function<void()>& act);
    /// For an action that Qt makes.
    QAction& adopt(const QString& id, QAction& action);

    /// Throws std::logic_error for an unknown id.
    QAction& operator[](const QString& id) const;
    const std::map<QString, QAction*>& all() const { return actions_; }

    /// Appends actions to a menu, a toolbar or any other widget.
    void place(QWidget& widget, const QStringList& ids) const;

private:
    QWidget& window_;
    std::map<QString, QAction*> actions_;
};

}  // namespace tidemark::ui
