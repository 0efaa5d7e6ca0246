#pragma once

#include <cstdio>
#include <filesystem>
#include <map>
#include <memory>
#include <string_view>

#include "engine/io/arrays/array.h"

namespace tidemark {

bool may_be_npz(std::string_view start);

/// Arrays by name, each read when it is asked for.
using NamedArrays = std::map<std::string, std::function<Array()>>;

/// An archive as numpy.savez writes it, compressed or not. Errors name the array but not the file.
NamedArrays open_npz(const std::filesystem::path& file, Bytes max_in_memory = max_array_bytes);

/// An archive whose arrays grow side by side, in temporary files. Failures throw std::system_error.
class NpzWriter {
public:
    /// Each array begins with its .npy header.
    void append(const std::string& array, std::string_view bytes);
    /// Leaves either the old file or the whole new one.
    void save(const std::filesystem::path& file) &&;

private:
    using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

    std::map<std::string, File> arrays_;
};

}  // namespace tidemark
