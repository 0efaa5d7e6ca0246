#include "tests/support/files.h"

#include <fmt/core.h>
#include <zip.h>
#include <zlib.h>

#include "engine/support/files.h"
#include "engine/support/random.h"

namespace tidemark::testing {

std::filesystem::path Scratch::operator/(std::string_view name) const {
    return std::filesystem::path(folder_.path().toStdString()) / name;
}

std::filesystem::path Scratch::write(std::string_view name, std::string_view content) const {
    std::filesystem::path file = *this / name;
    std::filesystem::create_directories(file.parent_path());
    write_file_atomically(file, content);
    return file;
}

std::string contents(const std::filesystem::path& file) {
    return read_file(file, gibibyte);
}

std::filesystem::path project_file(std::string_view name) {
    return std::filesystem::path(TIDEMARK_SOURCE_DIR) / name;
}

std::string npy(std::string_view type, const Shape& shape, std::string_view values, bool fortran) {
    const std::string list = to_string(shape);
    std::string header = fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': ({}{}), }}",
                                     type, fortran ? "True" : "False",
                                     list.substr(1, list.size() - 2), shape.size() == 1 ? "," : "");
    header.resize(117, ' ');
    return fmt::format("\x93NUMPY\1{0}{1:c}{0}{2}\n{3}", '\0', 118, header, values);
}

std::string npz(const std::map<std::string, std::string>& arrays) {
    const Scratch scratch;
    zip_t* archive = zip_open((scratch / "a.npz").c_str(), ZIP_CREATE, nullptr);
    for (const auto& [name, bytes] : arrays) {
        zip_file_add(archive, (name + ".npy").c_str(),
                     zip_source_buffer(archive, bytes.data(), bytes.size(), 0), 0);
    }
    zip_close(archive);
    return contents(scratch / "a.npz");
}

std::string idx(const Shape& shape, std::string_view bytes) {
    std::string file{0, 0, 0x08, static_cast<char>(shape.size())};
    for (const std::int64_t size : shape) {
        for (int shift = 24; shift >= 0; shift -= 8) {
            file += static_cast<char>(size >> shift);
        }
    }
    return file.append(bytes);
}

std::string gzipped(std::string_view bytes) {
    const Scratch scratch;
    gzFile file = gzopen((scratch / "a.gz").c_str(), "wb");
    gzwrite(file, bytes.data(), static_cast<unsigned>(bytes.size()));
    gzclose(file);
    return contents(scratch / "a.gz");
}

std::string stripes_npz(std::int64_t samples) {
    Random random(7, "stripes");
    std::vector<float> x;
    std::vector<std::int64_t> y;
    for (std::int64_t sample = 0; sample < samples; ++sample) {
        y.push_back(sample % 3);
        for (int pixel = 0; pixel < 64; ++pixel) {
            x.push_back(random.uniform(0, 1) + (pixel / 8 % 3 == y.back() ? 0.6f : 0.0f));
        }
    }
    return npz({{"x", npy("<f4", {samples, 1, 8, 8}, bytes_of(x))},
                {"y", npy("<i8", {samples}, bytes_of(y))}});
}

}  // namespace tidemark::testing
