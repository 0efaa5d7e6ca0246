#include "tests/ui/driver.h"

#include <QAction>
#include <QApplication>
#include <QComboBox>
#include <QDockWidget>
#include <QLineEdit>
#include <QSettings>
#include <QTabBar>
#include <QTest>
#include <QToolButton>

#include "engine/blocks/catalogue.h"
#include "tests/support/models.h"
#include "ui/document/layout.h"
#include "ui/inspector/inspector.h"
#include "ui/palette/block_list.h"
#include "ui/theme/text.h"

namespace tidemark::testing {
namespace {

void drag_mouse(QWidget* widget, QPoint from, QPoint to) {
    QTest::mousePress(widget, Qt::LeftButton, {}, from);
    QTest::mouseMove(widget, (from + to) / 2);
    QTest::mouseMove(widget, to);
    QTest::mouseRelease(widget, Qt::LeftButton, {}, to);
}

}  // namespace

OpenedModel stripes(const Scratch& scratch, const std::string& training) {
    scratch.write("data.npz", stripes_npz(90));
    return open_model(scratch.write(
        "m.json", stripes_model("'data': {'path': 'data.npz'}, 'training': {" + training + "}")));
}

Driver::Home::Home() {
    qputenv("XDG_DATA_HOME", (*this / "data").c_str());
    QSettings::setPath(QSettings::NativeFormat, QSettings::UserScope,
                       ui::path_text(*this / "config"));
}

Driver::Driver(OpenedModel opened)
    : window_(std::move(opened), {}, qEnvironmentVariable("TIDEMARK")) {
    window_.resize(1400, 1000);
    window_.show();
    window_.activateWindow();  // there may be no window manager to do it
    if (!QTest::qWaitForWindowActive(&window_)) {
        throw std::runtime_error("the window did not open");
    }
}

const std::vector<std::string>& Driver::sources(std::string_view id) {
    return document().list().find(block(id).id())->sources;
}

const ui::WireItem& Driver::wire_into(std::string_view reader) {
    for (const auto& item : canvas().graph().wires()) {
        if (item->wire().reader == reader) {
            return *item;
        }
    }
    throw std::runtime_error("no wire leads into " + std::string(reader));
}

bool Driver::has_overlaps() {
    const std::vector<Node>& nodes = document().list().nodes;
    return std::ranges::any_of(nodes, [&](const Node& node) {
        return std::ranges::count_if(nodes, [&](const Node& other) {
                   return ui::rect_of(other).intersects(ui::rect_of(node));
               }) > 1;
    });
}

const ui::BlockItem& Driver::block(std::string_view id) {
    const ui::BlockItem* item = canvas().graph().block(id);
    if (item == nullptr) {
        throw std::runtime_error("the canvas has no block " + std::string(id));
    }
    return *item;
}

void Driver::drag_from_palette(const QString& type, QPoint to) {
    auto* list = window_.findChild<ui::BlockList*>();
    const Block* plain = find_block(type.toStdString());
    const QTreeWidgetItem* item = list->item_for(plain == nullptr ? type : ui::qt(plain->title));
    list->scrollToItem(item);
    drag_mouse(list->viewport(), list->visualItemRect(item).center(),
               list->viewport()->mapFromGlobal(canvas().viewport()->mapToGlobal(to)));
}

void Driver::drag(QPointF from, QPointF to) {
    drag_mouse(canvas().viewport(), canvas().mapFromScene(from), canvas().mapFromScene(to));
}

void Driver::wire(std::string_view source, std::string_view reader) {
    drag(block(source).output_port(), block(reader).input_port());
}

void Driver::click(QPointF point, Qt::KeyboardModifiers modifiers) {
    canvas().setFocus();
    QTest::mouseClick(canvas().viewport(), Qt::LeftButton, modifiers, canvas().mapFromScene(point));
}

void Driver::click(std::string_view id, Qt::KeyboardModifiers modifiers) {
    click(block(id).body().center(), modifiers);
}

void Driver::select(const std::vector<std::string>& ids) {
    for (const std::string& id : ids) {
        click(id, id == ids.front() ? Qt::NoModifier : Qt::ShiftModifier);
    }
}

void Driver::double_click(QPointF point) {
    click(point);
    QTest::mouseDClick(canvas().viewport(), Qt::LeftButton, {}, canvas().mapFromScene(point));
}

void Driver::double_click(std::string_view id) {
    double_click(block(id).body().center());
}

void Driver::enter_text(const QString& text) {
    const QWidget* popup = QApplication::activePopupWidget();
    auto* field = qobject_cast<QLineEdit*>((popup != nullptr ? popup : &window_)->focusWidget());
    if (field == nullptr) {
        throw std::runtime_error("no field has the focus");
    }
    QTest::keyClicks(field, text);
    QTest::keyClick(field, Qt::Key_Return);
}

void Driver::add(const QString& query) {
    QTest::keyClick(&canvas(), Qt::Key_Tab);
    enter_text(query);
}

void Driver::press_button(const QString& name) {
    QTest::mouseClick(&shown<QToolButton>(name), Qt::LeftButton);
}

void Driver::trigger(const QString& action) {
    for (QAction* candidate : window_.findChildren<QAction*>()) {
        if (candidate->text().remove('&') == action && candidate->isEnabled()) {
            candidate->trigger();
            return;
        }
    }
    throw std::runtime_error("no enabled action is called " + action.toStdString());
}

void Driver::press_keys(const QKeySequence& keys) {
    window_.activateWindow();
    if (!QTest::qWaitForWindowActive(&window_)) {
        throw std::runtime_error("the window did not become active");
    }
    QTest::keySequence(window_.focusWidget(), keys);
}

void Driver::enter(ui::Workspace workspace) {
    QTabBar* tabs = window_.workspaces().tabs();
    QTest::mouseClick(tabs, Qt::LeftButton, {},
                      tabs->tabRect(static_cast<int>(workspace)).center());
    QApplication::processEvents();
}

void Driver::open_panel(const QString& title) {
    window_.findChild<QDockWidget*>(title)->raise();
    QApplication::processEvents();
}

void Driver::open_page(const QString& title) {
    enter(ui::Workspace::build);
    QTabBar* tabs = window_.findChild<ui::Inspector*>()->tabBar();
    for (int index = 0; index < tabs->count(); ++index) {
        if (tabs->tabText(index) == title) {
            QTest::mouseClick(tabs, Qt::LeftButton, {}, tabs->tabRect(index).center());
        }
    }
}

void Driver::type_into(const QString& field, const QString& text) {
    QApplication::processEvents();  // a new form shows itself through the event loop
    auto& editor = shown<QLineEdit>(field);
    QTest::mouseClick(&editor, Qt::LeftButton);
    QTest::keySequence(&editor, QKeySequence::SelectAll);
    QTest::keyClick(&editor, Qt::Key_Backspace);
    QTest::keyClicks(&editor, text);
    QTest::keyClick(&editor, Qt::Key_Return);
}

void Driver::choose(const QString& field, const QString& choice) {
    QApplication::processEvents();
    auto& box = shown<QComboBox>(field);
    QTest::keyClick(&box, Qt::Key_Home);
    for (int row = 0; row < box.findText(choice); ++row) {
        QTest::keyClick(&box, Qt::Key_Down);
    }
}

void Driver::on_dialog(const std::function<void(QWidget&)>& answer) {
    QTimer::singleShot(20, &window_, [this, answer] {
        if (QWidget* dialog = QApplication::activeModalWidget()) {
            answer(*dialog);
        } else {
            on_dialog(answer);
        }
    });
}

void Driver::on_file_dialog(const std::filesystem::path& file) {
    on_dialog([file](QWidget& dialog) {
        auto* name = dialog.findChild<QLineEdit*>("fileNameEdit");
        name->setText(ui::path_text(file));
        QTest::keyClick(name, Qt::Key_Return);
    });
}

bool Driver::settle() {
    return QTest::qWaitFor([&] { return window_.analyzer().is_settled(); }, 60'000);
}

bool Driver::wait_until_idle() {
    return QTest::qWaitFor([&] { return window_.runs().state() == ui::RunController::State::idle; },
                           600'000);
}

bool Driver::train_to_the_end(const QString& button) {
    press_button(button.toLower());
    const bool has_trained =
        window_.runs().state() != ui::RunController::State::idle && wait_until_idle();
    enter(ui::Workspace::build);
    return has_trained;
}

}  // namespace tidemark::testing
