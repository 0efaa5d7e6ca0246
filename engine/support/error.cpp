#include "engine/support/error.h"

#include <string>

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
    throw InputError(message);
}

}  // namespace tidemark
