#include "engine/io/tensorboard/event_file.h"

#include <algorithm>
#include <bit>
#include <chrono>

#include <fmt/format.h>

namespace tidemark {

// The format: records of a length, its checksum, an Event in protobuf's encoding, and its checksum.
// Field numbers are those of TensorFlow's event.proto and summary.proto.

namespace {

static_assert(std::endian::native == std::endian::little, "numbers are written as they lie");

template <class Number>
std::string raw_bytes(Number number) {
    return {reinterpret_cast<const char*>(&number), sizeof number};
}

std::string varint(std::uint64_t number) {
    std::string bytes;
    for (; number >= 0x80; number >>= 7U) {
        bytes += static_cast<char>(number | 0x80U);
    }
    return bytes + static_cast<char>(number);
}

std::string field(unsigned number, std::int64_t value) {
    return varint(number << 3U) + varint(value);
}
std::string field(unsigned number, double value) {
    return varint(number << 3U | 1U) + raw_bytes(value);
}
std::string field(unsigned number, const std::string& value) {
    return varint(number << 3U | 2U) + varint(value.size()) + value;
}
std::string field(unsigned number, float value) {
    return varint(number << 3U | 5U) + raw_bytes(value);
}

/// CRC-32C, masked as TFRecord files have it.
std::string masked_checksum(std::string_view bytes) {
    std::uint32_t crc = ~0U;
    for (const char byte : bytes) {
        crc ^= static_cast<unsigned char>(byte);
        for (int bit = 0; bit < 8; ++bit) {
            crc = (crc >> 1U) ^ ((crc & 1U) * 0x82f63b78U);
        }
    }
    return raw_bytes(std::rotr(~crc, 15) + 0xa282ead8U);
}

double wall_time() {
    return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch())
        .count();
}

std::string event_record(std::int64_t step, const std::string& content) {
    const std::string event = field(1, wall_time()) + field(2, step) + content;
    const std::string length = raw_bytes(std::uint64_t{event.size()});
    return length + masked_checksum(length) + event + masked_checksum(event);
}

}  // namespace

// TensorBoard reads a folder's files in the order of their names.
EventFile::EventFile(const std::filesystem::path& folder, std::int64_t first_step)
    : file_(folder / fmt::format("events.out.tfevents.{:.6f}.tidemark", wall_time())) {
    const std::string session_start = field(7, field(1, std::int64_t{1}));
    file_.append(event_record(0, field(3, std::string("brain.Event:2"))) +
                 event_record(first_step, session_start));
}

void EventFile::write(std::int64_t step, const Scalars& scalars) {
    std::string summary;
    for (const auto& [tag, value] : scalars) {
        summary += field(1, field(1, tag) + field(2, static_cast<float>(value)));
    }
    file_.append(event_record(step, field(5, summary)));
}

}  // namespace tidemark
