#pragma once

#include <string>

#include "engine/runtime/reports.h"

namespace tidemark {

/// A step in Chrome's trace-event format, which Perfetto reads: a complete event for each kernel,
/// and a counter of the live bytes by kind.
std::string format_trace(const StepProfile& profile);

}  // namespace tidemark
