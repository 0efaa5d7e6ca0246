#include "ui/window/workspaces.h"

#include <QDockWidget>
#include <QResizeEvent>
#include <QSettings>
#include <QTabBar>

namespace tidemark::ui {

namespace {

constexpr const char* states_key = "window/workspaces";

}  // namespace

Workspaces::Workspaces(QMainWindow& window)
    : window_(window), tabs_(new QTabBar), states_(QSettings().value(states_key).toMap()) {
    window_.installEventFilter(this);
    tabs_->setObjectName("workspaces");
    tabs_->setAccessibleName(tr("Workspaces"));
    tabs_->setUsesScrollButtons(false);
    tabs_->setFocusPolicy(Qt::TabFocus);
    connect(tabs_, &QTabBar::currentChanged, this, [this](int index) {
        if (current_) {
            enter(static_cast<Workspace>(index));
        }
    });
}

void Workspaces::add(Layout layout) {
    first_state_ = window_.saveState();
    tabs_->addTab(layout.title);
    layouts_.push_back(std::move(layout));
}

void Workspaces::enter(Workspace workspace) {
    if (current_ == workspace) {
        return;
    }
    if (current_) {
        states_[layout().id] = window_.saveState();
        note_shares(window_.height());
    }
    current_ = workspace;
    tabs_->setCurrentIndex(static_cast<int>(workspace));
    for (const Layout& other : layouts_) {
        for (QWidget* page : other.pages) {
            if (std::ranges::count(layout().pages, page) == 0) {
                page->hide();
            }
        }
    }
    if (!window_.restoreState(states_.value(layout().id).toByteArray())) {
        arrange();
    }
    for (QWidget* page : layout().pages) {
        page->show();
    }
    apply_shares();
    Q_EMIT entered(workspace);
}

bool Workspaces::eventFilter(QObject* /*watched*/, QEvent* event) {
    if (const auto* resize = dynamic_cast<QResizeEvent*>(event);
        resize != nullptr && current_ && resize->oldSize().isValid()) {
        note_shares(resize->oldSize().height());
        apply_shares();
    }
    return false;
}

void Workspaces::note_shares(int window_height) {
    for (const auto& [dock, width, height] : layout().docks) {
        if (height > 0 && height < 1 && dock->isVisible()) {
            shares_[{current(), dock}] = static_cast<double>(dock->height()) / window_height;
        }
    }
}

void Workspaces::apply_shares() {
    for (const auto& [key, share] : shares_) {
        if (key.first == current()) {
            window_.resizeDocks({key.second}, {qRound(share * window_.height())}, Qt::Vertical);
        }
    }
}

void Workspaces::reset() {
    arrange();
}

void Workspaces::arrange() {
    window_.restoreState(first_state_);
    for (QDockWidget* dock : window_.findChildren<QDockWidget*>()) {
        dock->setVisible(std::ranges::count(layout().docks, dock, &DockPlace::dock) > 0);
    }
    for (std::size_t place = 1; layout().are_tabs && place < layout().docks.size(); ++place) {
        window_.tabifyDockWidget(layout().docks[place - 1].dock, layout().docks[place].dock);
    }
    const auto resize = [this](QDockWidget* dock, double size, int whole, Qt::Orientation side) {
        if (size > 0) {
            window_.resizeDocks({dock}, {qRound(size < 1 ? size * whole : size)}, side);
        }
    };
    for (const auto& [dock, width, height] : layout().docks) {
        resize(dock, width, window_.width(), Qt::Horizontal);
        resize(dock, height, window_.height(), Qt::Vertical);
    }
    if (!layout().docks.empty()) {
        layout().docks.front().dock->raise();
    }
}

void Workspaces::save() {
    states_[layout().id] = window_.saveState();
    QSettings().setValue(states_key, states_);
}

}  // namespace tidemark::ui
