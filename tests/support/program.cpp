#include "tests/support/program.h"

#include <QProcess>
#include <algorithm>
#include <csignal>

#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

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

Json json_of(std::vector<std::string> arguments) {
    arguments.emplace_back("--json");
    const Outcome outcome = run_tidemark(arguments);
    if (outcome.status != 0) {
        throw std::runtime_error(outcome.err);
    }
    return Json::parse(outcome.out);
}

std::string complaint(const std::vector<std::string>& arguments) {
    const Outcome outcome = run_tidemark(arguments);
    return outcome.status == 2 && outcome.out.empty() ? outcome.err
                                                      : "status " + std::to_string(outcome.status);
}

Bytes most_memory_of(std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), qEnvironmentVariable("TIDEMARK").toStdString());
    std::vector<char*> words(arguments.size() + 1);
    std::ranges::transform(arguments, words.begin(), [](std::string& word) { return word.data(); });
    pid_t child = 0;
    int status = 1;
    rusage usage{};
    if (::posix_spawn(&child, words.front(), nullptr, nullptr, words.data(), environ) != 0 ||
        ::wait4(child, &status, 0, &usage) != child || status != 0) {
        throw std::runtime_error("tidemark " + arguments.at(1) + " failed");
    }
    return usage.ru_maxrss * kibibyte;
}

}  // namespace tidemark::testing
