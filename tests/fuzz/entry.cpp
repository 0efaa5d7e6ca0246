#include <cstdint>
#include <cstdlib>

#include "engine/support/error.h"
#include "tests/fuzz/parsers.h"

/// libFuzzer's way into the format that TIDEMARK_FUZZ names.
// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    const char* format = ::secure_getenv("TIDEMARK_FUZZ");
    try {
        tidemark::testing::read_as(format == nullptr ? "model" : format,
                                   {reinterpret_cast<const char*>(data), size});
    } catch (const tidemark::InputError&) {
        return 0;
    }
    return 0;
}
