#include "tests/support/program.h"

#include <QProcess>
#include <algorithm>
#include <csignal>

#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

namespace tidemark::testing {

Launched::Launched(const std::vector<std::string>& arguments,
                   const std::function<void()>& conditions)
    : process_(std::make_unique<QProcess>()) {
    QProcessEnvironment environment = QProcessEnvironment::systemEnvironment();
    for (const char* name : {"DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM", "XDG_SESSION_TYPE"}) {
        environment.remove(name);
    }
    QStringList words;
    for (const std::string& argument : arguments) {
        words << QString::fromStdString(argument);
    }
    process_->setProcessEnvironment(environment);
    process_->setChildProcessModifier(conditions);
    process_->setReadChannel(QProcess::StandardError);
    process_->start(qEnvironmentVariable("TIDEMARK"), words);
    if (!process_->waitForStarted()) {
        throw std::runtime_error("the program that TIDEMARK names does not start");
    }
}

Launched::~Launched() {
    process_->kill();
    process_->waitForFinished();
}

void Launched::wait_for(std::string_view text) {
    while (err_.find(text) == std::string::npos && process_->waitForReadyRead()) {
        err_ += process_->readAllStandardError().toStdString();
    }
}

void Launched::send(int signal) const {
    if (process_->state() == QProcess::Running) {
        ::kill(static_cast<pid_t>(process_->processId()), signal);
    }
}

Outcome Launched::finish() {
    process_->waitForFinished(-1);
    return {process_->exitStatus() == QProcess::NormalExit ? process_->exitCode() : -1,
            process_->readAllStandardOutput().toStdString(),
            err_ + process_->readAllStandardError().toStdString()};
}

Outcome run_tidemark(const std::vector<std::string>& arguments) {
    return Launched(arguments).finish();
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

Bytes max_memory_of(std::vector<std::string> arguments) {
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
