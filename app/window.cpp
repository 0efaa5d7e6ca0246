#include "app/window.h"

#include <QApplication>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <string>

#include "app/command_line.h"
#include "engine/support/error.h"
#include "ui/document/examples.h"
#include "ui/window/main_window.h"

namespace tidemark {
namespace {

/// Qt aborts when it cannot reach a display. That is the user's to mend, and no crash of ours.
void explain_missing_display(QtMsgType type, const QMessageLogContext& /*context*/,
                             const QString& message) {
    if (type == QtFatalMsg) {
        std::fputs(
            "tidemark: cannot open a display for the window; the verbs need none, see "
            "'tidemark --help'\n",
            stderr);
        std::_Exit(exit_status::bad_input);
    }
    if (type != QtInfoMsg) {
        std::fprintf(stderr, "%s\n", qUtf8Printable(message));
    }
}

}  // namespace

int open_window(const Options& options) {
    open_device(options.device);
    OpenedModel opened = options.model.empty() ? ui::first_example() : open_model(options.model);
    apply_overrides(opened, options);

    // Qt is given no arguments: they are all ours.
    std::string name = "tidemark";
    std::array<char*, 2> arguments{name.data(), nullptr};
    int count = 1;
    qInstallMessageHandler(explain_missing_display);
    const QApplication application(count, arguments.data());
    qInstallMessageHandler(nullptr);
    QApplication::setOrganizationName("tidemark");
    QApplication::setApplicationVersion(TIDEMARK_VERSION);

    ui::MainWindow window(std::move(opened), options.device);
    window.show();
    return QApplication::exec();
}

}  // namespace tidemark
