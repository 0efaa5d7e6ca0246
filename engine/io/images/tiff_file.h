#pragma once

#include <memory>
#include <string>

#include <tiffio.h>

namespace tidemark {

/// libtiff's handle on a file in memory. The library prints nothing.
class TiffFile {
public:
    /// To read. Throws an InputError.
    explicit TiffFile(std::string bytes);
    /// To write.
    TiffFile();
    TiffFile(const TiffFile&) = delete;
    TiffFile& operator=(const TiffFile&) = delete;

    TIFF* get() const { return handle_.get(); }
    const std::string& bytes() const { return bytes_; }

    /// Of the current directory: its value, or the standard's default, or else 0.
    template <class T>
    T field(ttag_t tag) const {
        T value{};
        TIFFGetFieldDefaulted(get(), tag, &value);
        return value;
    }

    /// Throws an InputError with the library's reason, unless a call to it has succeeded and no
    /// JPEG within the file has turned out damaged.
    void check(bool has_succeeded) const;

private:
    void open(const char* mode);

    std::string bytes_;
    std::size_t position_ = 0;
    std::string complaint_;
    bool has_damaged_jpeg_ = false;
    std::unique_ptr<TIFF, decltype(&TIFFClose)> handle_{nullptr, TIFFClose};
};

}  // namespace tidemark
