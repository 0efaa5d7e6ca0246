#pragma once

#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "engine/support/files.h"

namespace tidemark {

/// A new TensorBoard event file in a folder. Failures throw std::system_error.
class EventFile {
public:
    using Scalars = std::vector<std::pair<std::string, double>>;

    /// TensorBoard forgets what the folder's earlier files say of `first_step` and after.
    EventFile(const std::filesystem::path& folder, std::int64_t first_step);

    void write(std::int64_t step, const Scalars& scalars);

private:
    NewFile file_;
};

}  // namespace tidemark
