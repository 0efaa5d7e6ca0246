#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "engine/support/bytes.h"
#include "engine/support/json.h"

class QProcess;

namespace tidemark::testing {

struct Outcome {
    int status = 0;
    std::string out;
    std::string err;
};

/// The built program, started with no display. It is killed when this goes.
class Launched {
public:
    /// `conditions` runs in the new process, before the program does.
    explicit Launched(const std::vector<std::string>& arguments,
                      const std::function<void()>& conditions = {});
    Launched(const Launched&) = delete;
    Launched& operator=(const Launched&) = delete;
    ~Launched();

    /// Returns once it has printed that on standard error, or has ended.
    void wait_for(std::string_view text);
    void send(int signal) const;
    /// The status is -1 if a signal ended it.
    Outcome finish();

private:
    std::unique_ptr<QProcess> process_;
    std::string err_;
};

Outcome run_tidemark(const std::vector<std::string>& arguments);

/// What the program prints with --json. Throws if it fails.
Json json_of(std::vector<std::string> arguments);

/// The message, if the program ends with status 2 and prints no result.
std::string complaint(const std::vector<std::string>& arguments);

/// The most resident memory that the program has in one run. Throws if it fails.
Bytes max_memory_of(std::vector<std::string> arguments);

}  // namespace tidemark::testing
