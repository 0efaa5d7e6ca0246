#pragma once

#include "engine/compiler/frontend/lower.h"
#include "engine/ir/tensor.h"

namespace tidemark::ui {

/// Where the blocks' first weights come from.
class StartWeights {
public:
    enum class Origin { none, file, partly_file, seed };

    /// Reads the file's header, if it is another or has changed.
    void update(const WeightSource& source, const Lowering& lowering);

    /// `none` for a block without weights, and for all while the model names no file.
    Origin origin_of(const std::string& block) const;
    /// Less its upper folders.
    std::string name() const;
    /// Why the file cannot be read; else empty.
    const std::string& error() const { return error_; }

private:
    void read(const WeightSource& source);

    WeightSource source_;
    std::filesystem::file_time_type changed_;
    WeightTypes types_;
    std::string error_;
    /// By path, with the blocks inside each.
    std::map<std::string, Origin, std::less<>> origins_;
};

}  // namespace tidemark::ui
