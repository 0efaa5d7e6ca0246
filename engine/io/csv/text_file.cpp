#include "engine/io/csv/text_file.h"

#include <QStringConverter>
#include <algorithm>
#include <memory>

#include <iconv.h>
#include <uchardet.h>

#include "engine/io/arrays/byte_source.h"
#include "engine/support/error.h"
#include "engine/support/system_memory.h"
#include "engine/support/text.h"

namespace tidemark {

namespace {

std::string read_unpacked(const std::filesystem::path& file) {
    const Bytes limit = available_memory() / 5;
    const ByteSource source = open_maybe_gzipped(file);
    const auto stored = static_cast<Bytes>(std::filesystem::file_size(file));
    std::string bytes;
    bytes.reserve(std::min(stored, limit) + 1);
    std::string chunk(mebibyte, '\0');
    while (const std::size_t count = source(chunk)) {
        if (std::max(stored, std::ssize(bytes)) > limit) {
            reject("is over the limit of {} for a table", format_bytes(limit));
        }
        bytes.append(chunk, 0, count);
    }
    return bytes;
}

std::string detect_encoding(std::string_view bytes) {
    const std::unique_ptr<uchardet, decltype(&uchardet_delete)> detector(uchardet_new(),
                                                                         uchardet_delete);
    uchardet_handle_data(detector.get(), bytes.data(), bytes.size());
    uchardet_data_end(detector.get());
    return uchardet_get_charset(detector.get());
}

std::string to_utf8(std::string bytes, const std::string& encoding) {
    // To iconv, no name is the locale's encoding.
    iconv_t opened = iconv_open("UTF-8", encoding.empty() ? "unknown" : encoding.c_str());
    if (reinterpret_cast<std::intptr_t>(opened) == -1) {
        reject(R"(is in no known text encoding; set "encoding", or save it as "CSV UTF-8")");
    }
    const std::unique_ptr<void, decltype(&iconv_close)> converter(opened, iconv_close);
    std::string text;
    std::string chunk(mebibyte, '\0');
    char* from = bytes.data();
    for (std::size_t left = bytes.size(); left > 0;) {
        char* to = chunk.data();
        std::size_t room = chunk.size();
        const bool is_stuck = iconv(opened, &from, &left, &to, &room) == SIZE_MAX && errno != E2BIG;
        text.append(chunk.data(), to);
        if (is_stuck) {
            reject(R"(line {}: is not {} text; set "encoding")", 1 + std::ranges::count(text, '\n'),
                   encoding);
        }
    }
    return text;
}

}  // namespace

bool may_be_text(const std::filesystem::path& file) {
    std::string start(4096, '\0');
    start.resize(open_maybe_gzipped(file)(start));
    return QStringConverter::encodingForData(QByteArrayView(start)) ||
           start.find('\0') == std::string::npos;
}

std::string text_ending(const std::filesystem::path& file) {
    return lower_case((file.extension() == ".gz" ? file.stem() : file).extension().string());
}

TextFile read_text_file(const std::filesystem::path& file, const std::string& encoding) {
    TextFile read{read_unpacked(file), encoding};
    if (!encoding.empty() || !QByteArrayView(read.text).isValidUtf8()) {
        read.encoding = encoding.empty() ? detect_encoding(read.text) : encoding;
        read.text = to_utf8(std::move(read.text), read.encoding);
    }
    if (constexpr std::string_view mark = "\ufeff"; read.text.starts_with(mark)) {
        read.text.erase(0, mark.size());
    }
    if (const std::size_t zero = read.text.find('\0'); zero != std::string::npos) {
        reject("line {}: holds a zero byte, so the file is damaged or is no text",
               1 + std::ranges::count(std::string_view(read.text).substr(0, zero), '\n'));
    }
    return read;
}

}  // namespace tidemark
