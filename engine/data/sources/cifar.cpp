#include "engine/data/sources/cifar.h"

#include <algorithm>
#include <memory>

#include "engine/data/sources/listing.h"
#include "engine/io/arrays/byte_source.h"
#include "engine/support/error.h"
#include "engine/support/files.h"
#include "engine/support/text.h"

namespace tidemark {

// The format has no header. A record is one or two labels, then the red, green and blue planes.

namespace {

constexpr Bytes cifar_pixels = Bytes{3} * 32 * 32;

struct CifarBatch {
    std::string name;
    ByteStore store;
    /// The bytes before a record's pixels.
    Bytes labels = 0;
    /// Of its records, in the split.
    std::int64_t first = 0;
};

/// 0 if the file's size is no whole number of records.
Bytes labels_per_record(const std::filesystem::path& file) {
    std::error_code failure;
    const auto size = std::filesystem::file_size(file, failure);
    // A size can suit both. Only CIFAR-100, with two labels, has these names.
    const Bytes likelier = file.filename() == "train.bin" || file.filename() == "test.bin" ? 2 : 1;
    for (const Bytes labels : {likelier, 3 - likelier}) {
        if (!failure && size > 0 && size % (labels + cifar_pixels) == 0) {
            return labels;
        }
    }
    return 0;
}

std::optional<Split> split_of_batch(const std::string& name) {
    if (name == "test_batch.bin" || name == "test.bin") {
        return Split::test;
    }
    const bool trains =
        name == "train.bin" || (name.starts_with("data_batch") && name.ends_with(".bin"));
    return trains ? std::optional(Split::training) : std::nullopt;
}

Samples open_batches(const std::vector<std::filesystem::path>& files) {
    Samples samples;
    const auto batches = std::make_shared<std::vector<CifarBatch>>();
    for (const std::filesystem::path& file : files) {
        const ByteStore store = within(file.string(), [&] { return open_in_place(file); });
        const Bytes labels = labels_per_record(file);
        if (labels == 0) {
            reject(
                "{}: is cut short, or is no CIFAR batch: its size is no multiple of 3,073 or 3,074 "
                "bytes",
                file.string());
        }
        batches->push_back({file.filename().string(), store, labels, samples.count});
        samples.count +=
            static_cast<Bytes>(std::filesystem::file_size(file)) / (labels + cifar_pixels);
    }
    const auto batch_of = [batches](std::int64_t index) -> const CifarBatch& {
        return *(std::ranges::upper_bound(*batches, index, {}, &CifarBatch::first) - 1);
    };
    // The last label, and as many pixels as are asked for.
    const auto read_record = [batch_of](std::int64_t index, Bytes pixels) {
        const CifarBatch& batch = batch_of(index);
        std::string bytes(1 + pixels, '\0');
        batch.store((index - batch.first) * (batch.labels + cifar_pixels) + batch.labels - 1,
                    bytes);
        return std::vector<unsigned char>(bytes.begin(), bytes.end());
    };
    samples.name = [batch_of](std::int64_t index) {
        return fmt::format("sample {} of {}", index - batch_of(index).first, batch_of(index).name);
    };
    samples.label = [read_record](std::int64_t index) {
        return static_cast<float>(read_record(index, 0).front());
    };
    samples.read = [read_record](std::int64_t index, const Shape&) {
        const std::vector<unsigned char> record = read_record(index, cifar_pixels);
        Tensor input(TensorType{{3, 32, 32}});
        std::transform(record.begin() + 1, record.end(), input.floats().begin(),
                       [](float value) { return value / 255; });
        return Sample{std::move(input), Tensor({}, {static_cast<float>(record.front())})};
    };
    return samples;
}

Source cifar_source(const std::filesystem::path& folder,
                    const BySplit<std::vector<std::filesystem::path>>& files) {
    Source source{.format = "CIFAR batches", .labelling = Labelling::numbers};
    for (const Split split : all_splits) {
        source.splits[split] = open_batches(files[split]);
    }
    for (const char* name : {"batches.meta.txt", "fine_label_names.txt"}) {
        if (std::error_code ignored; !std::filesystem::exists(folder / name, ignored)) {
            continue;
        }
        const std::string text = within(name, [&] { return read_file(folder / name, mebibyte); });
        for (const std::string_view line : split(trimmed(text), '\n')) {
            source.classes.emplace_back(trimmed(line));
        }
    }
    return source;
}

}  // namespace

bool is_cifar_batch(const std::filesystem::path& file) {
    return split_of_batch(file.filename().string()) ||
           (file.extension() == ".bin" && labels_per_record(file) > 0);
}

Source read_cifar_batch(const std::filesystem::path& file) {
    BySplit<std::vector<std::filesystem::path>> files;
    files[Split::training].push_back(file);
    return cifar_source(file.parent_path(), files);
}

bool is_cifar_folder(const std::filesystem::path& folder) {
    return std::ranges::any_of(Listing(folder).files, [](const std::string& name) {
        return split_of_batch(name).has_value();
    });
}

Source read_cifar_folder(const std::filesystem::path& folder) {
    BySplit<std::vector<std::filesystem::path>> files;
    for (const std::string& name : Listing(folder).files) {
        if (const auto split = split_of_batch(name)) {
            files[*split].push_back(folder / name);
        }
    }
    return cifar_source(folder, files);
}

}  // namespace tidemark
