#include "tests/support/checks.h"

#include "engine/support/error.h"

namespace tidemark::testing {

std::string rejection_of(const std::function<void()>& work) {
    try {
        work();
        return {};
    } catch (const InputError& error) {
        return error.what();
    }
}

}  // namespace tidemark::testing
