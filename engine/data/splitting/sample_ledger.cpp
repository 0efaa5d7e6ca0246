#include "engine/data/splitting/sample_ledger.h"

#include <QByteArray>
#include <QtEndian>
#include <algorithm>

#include "engine/support/error.h"
#include "engine/support/json.h"

namespace tidemark {

namespace {

std::string to_base64(const std::vector<std::uint64_t>& ids) {
    QByteArray bytes(std::ssize(ids) * qsizetype{sizeof(SampleId)}, '\0');
    for (qsizetype place = 0; place < std::ssize(ids); ++place) {
        qToLittleEndian<quint64>(ids[place], &bytes[place * qsizetype{sizeof(SampleId)}]);
    }
    return bytes.toBase64().toStdString();
}

std::vector<std::uint64_t> from_base64(const Json& text) {
    const auto bytes =
        QByteArray::fromBase64Encoding(QByteArray::fromStdString(text.get<std::string>()),
                                       QByteArray::AbortOnBase64DecodingErrors);
    if (!bytes || bytes.decoded.size() % sizeof(SampleId) != 0) {
        reject("a list of samples is not whole");
    }
    std::vector<std::uint64_t> ids(bytes.decoded.size() / sizeof(SampleId));
    for (std::size_t place = 0; place < ids.size(); ++place) {
        ids[place] =
            qFromLittleEndian<quint64>(bytes.decoded.constData() + place * sizeof(SampleId));
    }
    return ids;
}

Json fingerprint_as_json(const Fingerprint& print) {
    return {{"samples", print.samples},
            {"fingerprint", to_base64({print.inputs, print.targets, print.order})}};
}

Fingerprint parse_fingerprint(const Json& json) {
    const std::vector<std::uint64_t> hashes = from_base64(json.at("fingerprint"));
    if (hashes.size() != 3) {
        reject("a fingerprint is not whole");
    }
    return {count_from(json.at("samples")), hashes[0], hashes[1], hashes[2]};
}

}  // namespace

Json ledger_as_json(const SampleLedger& ledger) {
    return {{"training", fingerprint_as_json(ledger.training)},
            {"validation", fingerprint_as_json(ledger.validation)},
            {"by_row", ledger.is_by_row},
            {"held_out", to_base64(ledger.held_out)},
            {"trained", to_base64(ledger.trained)}};
}

SampleLedger parse_ledger(const Json& json) {
    SampleLedger ledger;
    ledger.trained = from_base64(json.at("trained"));
    ledger.held_out = from_base64(json.at("held_out"));
    ledger.training = parse_fingerprint(json.at("training"));
    ledger.validation = parse_fingerprint(json.at("validation"));
    json.at("by_row").get_to(ledger.is_by_row);
    if (!std::ranges::is_sorted(ledger.trained) || !std::ranges::is_sorted(ledger.held_out)) {
        reject("a list of samples is out of order");
    }
    return ledger;
}

}  // namespace tidemark
