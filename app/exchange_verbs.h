#pragma once

#include "app/flags.h"

namespace tidemark {

/// `export` and `import`.
void add_exchange_verbs(CLI::App& app, Options& options);

}  // namespace tidemark
