#pragma once

#include <functional>

#include "app/cli/options.h"
#include "engine/runtime/reports.h"

namespace tidemark::commands {

/// Runs `work` under a progress bar, and prints its summary once the bar is gone.
void run_and_report(const Options& options, const std::function<RunSummary(RunObserver&)>& work);

/// Throws an InputError, before any work is done, unless --trace can be written and replaces
/// nothing but an earlier trace.
void check_trace_file(const Options& options);

}  // namespace tidemark::commands
