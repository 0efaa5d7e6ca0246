#include <QThread>
#include <csignal>
#include <cstdio>
#include <exception>

#include "app/command_line.h"
#include "engine/support/error.h"

namespace {

int report(const std::exception& error, int status) {
    std::fprintf(stderr, "tidemark: %s\n", error.what());
    return status;
}

}  // namespace

int main(int argc, char** argv) {
    using namespace tidemark;
    // A write past a limit on file sizes then fails as one to a full disk does, with a message.
    std::signal(SIGXFSZ, SIG_IGN);
    // Qt gives its image plug-ins to the first thread that it meets. If that is a loader, which
    // soon ends, they touch freed memory at exit.
    QThread::currentThread();
    try {
        return run_command_line(argc, argv);
    } catch (const InputError& error) {
        return report(error, exit_status::bad_input);
    } catch (const std::exception& error) {
        return report(error, exit_status::failure);
    }
}
