#include "engine/data/identity.h"

#include <QCryptographicHash>
#include <QtEndian>
#include <array>
#include <fstream>

#include "engine/support/error.h"

namespace tidemark {

std::uint64_t hash_of(std::string_view bytes) {
    return qFromLittleEndian<quint64>(
        QCryptographicHash::hash(QByteArrayView(bytes), QCryptographicHash::Md5).constData());
}

std::uint64_t hash_of_chunks(const std::function<void(const ChunkSink&)>& produce) {
    QCryptographicHash digest(QCryptographicHash::Md5);
    produce([&](std::string_view chunk) { digest.addData(QByteArrayView(chunk)); });
    return qFromLittleEndian<quint64>(digest.result().constData());
}

std::uint64_t hash_of_file(const std::filesystem::path& file) {
    return hash_of_chunks([&](const ChunkSink& add) {
        std::ifstream stream(file, std::ios::binary);
        std::array<char, 16'384> chunk{};
        while (stream.read(chunk.data(), chunk.size()).gcount() > 0) {
            add({chunk.data(), static_cast<std::size_t>(stream.gcount())});
        }
        if (!stream.eof()) {
            reject("cannot be read to its end");
        }
    });
}

}  // namespace tidemark
