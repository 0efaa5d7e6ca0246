#pragma once

#include <QTemporaryDir>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "engine/ir/shape.h"

namespace tidemark::testing {

/// A folder that goes with the test.
class Scratch {
public:
    std::filesystem::path operator/(std::string_view name) const;
    /// Returns the file's path.
    std::filesystem::path write(std::string_view name, std::string_view content) const;

private:
    QTemporaryDir folder_;
};

std::string contents(const std::filesystem::path& file);

/// A file of the project, such as "resources/workloads/mlp.json".
std::filesystem::path project_file(std::string_view name);

constexpr std::string_view fashion_mnist = "/usr/share/datasets/fashion-mnist";

template <class T>
std::string bytes_of(const std::vector<T>& values) {
    return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

// Files as NumPy, gzip and MNIST's authors write them.

std::string npy(std::string_view type, const Shape& shape, std::string_view values,
                bool fortran = false);
std::string npz(const std::map<std::string, std::string>& arrays);
std::string idx(const Shape& shape, std::string_view bytes);
std::string gzipped(std::string_view bytes);

/// An .npz of noisy 1x8x8 images in three classes, told apart by which rows are bright.
std::string stripes_npz(std::int64_t samples);

}  // namespace tidemark::testing
