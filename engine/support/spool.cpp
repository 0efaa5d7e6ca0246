#include "engine/support/spool.h"

#include <algorithm>

#include "engine/support/random_access_file.h"

namespace tidemark {

Spool::Spool(Bytes max_in_memory, Bytes size) : max_in_memory_(max_in_memory) {
    if (size <= max_in_memory) {
        tail_.resize(size);
        return;
    }
    check_temporary_space(size, "what does not fit in memory takes");
    file_ = std::make_unique<RandomAccessFile>();
    file_->resize(filed_ = size);
}

Spool::Spool(Spool&&) noexcept = default;
Spool& Spool::operator=(Spool&&) noexcept = default;
Spool::~Spool() = default;

void Spool::append(std::string_view bytes) {
    constexpr Bytes buffered = 256 * kibibyte;
    const Bytes room = file_ ? buffered : max_in_memory_;
    if (std::ssize(tail_) + std::ssize(bytes) <= room) {
        tail_.append(bytes);
        return;
    }
    flush();
    file_->write(filed_, std::as_bytes(std::span(bytes)));
    filed_ += std::ssize(bytes);
}

std::string Spool::text(Bytes offset, Bytes count) const {
    std::string found(std::clamp<Bytes>(size() - offset, 0, count), '\0');
    read(offset, std::span(found));
    return found;
}

void Spool::flush() {
    if (!file_) {
        file_ = std::make_unique<RandomAccessFile>();
    }
    file_->write(filed_, std::as_bytes(std::span(tail_)));
    filed_ += std::ssize(tail_);
    std::string().swap(tail_);
}

void Spool::read_bytes(Bytes offset, std::span<std::byte> to) const {
    const Bytes in_file = std::clamp<Bytes>(filed_ - offset, 0, std::ssize(to));
    if (in_file > 0) {
        file_->read(offset, to.first(in_file));
    }
    if (to = to.subspan(in_file); !to.empty()) {
        tail_.copy(reinterpret_cast<char*>(to.data()), to.size(), offset + in_file - filed_);
    }
}

void Spool::write_bytes(Bytes offset, std::span<const std::byte> from) {
    const Bytes in_file = std::clamp<Bytes>(filed_ - offset, 0, std::ssize(from));
    if (in_file > 0) {
        file_->write(offset, from.first(in_file));
    }
    if (from = from.subspan(in_file); !from.empty()) {
        tail_.replace(offset + in_file - filed_, from.size(),
                      reinterpret_cast<const char*>(from.data()), from.size());
    }
}

}  // namespace tidemark
