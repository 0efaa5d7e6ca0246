#pragma once

#include <map>
#include <memory>

#include "engine/data/dataset.h"
#include "engine/runs/sweep/search_space.h"

namespace tidemark {

/// Loads the data for a sweep's variants, all split as the model that they vary is: a seed or an
/// input size would otherwise change which samples are held out. It holds one data set at a time.
class SharedSplit {
public:
    /// The weights may be empty.
    SharedSplit(Model base, std::filesystem::path folder, std::filesystem::path weights)
        : base_(std::move(base)), folder_(std::move(folder)), weights_(std::move(weights)) {}

    /// Whether varying that key is asking for another split.
    static bool decides_split(std::string_view key);

    /// The base with the variant's values.
    Model model_of(const Variant& variant) const;
    /// Throws an InputError, or Stopped.
    std::shared_ptr<const Dataset> data_of(const Variant& variant, const Monitor& monitor);
    void release() { data_.reset(); }

private:
    void load(const Model& model, const Indices& held_out, const Monitor& monitor);

    Model base_;
    /// What a varied path is relative to.
    std::filesystem::path folder_;
    std::filesystem::path weights_;
    /// By the name of the values that decide them.
    std::map<std::string, Indices> splits_;
    std::optional<DataSettings> settings_;
    std::shared_ptr<const Dataset> data_;
};

}  // namespace tidemark
