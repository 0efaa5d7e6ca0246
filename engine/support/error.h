#pragma once

#include <new>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include <fmt/core.h>

namespace tidemark {

/// A mistake in what the user gave us, as opposed to a fault of ours or of the machine.
class InputError : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// The input may be sound, and may fit when more memory is free.
class MemoryShortage : public InputError {
public:
    explicit MemoryShortage(const std::string& message = "needs more memory than is available")
        : InputError(message) {}
};

template <class... Args>
[[noreturn]] void reject(fmt::format_string<Args...> message, Args&&... args) {
    throw InputError(fmt::format(message, std::forward<Args>(args)...));
}

/// Rethrows `error` with "place: " before each line of its message. A MemoryShortage stays one.
[[noreturn]] void reject_at(std::string_view place, const InputError& error);

/// Runs `work`, so that any mistake it finds says where it was: in which file, array or block.
template <class Work>
decltype(auto) within(std::string_view place, const Work& work) {
    try {
        return work();
    } catch (const InputError& error) {
        reject_at(place, error);
    } catch (const std::bad_alloc&) {
        reject_at(place, MemoryShortage());
    }
}

}  // namespace tidemark
