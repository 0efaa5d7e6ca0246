#include "engine/support/abridged_json.h"

#include <algorithm>
#include <sstream>

#include <fmt/core.h>

#include "engine/support/error.h"

namespace tidemark {
namespace {

constexpr Bytes long_string = 64 * kibibyte;

bool is_base64(char letter) {
    return ((letter | 0x20) >= 'a' && (letter | 0x20) <= 'z') || (letter >= '/' && letter <= '9') ||
           letter == '+' || letter == '=';
}

void for_each_chunk(const RandomAccessFile& file, Bytes offset, Bytes size, Bytes chunk_size,
                    const std::function<void(std::string_view)>& take) {
    std::string chunk;
    for (Bytes done = 0; done < size; done += chunk_size) {
        chunk.resize(std::min(chunk_size, size - done));
        file.read(offset + done, std::as_writable_bytes(std::span(chunk)));
        take(chunk);
    }
}

}  // namespace

std::string read_abridged_json(const RandomAccessFile& file, Bytes offset, Bytes size) {
    std::string text;
    // How many letters of base64 have come since a quote; -1 after anything else.
    Bytes run = -1;
    Bytes place = offset;
    for_each_chunk(file, offset, size, long_string, [&](std::string_view chunk) {
        for (const char letter : chunk) {
            const bool goes_on = run >= 0 && is_base64(letter);
            if (!goes_on && run >= long_string) {
                // Its end may be an escaped quote, as JSON is kept in strings too.
                text.resize(text.size() - long_string);
                text += fmt::format("@{} {}", place - run, run);
            }
            if (!goes_on || run < long_string) {
                text.push_back(letter);
            }
            run = goes_on ? run + 1 : -static_cast<Bytes>(letter != '"');
            ++place;
        }
    });
    return text;
}

void read_in_full(std::string_view string, const RandomAccessFile& file, Bytes chunk_size,
                  const std::function<void(std::string_view)>& take) {
    Bytes offset = 0;
    Bytes size = 0;
    if (!string.starts_with('@')) {
        take(string);
    } else if (std::istringstream(std::string(string.substr(1))) >> offset >> size && offset >= 0 &&
               size <= file.size() - offset) {
        for_each_chunk(file, offset, size, chunk_size, take);
    } else {
        reject("is damaged: a string is not base64");
    }
}

}  // namespace tidemark
