#include "engine/data/text/bytes.h"

#include <QString>
#include <algorithm>

namespace tidemark {

std::vector<std::int32_t> encode_bytes(std::string_view text) {
    std::vector<std::int32_t> ids(text.size());
    std::ranges::transform(text, ids.begin(), [](unsigned char byte) { return byte; });
    return ids;
}

std::string decode_bytes(std::span<const std::int32_t> ids) {
    std::string bytes;
    for (const std::int32_t id : ids) {
        if (id >= 0) {
            bytes.push_back(static_cast<char>(std::min(id, 0xff)));
        }
    }
    return QString::fromStdString(bytes).toStdString();
}

}  // namespace tidemark
