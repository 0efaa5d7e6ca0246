#pragma once

#include <QMainWindow>
#include <map>

class QTabBar;

namespace tidemark::ui {

enum class Workspace { data, build, train, runs, results };

/// Gives the whole window to one task at a time. The docks belong to the window, and each workspace
/// remembers which of them it shows, and where.
class Workspaces : public QObject {
    Q_OBJECT

public:
    struct DockPlace {
        QDockWidget* dock;
        /// In pixels, or below 1 as a share of the window; 0 for whatever it gets.
        double width = 0;
        double height = 0;
    };

    struct Layout {
        /// For the settings and the actions; no translation changes it.
        QString id;
        QString title;
        /// The parts of the window's centre that it shows.
        std::vector<QWidget*> pages;
        /// Until the user arranges them. The first is in front.
        std::vector<DockPlace> docks;
        bool are_tabs = false;
    };

    explicit Workspaces(QMainWindow& window);

    /// In the order of Workspace, once all docks are in the window.
    void add(Layout layout);
    const std::vector<Layout>& all() const { return layouts_; }
    /// For the toolbar, which then owns it.
    QTabBar* tabs() const { return tabs_; }

    Workspace current() const { return current_.value_or(Workspace::build); }
    void enter(Workspace workspace);
    /// Puts the current one's docks back as they first were.
    void reset();
    /// For the next window.
    void save();

signals:
    void entered(tidemark::ui::Workspace workspace);

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    const Layout& layout() const { return layouts_.at(static_cast<std::size_t>(current())); }
    void arrange();
    // For docks whose height is a share of the window's.
    void note_shares(int window_height);
    void apply_shares();

    QMainWindow& window_;
    QTabBar* tabs_;
    std::vector<Layout> layouts_;
    std::optional<Workspace> current_;
    /// As QMainWindow::saveState() gives them: before any workspace, and then by id.
    QByteArray first_state_;
    QVariantMap states_;
    std::map<std::pair<Workspace, QDockWidget*>, double> shares_;
};

}  // namespace tidemark::ui
