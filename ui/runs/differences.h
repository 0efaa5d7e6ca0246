#pragma once

#include <string>
#include <vector>

#include "engine/runs/run_record.h"

namespace tidemark::ui {

struct Difference {
    /// "training.lr", "stage.conv.kernel", or a block's path alone.
    std::string what;
    std::string first;
    std::string second;

    bool operator==(const Difference&) const = default;
};

/// The settings and blocks in which two models differ. Defaults count as stated, and positions and
/// labels not at all.
std::vector<Difference> find_differences(const Model& first, const Model& second);
/// The same of two runs, after the weights that they started from.
std::vector<Difference> find_differences(const RunRecord& first, const RunRecord& second);

}  // namespace tidemark::ui
