#pragma once

#include "app/cli/options.h"

namespace tidemark {

/// Shows the window until it is closed. Throws an InputError if MODEL or the display is missing.
int open_window(const Options& options);

}  // namespace tidemark
