#include "engine/io/arrays/byte_source.h"

#include <algorithm>
#include <cerrno>
#include <memory>
#include <system_error>

#include <zlib.h>

#include "engine/support/error.h"
#include "engine/support/files.h"
#include "engine/support/random_access_file.h"
#include "engine/support/spool.h"
#include "engine/support/text.h"

namespace tidemark {

ByteSource open_maybe_gzipped(const std::filesystem::path& file) {
    check_is_no_stream(file);
    gzFile opened = gzopen(file.c_str(), "rbe");
    if (opened == nullptr) {
        reject("cannot be read: {}", lower_case(std::generic_category().message(errno)));
    }
    return [stream = std::shared_ptr<gzFile_s>(opened, gzclose)](std::span<char> buffer) {
        const int count = gzread(stream.get(), buffer.data(), static_cast<unsigned>(buffer.size()));
        int status = Z_OK;
        const std::string_view message = gzerror(stream.get(), &status);
        if (status != Z_OK) {
            reject("is damaged: {}", message.substr(message.rfind(": ") + 2));
        }
        return static_cast<std::size_t>(count);
    };
}

std::string gzip(std::string_view content) {
    constexpr int with_gzip_header = MAX_WBITS + 16;
    z_stream stream{};
    deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, with_gzip_header, 8,
                 Z_DEFAULT_STRATEGY);
    std::string packed(deflateBound(&stream, content.size()), '\0');
    stream.next_in = reinterpret_cast<const Bytef*>(content.data());
    stream.avail_in = static_cast<uInt>(content.size());
    stream.next_out = reinterpret_cast<Bytef*>(packed.data());
    stream.avail_out = static_cast<uInt>(packed.size());
    const bool is_whole =
        deflate(&stream, Z_FINISH) == Z_STREAM_END && stream.total_in == content.size();
    packed.resize(stream.total_out);
    deflateEnd(&stream);
    if (!is_whole) {
        throw std::runtime_error("cannot compress " + format_bytes(std::ssize(content)));
    }
    return packed;
}

ByteStore open_in_place(const std::filesystem::path& file) {
    return [opened = std::make_shared<RandomAccessFile>(file)](Bytes offset, std::span<char> to) {
        opened->read(offset, std::as_writable_bytes(to));
    };
}

ByteStore spool(const ByteSource& source, Bytes count, std::string_view what) {
    check_temporary_space(count, fmt::format("{} would unpack to", what));
    const auto copy = std::make_shared<Spool>(0);
    std::string buffer(mebibyte, '\0');
    while (copy->size() < count) {
        const std::span chunk = std::span(buffer).first(std::min(mebibyte, count - copy->size()));
        const std::size_t filled = source(chunk);
        if (filled == 0) {
            reject_short(what, count, copy->size());
        }
        copy->append(chunk.first(filled));
    }
    return [copy](Bytes offset, std::span<char> to) { copy->read(offset, to); };
}

std::string read_exactly(const ByteSource& source, Bytes count, std::string_view what) {
    std::string bytes;
    bytes.reserve(std::min(count, 256 * mebibyte));
    while (std::ssize(bytes) < count) {
        const Bytes held = std::ssize(bytes);
        bytes.resize(std::min(count, held + mebibyte));
        bytes.resize(held + source(std::span(bytes).subspan(held)));
        if (std::ssize(bytes) == held) {
            reject_short(what, count, held);
        }
    }
    return bytes;
}

std::size_t unsigned_from(std::string_view bytes, std::endian order) {
    std::size_t number = 0;
    for (std::size_t place = 0; place < bytes.size(); ++place) {
        number =
            number * 256 + static_cast<unsigned char>(
                               bytes[order == std::endian::big ? place : bytes.size() - 1 - place]);
    }
    return number;
}

std::string_view part_of(std::string_view bytes, std::size_t start, std::size_t size) {
    return bytes.substr(std::min(start, bytes.size()), size);
}

void reject_short(std::string_view what, Bytes count, Bytes present) {
    reject("is cut short: {} should take {}, but only {} {} there", what, counted(count, "byte"),
           format_count(present), present == 1 ? "is" : "are");
}

}  // namespace tidemark
