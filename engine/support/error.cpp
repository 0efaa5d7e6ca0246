#include "engine/support/error.h"

namespace tidemark {

void reject_at(std::string_view place, const InputError& error) {
    const std::string prefix = fmt::format("{}: ", place);
    std::string message = prefix;
    for (const char letter : std::string_view(error.what())) {
        message += letter;
        if (letter == '\n') {
            message += prefix;
        }
    }
    if (dynamic_cast<const MemoryShortage*>(&error) != nullptr) {
        throw MemoryShortage(message);
    }
    throw InputError(message);
}

}  // namespace tidemark
