#pragma once

#include <QObject>
#include <memory>

/// Ends a file test_<name>.cpp, and lets its program run that class as the suite <name>.
// NOLINTBEGIN(misc-use-internal-linkage): the program's generated main() calls it
#define TIDEMARK_SUITE(name, Suite)          \
    namespace tidemark::suites {             \
    std::unique_ptr<QObject> make_##name() { \
        return std::make_unique<::Suite>();  \
    }                                        \
    }
// NOLINTEND(misc-use-internal-linkage)
