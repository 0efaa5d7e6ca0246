#include "engine/data/splitting/sample_ledger.h"

#include <QByteArray>
#include <QtEndian>

#include "engine/support/abridged_json.h"
#include "engine/support/files.h"

namespace tidemark {

namespace {

/// Three ids are 32 letters of base64, so chunks of this many can be joined.
constexpr std::int64_t chunk_ids = std::int64_t{3} * 1024;

std::string to_base64(const std::vector<std::uint64_t>& ids) {
    QByteArray bytes(std::ssize(ids) * qsizetype{sizeof(SampleId)}, '\0');
    qToLittleEndian<quint64>(ids.data(), std::ssize(ids), bytes.data());
    return bytes.toBase64().toStdString();
}

std::vector<std::uint64_t> from_base64(std::string_view text) {
    const auto bytes = QByteArray::fromBase64Encoding(QByteArrayView(text).toByteArray(),
                                                      QByteArray::AbortOnBase64DecodingErrors);
    if (!bytes || bytes.decoded.size() % sizeof(SampleId) != 0) {
        reject("a list of samples is not whole");
    }
    std::vector<std::uint64_t> ids(bytes.decoded.size() / sizeof(SampleId));
    if (!ids.empty()) {
        qFromLittleEndian<quint64>(bytes.decoded.constData(), std::ssize(ids), ids.data());
    }
    return ids;
}

void write_ids(const SampleSet& set, const ChunkSink& write) {
    for (std::int64_t first = 0; first < set.size(); first += chunk_ids) {
        std::vector<SampleId> chunk(std::min(chunk_ids, set.size() - first));
        set.ids().read(first, chunk);
        write(to_base64(chunk));
    }
}

SampleSet parse_ids(const Json& text, const RandomAccessFile& file) {
    SampleIds ids;
    read_in_full(text.get<std::string>(), file, chunk_ids / 3 * 32, [&](std::string_view chunk) {
        std::ranges::copy(from_base64(chunk), std::back_inserter(ids));
    });
    if (!std::ranges::is_sorted(ids)) {
        reject("a list of samples is out of order");
    }
    return SampleSet(std::move(ids));
}

Json fingerprint_as_json(const Fingerprint& print) {
    return {{"samples", print.samples},
            {"fingerprint", to_base64({print.inputs, print.targets, print.order})}};
}

Fingerprint parse_fingerprint(const Json& json) {
    const std::vector<std::uint64_t> hashes =
        from_base64(json.at("fingerprint").get<std::string>());
    if (hashes.size() != 3) {
        reject("a fingerprint is not whole");
    }
    return {count_from(json.at("samples")), hashes[0], hashes[1], hashes[2]};
}

}  // namespace

void write_ledger(const SampleLedger& ledger, const ChunkSink& write) {
    write(fmt::format(R"({{"training": {}, "validation": {}, "by_row": {}, "held_out": ")",
                      one_line(fingerprint_as_json(ledger.training)),
                      one_line(fingerprint_as_json(ledger.validation)), ledger.is_by_row));
    write_ids(ledger.held_out, write);
    write(R"(", "trained": ")");
    write_ids(ledger.trained, write);
    write(R"("})");
}

void save_ledger(const std::filesystem::path& file, const SampleLedger& ledger) {
    write_file_atomically(file, [&](NewFile& draft) {
        write_ledger(ledger, [&](std::string_view chunk) { draft.append(chunk); });
        draft.append("\n");
    });
}

SampleLedger parse_ledger(const Json& json, const RandomAccessFile& file) {
    return {parse_ids(json.at("trained"), file), parse_ids(json.at("held_out"), file),
            parse_fingerprint(json.at("training")), parse_fingerprint(json.at("validation")),
            json.at("by_row").get<bool>()};
}

}  // namespace tidemark
