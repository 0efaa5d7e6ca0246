#pragma once

#include <QString>

#include "engine/data/dataset.h"

// Samples in words, for where there is no picture of them.

namespace tidemark::ui {

/// "age 31, city Oslo" where there are columns, and else the first few numbers.
QString describe_values(const Tensor& values, const std::vector<Column>& columns = {});

/// The number itself for a class without a name.
QString class_name(const std::vector<std::string>& classes, std::int64_t number);

/// Text on one line, or else as describe_values().
QString describe_input(const Dataset& data, const Tensor& input);

/// A class or a few values; empty for a mask, an image or no target.
QString describe_target(const Dataset& data, const Tensor& target);

/// What one of a dataset's others() holds for a sample. An image is not read, but named.
QString describe_field(const Dataset& field, Split split, std::int64_t index);

}  // namespace tidemark::ui
