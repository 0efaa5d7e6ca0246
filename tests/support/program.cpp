#include "tests/support/program.h"

#include <QProcess>
#include <csignal>

namespace tidemark::testing {

Outcome run_tidemark(const std::vector<std::string>& arguments, const std::string& interrupt_on) {
    QProcessEnvironment environment = QProcessEnvironment::systemEnvironment();
    for (const char* name : {"DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM", "XDG_SESSION_TYPE"}) {
        environment.remove(name);
    }
    QStringList words;
    for (const std::string& argument : arguments) {
        words << QString::fromStdString(argument);
    }
    QProcess process;
    process.setProcessEnvironment(environment);
    process.setReadChannel(QProcess::StandardError);
    process.start(qEnvironmentVariable("TIDEMARK"), words);
    std::string err;
    if (!interrupt_on.empty() && process.waitForStarted()) {
        while (err.find(interrupt_on) == std::string::npos && process.waitForReadyRead()) {
            err += process.readAllStandardError().toStdString();
        }
        if (process.state() == QProcess::Running) {
            ::kill(static_cast<pid_t>(process.processId()), SIGINT);
        }
    }
    const bool exited = process.waitForFinished(-1) && process.exitStatus() == QProcess::NormalExit;
    return {exited ? process.exitCode() : -1, process.readAllStandardOutput().toStdString(),
            err + process.readAllStandardError().toStdString()};
}

}  // namespace tidemark::testing
