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

std::uint64_t hash_of_file(const std::filesystem::path& file) {
    std::ifstream stream(file, std::ios::binary);
    QCryptographicHash digest(QCryptographicHash::Md5);
    std::array<char, 16'384> chunk{};
    while (stream.read(chunk.data(), chunk.size()).gcount() > 0) {
        digest.addData(QByteArrayView(chunk.data(), stream.gcount()));
    }
    if (!stream.eof()) {
        reject("cannot be read to its end");
    }
    return qFromLittleEndian<quint64>(digest.result().constData());
}

}  // namespace tidemark
