#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/data/source.h"
#include "engine/ir/tensor.h"
#include "engine/model/settings.h"

namespace tidemark {

enum class Split { training, validation };

/// Checked samples, split and ready to be batched. It never changes, so threads may share it.
class Dataset {
public:
    /// Throws an InputError if the samples are inconsistent or not finite.
    Dataset(Source source, const DataSettings& settings);

    const DataFacts& facts() const { return facts_; }

    /// Fills a batch with these samples, counted within their split. The target's type and shape
    /// say whether classes go in as they are or one-hot.
    void fill(Split split, std::span<const std::int64_t> samples, Tensor& input,
              Tensor& target) const;

private:
    void hold_out(double share, std::uint64_t seed);

    Source source_;
    /// Places in the source, for each split.
    std::vector<std::int64_t> training_;
    std::vector<std::int64_t> validation_;
    bool targets_input_;
    DataFacts facts_;
};

/// Recognises the format by content. Throws an InputError that names the file.
Dataset load_dataset(const DataSettings& settings);

/// Samples to predict on, in their order: an .npy array, the `x` of an .npz, or IDX images. Of a
/// folder of IDX files it takes the test split, if there is one. Errors are as above.
Array load_inputs(const std::filesystem::path& path);

}  // namespace tidemark
