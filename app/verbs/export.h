#pragma once

#include "app/verbs/options.h"
#include "engine/handover/export.h"

namespace tidemark::verbs {

struct ExportFlags {
    ExportFormat format = ExportFormat::frozen;
    bool sample = false;
    bool with_data = false;
};

void export_to(const Options& options, const ExportFlags& flags);

}  // namespace tidemark::verbs
