#include "engine/io/images/tiff_file.h"

#include <array>
#include <cstdio>

#include "engine/io/arrays/byte_source.h"
#include "engine/support/error.h"

namespace tidemark {

TiffFile::TiffFile(std::string bytes) : bytes_(std::move(bytes)) {
    open("rm");
}

TiffFile::TiffFile() {
    open("w");
}

void TiffFile::check(bool has_succeeded) const {
    if (!has_succeeded || has_damaged_jpeg_) {
        reject("is a TIFF that is damaged or cannot be decoded{}{}", complaint_.empty() ? "" : ": ",
               complaint_);
    }
}

void TiffFile::open(const char* mode) {
    const auto read = [](thandle_t self, void* to, tmsize_t size) -> tmsize_t {
        auto& file = *static_cast<TiffFile*>(self);
        const std::string_view part = part_of(file.bytes_, file.position_, size);
        file.position_ += part.copy(static_cast<char*>(to), part.size());
        return std::ssize(part);
    };
    const auto write = [](thandle_t self, void* from, tmsize_t size) -> tmsize_t {
        auto& file = *static_cast<TiffFile*>(self);
        file.bytes_.resize(std::max(file.bytes_.size(), file.position_));
        file.bytes_.replace(file.position_, size, static_cast<const char*>(from), size);
        file.position_ += size;
        return size;
    };
    const auto seek = [](thandle_t self, toff_t offset, int whence) -> toff_t {
        auto& file = *static_cast<TiffFile*>(self);
        const std::size_t base = whence == SEEK_END ? file.bytes_.size() : file.position_;
        return file.position_ = whence == SEEK_SET ? offset : base + offset;
    };
    const auto size = [](thandle_t self) -> toff_t {
        return static_cast<TiffFile*>(self)->bytes_.size();
    };
    const auto keep = [](TIFF*, void* self, const char*, const char* format, va_list arguments) {
        std::array<char, 200> text{};
        std::vsnprintf(text.data(), text.size(), format, arguments);
        static_cast<TiffFile*>(self)->complaint_ = text.data();
        return 1;
    };
    const auto heed_jpeg = [](TIFF*, void* self, const char* module, const char*, va_list) {
        if (module != nullptr && std::string_view(module) == "JPEGLib") {
            static_cast<TiffFile*>(self)->has_damaged_jpeg_ = true;
        }
        return 1;
    };

    const std::unique_ptr<TIFFOpenOptions, decltype(&TIFFOpenOptionsFree)> options(
        TIFFOpenOptionsAlloc(), TIFFOpenOptionsFree);
    if (!options) {
        throw std::bad_alloc();
    }
    TIFFOpenOptionsSetErrorHandlerExtR(options.get(), keep, this);
    TIFFOpenOptionsSetWarningHandlerExtR(options.get(), heed_jpeg, this);
    TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(), 2 * gibibyte);
    handle_.reset(TIFFClientOpenExt(
        "", mode, this, read, write, seek, [](thandle_t) { return 0; }, size, nullptr, nullptr,
        options.get()));
    check(handle_ != nullptr);
}

}  // namespace tidemark
