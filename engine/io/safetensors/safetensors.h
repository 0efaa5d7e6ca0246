#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>

#include "engine/ir/tensor.h"
#include "engine/support/elements.h"
#include "engine/support/random_access_file.h"

namespace tidemark {

/// An open safetensors file, of which only the header is held in memory. Floats of any width read
/// as float32, and PyTorch's `num_batches_tracked` entries are skipped.
class WeightFile {
public:
    /// What becomes of tensors of integers, such as the masks that old checkpoints hold.
    enum class Integers { refused, skipped };

    /// Throws an InputError that names the file, as read() does.
    explicit WeightFile(std::filesystem::path path, Integers integers = Integers::refused);

    const std::filesystem::path& path() const { return path_; }
    const WeightTypes& types() const { return types_; }
    const std::vector<std::string>& skipped() const { return skipped_; }
    /// What save_safetensors() was given to keep, as read_abridged_json() gives it; else empty.
    const std::string& metadata() const { return metadata_; }
    /// Fills `to` from a tensor's elements, from the one at `first` on.
    void read(const std::string& name, std::int64_t first, std::span<float> to);
    /// Where in file() a tensor begins, if it is stored as float32.
    std::optional<Bytes> offset_of_floats(const std::string& name) const;
    const std::shared_ptr<const RandomAccessFile>& file() const { return file_; }
    /// From now on, the tensors of each of these blocks go by its new path. They hide those that
    /// had it.
    void rename(const std::map<std::string, std::string, std::less<>>& paths);

private:
    struct Place {
        Encoding encoding;
        Bytes offset = 0;
    };

    void read_header(Integers integers);
    std::string read_bytes(Bytes offset, Bytes count) const;

    std::filesystem::path path_;
    std::shared_ptr<const RandomAccessFile> file_;
    WeightTypes types_;
    std::vector<std::string> skipped_;
    std::string metadata_;
    std::map<std::string, Place> places_;
};

/// Fills a tensor with a weight's rows, from the one at `first_row` on.
using RowSource =
    std::function<void(const std::string& name, std::int64_t first_row, Tensor& rows)>;

/// Hands over a text for a file's header, in chunks of whole characters, whenever it is called.
using Metadata = std::function<void(const std::function<void(std::string_view)>&)>;
Metadata as_metadata(std::string text);

/// Replaces the file atomically, and holds only a chunk of one weight at a time.
void save_safetensors(const std::filesystem::path& file, const WeightTypes& types,
                      const RowSource& source, const Metadata& metadata = {});

void save_safetensors(const std::filesystem::path& file, const Weights& weights,
                      const Metadata& metadata = {});

}  // namespace tidemark
