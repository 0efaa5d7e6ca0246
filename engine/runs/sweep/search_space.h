#pragma once

#include "engine/model/model.h"

namespace tidemark {

/// One combination of a sweep's values.
struct Variant {
    struct Value {
        /// As in blocks/assignment.h.
        std::string key;
        /// Empty for the default.
        std::optional<PropertyValue> value;

        /// KEY=VALUE.
        std::string assignment() const;
    };

    std::vector<Value> values;

    /// For its folder, and the same in any sweep that has it: "lr=0.01,body.repeat=4".
    std::string name() const;
    /// The same, less its fold of a cross-validation.
    Variant without_fold() const;
};

/// What a sweep tries.
struct SearchSpace {
    static constexpr std::int64_t max_variants = 1000;

    /// Each is KEY=A,B,...; KEY=LOW..HIGH; or KEY=log:LOW..HIGH.
    std::vector<std::string> axes;
    /// How many to draw, by the model's seed. Without it the axes make a grid.
    std::optional<std::int64_t> trials;
    /// Each variant is then trained once for each fold.
    std::optional<std::int64_t> folds;
};

/// In a grid the last axis changes fastest. More trials begin with the same ones as fewer. Throws
/// an InputError that names the axis.
std::vector<Variant> list_variants(const SearchSpace& space, const Model& model);

/// "lr" for "training.lr", and "body.repeat" for "nodes.body.repeat".
std::string_view short_key(std::string_view key);

}  // namespace tidemark
