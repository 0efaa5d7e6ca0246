#pragma once

#include <cstdint>
#include <functional>
#include <stdexcept>
#include <stop_token>
#include <string>

namespace tidemark {

/// Ends work that was asked to stop.
class Stopped : public std::runtime_error {
public:
    Stopped() : std::runtime_error("stopped") {}
};

/// Follows long work, and can stop it. Any part may be left empty.
struct Monitor {
    std::stop_token stop;
    /// Called on the thread that does the work.
    std::function<void(std::int64_t done, std::int64_t total)> progress;
    /// For what the user should know of how the work is done.
    std::function<void(const std::string&)> notice;

    /// Throws Stopped if that was asked for.
    void check() const {
        if (stop.stop_requested()) {
            throw Stopped();
        }
    }
    void report(std::int64_t done, std::int64_t total) const {
        check();
        if (progress) {
            progress(done, total);
        }
    }
};

}  // namespace tidemark
