#include "engine/io/csv/text_file.h"

#include <QStringConverter>
#include <algorithm>
#include <memory>
#include <optional>
#include <utility>

#include <iconv.h>
#include <uchardet.h>

#include "engine/io/arrays/byte_source.h"
#include "engine/support/error.h"
#include "engine/support/random_access_file.h"
#include "engine/support/text.h"

namespace tidemark {

namespace {

constexpr Bytes text_chunk = 64 * kibibyte;

/// Calls `take(bytes, whether they are the last)` on a file's, unpacked. It returns how many it has
/// used, and gets the rest again with the next; or nothing, to stop.
template <class Take>
void for_each_run(const std::filesystem::path& file, const Take& take) {
    const ByteSource source = open_maybe_gzipped(file);
    std::string bytes;
    for (bool is_last = false; !is_last;) {
        const std::size_t kept = bytes.size();
        bytes.resize(kept + text_chunk);
        bytes.resize(kept + source(std::span(bytes).subspan(kept)));
        is_last = bytes.size() == kept;
        const std::optional<std::size_t> used = take(bytes, is_last);
        if (!used) {
            return;
        }
        bytes.erase(0, *used);
    }
}

/// Takes UTF-8, and keeps it as a TextFile has it.
class TextKeeper {
public:
    explicit TextKeeper(Bytes max_in_memory) : text_(max_in_memory) {}

    std::int64_t line() const { return line_; }
    /// Of the first zero byte; else 0.
    std::int64_t zero_line() const { return zero_line_; }

    void add(std::string_view run) {
        if (constexpr std::string_view mark = "\ufeff";
            text_.size() == 0 && run.starts_with(mark)) {
            run.remove_prefix(mark.size());
        }
        if (const std::size_t zero = run.find('\0'); zero < run.size() && zero_line_ == 0) {
            zero_line_ = line_ + std::ranges::count(run.substr(0, zero), '\n');
        }
        while (!run.empty()) {
            if (std::exchange(follows_return_, false) && run.front() == '\n') {
                run.remove_prefix(1);
            }
            const std::string_view plain = run.substr(0, run.find('\r'));
            text_.append(plain);
            follows_return_ = plain.size() < run.size();
            text_.append(follows_return_ ? "\n" : "");
            line_ += std::ranges::count(plain, '\n') + (follows_return_ ? 1 : 0);
            run.remove_prefix(std::min(plain.size() + 1, run.size()));
        }
        // Its cells or tokens go to the same disk.
        if (constexpr Bytes step = 64 * mebibyte;
            !text_.is_in_memory() && text_.size() > checked_) {
            checked_ = text_.size() + step;
            check_temporary_space(text_.size(), "reading on would take more than");
        }
    }

    Spool finish() && {
        if (zero_line_ > 0) {
            reject("line {}: holds a zero byte, so the file is damaged or is no text", zero_line_);
        }
        return std::move(text_);
    }

private:
    Spool text_;
    std::int64_t line_ = 1;
    std::int64_t zero_line_ = 0;
    bool follows_return_ = false;
    Bytes checked_ = 0;
};

/// Empty if it is not UTF-8.
std::optional<Spool> read_as_utf8(const std::filesystem::path& file, Bytes max_in_memory) {
    TextKeeper keeper(max_in_memory);
    bool is_valid = true;
    for_each_run(file, [&](std::string_view bytes, bool is_last) -> std::optional<std::size_t> {
        // The last character may go on in the next run.
        for (int cut = 0; !is_last && cut < 4 && !bytes.empty(); ++cut) {
            const bool is_start = (bytes.back() & 0xc0) != 0x80;
            bytes.remove_suffix(1);
            if (is_start) {
                break;
            }
        }
        if (is_valid = QByteArrayView(bytes).isValidUtf8(); is_valid) {
            keeper.add(bytes);
        }
        return is_valid && keeper.zero_line() == 0 ? std::optional(bytes.size()) : std::nullopt;
    });
    return is_valid ? std::optional(std::move(keeper).finish()) : std::nullopt;
}

std::string detect_encoding(const std::filesystem::path& file) {
    const std::unique_ptr<uchardet, decltype(&uchardet_delete)> detector(uchardet_new(),
                                                                         uchardet_delete);
    for_each_run(file, [&](std::string_view bytes, bool) {
        uchardet_handle_data(detector.get(), bytes.data(), bytes.size());
        return bytes.size();
    });
    uchardet_data_end(detector.get());
    return uchardet_get_charset(detector.get());
}

Spool read_converted(const std::filesystem::path& file, const std::string& encoding,
                     Bytes max_in_memory) {
    // To iconv, no name is the locale's encoding.
    iconv_t opened = iconv_open("UTF-8", encoding.empty() ? "unknown" : encoding.c_str());
    if (reinterpret_cast<std::intptr_t>(opened) == -1) {
        reject(R"(is in no known text encoding; set "encoding", or save it as "CSV UTF-8")");
    }
    const std::unique_ptr<void, decltype(&iconv_close)> converter(opened, iconv_close);
    TextKeeper keeper(max_in_memory);
    std::string converted(8 * text_chunk, '\0');
    for_each_run(file, [&](std::string& bytes, bool is_last) -> std::optional<std::size_t> {
        char* from = bytes.data();
        std::size_t left = bytes.size();
        char* to = converted.data();
        std::size_t room = converted.size();
        const bool is_stuck =
            iconv(opened, &from, &left, &to, &room) == SIZE_MAX && (errno == EILSEQ || is_last);
        keeper.add({converted.data(), to});
        if (is_stuck) {
            reject(R"(line {}: is not {} text; set "encoding")", keeper.line(), encoding);
        }
        return keeper.zero_line() == 0 ? std::optional(bytes.size() - left) : std::nullopt;
    });
    return std::move(keeper).finish();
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

TextFile read_text_file(const std::filesystem::path& file, const std::string& encoding,
                        Bytes max_in_memory) {
    if (std::optional<Spool> text =
            encoding.empty() ? read_as_utf8(file, max_in_memory) : std::nullopt) {
        return {std::move(*text)};
    }
    const std::string stored = encoding.empty() ? detect_encoding(file) : encoding;
    return {read_converted(file, stored, max_in_memory), stored};
}

void for_each_line(const Spool& text,
                   const std::function<void(std::string_view, std::int64_t)>& visit) {
    std::string begun;
    std::int64_t number = 0;
    for (Bytes offset = 0; offset < text.size(); offset += text_chunk) {
        const std::string chunk = text.text(offset, text_chunk);
        std::string_view rest = chunk;
        for (std::size_t end = 0; (end = rest.find('\n')) < rest.size();
             rest.remove_prefix(end + 1)) {
            visit(begun.append(rest.substr(0, end)), ++number);
            begun.clear();
        }
        begun.append(rest);
    }
    if (!begun.empty()) {
        visit(begun, ++number);
    }
}

}  // namespace tidemark
