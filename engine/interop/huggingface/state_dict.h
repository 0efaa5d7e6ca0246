#pragma once

#include <list>
#include <set>

#include "engine/interop/huggingface/repository.h"
#include "engine/io/safetensors/safetensors.h"

namespace tidemark::interop {

/// The names of a repository's safetensors: `stem`.safetensors, or the shards that its index
/// lists. Throws an InputError that says how to convert a pickle, if there is only that.
std::vector<std::string> find_weight_files(const Repository& repository, const std::string& stem);

/// The tensors of those files, read one at a time.
class StateDict {
public:
    /// Progress is in bytes that are downloaded.
    StateDict(const Repository& repository, const std::vector<std::string>& files,
              const Monitor& monitor);

    const WeightTypes& types() const { return types_; }
    Tensor read(const std::string& name);
    /// Those that were never read.
    std::vector<std::string> unused() const { return {unused_.begin(), unused_.end()}; }

private:
    std::list<WeightFile> files_;
    WeightTypes types_;
    std::set<std::string> unused_;
};

}  // namespace tidemark::interop
