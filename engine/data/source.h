#pragma once

#include <array>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "engine/data/identity.h"
#include "engine/io/tokenizer/tokenizer.h"
#include "engine/ir/tensor.h"
#include "engine/model/data_settings.h"

namespace tidemark {

enum class Split { training, validation, test };
constexpr std::array all_splits{Split::training, Split::validation, Split::test};
constexpr std::string_view name_of(Split split) {
    return std::array{"training", "validation", "test"}.at(static_cast<std::size_t>(split));
}

template <class T>
struct BySplit {
    std::array<T, all_splits.size()> items;

    T& operator[](Split split) { return items.at(static_cast<std::size_t>(split)); }
    const T& operator[](Split split) const { return items.at(static_cast<std::size_t>(split)); }
};

struct Sample {
    /// Channels first. Integer pixels are scaled to 0..1.
    Tensor input;
    /// As floats: a class, a mask of classes without a channel axis, or values. It has no elements
    /// if there is no target.
    Tensor target;
    /// The same values, where the data has more digits than float32 keeps; else empty. They are
    /// standardised first, and rounded then.
    std::vector<double> exact_input;
    std::vector<double> exact_target;
    /// The most memory that reading it took, where a reader knows that.
    Bytes decoding_bytes = 0;
};

/// What joins a prediction to its table's row.
struct RowName {
    /// From 1, without the header.
    std::int64_t number = 0;
    /// As the id column has it, if there is one.
    std::string id;
};

/// One split of a source, by index. Threads may share it.
struct Samples {
    std::int64_t count = 0;
    /// Throws an InputError that gives the cause. `wanted` is the shape that the sample will be
    /// resized to, if it will be, so that a reader need not decode all of a large image.
    std::function<Sample(std::int64_t index, const Shape& wanted)> read;
    /// For people: a path within the data, "line 7" or "sample 6".
    std::function<std::string(std::int64_t index)> name;
    /// Set where a sample has one class, which costs little to look up.
    std::function<float(std::int64_t index)> label;
    /// Set where each sample is a file.
    std::function<std::filesystem::path(std::int64_t index)> file;
    /// These two are set where each sample is a table's row.
    std::function<RowName(std::int64_t index)> row;
    std::function<Identity(std::int64_t index)> identity;
};

/// What the numbers in a source's targets mean.
enum class Labelling {
    none,
    values,
    /// Integers, which are the classes' numbers unless some are negative or huge.
    numbers,
    /// A class for each value that occurs, such as 0 and 255. A colour is minus its 0xRRGGBB.
    codes,
};

/// What a file or folder holds, before anything is done to it.
struct Source {
    /// For people: "images in a folder for each class".
    std::string format;
    BySplit<Samples> splits;
    Labelling labelling = Labelling::none;
    /// By number, where the data names them.
    std::vector<std::string> classes;
    /// What suits the format.
    Fit fit = Fit::exact;
    /// Whether reading a sample takes no time to speak of.
    bool is_in_memory = false;
    /// For text, its tokenizer and how many ids that has.
    Tokenizer tokenizer;
    std::int64_t vocabulary = 0;
    /// As a description's, if its inputs are integers: 1 for those that are not scaled.
    std::int64_t levels = 0;
    /// One for each of the settings' `others`, with the same samples in the same order.
    std::vector<Source> others;
    std::vector<Column> columns;
    std::vector<Column> target_columns;
    /// The keys of the `data` section that it was read by, stated or inferred, as far as they must
    /// hold for other data too. They join the description.
    Properties settings;
    /// What the reader inferred or left out, a sentence each.
    std::vector<std::string> notes;
};

}  // namespace tidemark
