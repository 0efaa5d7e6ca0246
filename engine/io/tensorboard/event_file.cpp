#include "engine/io/tensorboard/event_file.h"

#include <bit>
#include <chrono>

#include <fmt/format.h>
#include <google/protobuf/unknown_field_set.h>
#include <isa-l/crc.h>

namespace tidemark {

// The format: records of a length, its checksum, an Event message, and its checksum.

namespace {

using Message = google::protobuf::UnknownFieldSet;

// The numbers of fields, from TensorFlow's event.proto and summary.proto.
enum class EventField { wall_time = 1, step = 2, file_version = 3, summary = 5, session_log = 7 };
constexpr int summary_value = 1;
constexpr int value_tag = 1;
constexpr int simple_value = 2;
constexpr int session_status = 1;

std::string serialized(const Message& message) {
    std::string bytes;
    message.SerializeToString(&bytes);
    return bytes;
}

template <class Number>
std::string raw_bytes(Number number) {
    static_assert(std::endian::native == std::endian::little);
    return {reinterpret_cast<const char*>(&number), sizeof number};
}

/// CRC-32C, masked as TFRecord files have it.
std::string masked_checksum(std::string bytes) {
    const std::uint32_t crc = ~crc32_iscsi(reinterpret_cast<unsigned char*>(bytes.data()),
                                           static_cast<int>(bytes.size()), ~0U);
    return raw_bytes(std::rotr(crc, 15) + 0xa282ead8U);
}

double wall_time() {
    return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch())
        .count();
}

std::string event_record(std::int64_t step, EventField field, const std::string& content) {
    Message event;
    event.AddFixed64(static_cast<int>(EventField::wall_time),
                     std::bit_cast<std::uint64_t>(wall_time()));
    event.AddVarint(static_cast<int>(EventField::step), step);
    event.AddLengthDelimited(static_cast<int>(field), content);
    const std::string bytes = serialized(event);
    const std::string length = raw_bytes(std::uint64_t{bytes.size()});
    return length + masked_checksum(length) + bytes + masked_checksum(bytes);
}

}  // namespace

// TensorBoard reads a folder's files in the order of their names.
EventFile::EventFile(const std::filesystem::path& folder, std::int64_t first_step)
    : file_(folder / fmt::format("events.out.tfevents.{:.6f}.tidemark", wall_time())) {
    constexpr int started = 1;
    Message session;
    session.AddVarint(session_status, started);
    file_.append(event_record(0, EventField::file_version, "brain.Event:2") +
                 event_record(first_step, EventField::session_log, serialized(session)));
}

void EventFile::write(std::int64_t step, const Scalars& scalars) {
    Message summary;
    for (const auto& [tag, number] : scalars) {
        Message value;
        value.AddLengthDelimited(value_tag, tag);
        value.AddFixed32(simple_value, std::bit_cast<std::uint32_t>(static_cast<float>(number)));
        summary.AddLengthDelimited(summary_value, serialized(value));
    }
    file_.append(event_record(step, EventField::summary, serialized(summary)));
}

}  // namespace tidemark
