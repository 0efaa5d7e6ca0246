#include "engine/data/sources/table/column_store.h"

#include <utility>

namespace tidemark {

ColumnStore::ColumnStore(std::size_t columns, Bytes share)
    : text_(share),
      piece_ends_(share),
      columns_(columns),
      // In a wide table too, a piece is to be worth reading.
      block_size_(
          std::max(mebibyte, 256 * static_cast<Bytes>(std::min<std::size_t>(columns, 32'768)))) {}

void ColumnStore::add_row(std::string_view row) {
    pending_.resize(columns_);
    pending_size_ += static_cast<Bytes>(std::max(row.size(), columns_));
    for (std::string& piece : pending_) {
        const std::size_t size = std::ranges::find(row, '\0') - row.begin();
        piece.append(row.substr(0, size)).push_back('\0');
        row.remove_prefix(std::min(size + 1, row.size()));
    }
    if (pending_size_ >= block_size_) {
        flush();
    }
}

void ColumnStore::flush() {
    for (const std::string& piece : std::exchange(pending_, {})) {
        text_.append(piece);
        piece_ends_.push_back(text_.size());
    }
    pending_size_ = 0;
}

std::string ColumnStore::piece(std::int64_t block, std::size_t column) const {
    const auto place = static_cast<std::int64_t>(block * columns_ + column);
    const Bytes start = place == 0 ? 0 : piece_ends_[place - 1];
    return text_.text(start, piece_ends_[place] - start);
}

}  // namespace tidemark
