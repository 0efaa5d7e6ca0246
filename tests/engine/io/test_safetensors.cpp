#include "tests/support/checks.h"
#include "tests/support/files.h"
#include "tests/support/suite.h"
#include "tests/support/weights.h"

using namespace tidemark;
using namespace tidemark::testing;

namespace {

std::string file_of(std::string header, const std::string& data) {
    std::ranges::replace(header, '\'', '"');
    return bytes_of(std::vector<std::uint64_t>{header.size()}) + header + data;
}

Weights parse_safetensors(std::string_view bytes) {
    return load_safetensors(Scratch().write("w", bytes));
}

}  // namespace

class TestSafetensors : public QObject {
    Q_OBJECT

private slots:
    void weights_survive_a_file() {
        const Weights weights{{"a.weight", Tensor({2, 3}, {1, -2, 3, 4, 5, 6e-7f})},
                              {"b \"x\"", Tensor({1}, {7})}};
        const Scratch scratch;
        save_safetensors(scratch / "w", weights);
        QCOMPARE(load_safetensors(scratch / "w"), weights);
        QCOMPARE((contents(scratch / "w").size() - 7 * sizeof(float)) % 8, 0);
    }

    void other_floats_are_converted_and_batch_counts_skipped() {
        const std::string data =
            bytes_of(std::vector<std::uint16_t>{0x3c00, 0xc100, 0x0001, 0xc020}) +
            bytes_of(std::vector<double>{0.25}) + bytes_of(std::vector<std::int64_t>{9});
        const Weights weights = parse_safetensors(file_of(R"({
            'half': {'dtype': 'F16', 'shape': [3], 'data_offsets': [0, 6]},
            'brain': {'dtype': 'BF16', 'shape': [1], 'data_offsets': [6, 8]},
            'wide': {'dtype': 'F64', 'shape': [1], 'data_offsets': [8, 16]},
            'bn.num_batches_tracked': {'dtype': 'I64', 'shape': [], 'data_offsets': [16, 24]}})",
                                                          data));
        const Weights expected{{"half", Tensor({3}, {1, -2.5f, 0x1p-24f})},
                               {"brain", Tensor({1}, {-2.5f})},
                               {"wide", Tensor({1}, {0.25f})}};
        QCOMPARE(weights, expected);
    }

    void damage_is_named() {
        const auto entry = [](const std::string& fields) {
            parse_safetensors(file_of("{'w': {" + fields + "}}", "12345678"));
        };
        VERIFY_REJECTS(parse_safetensors("PK\3\4 and so on"), "safetensors.torch.save_file");
        VERIFY_REJECTS(entry("'dtype': 'I32', 'shape': [2], 'data_offsets': [0, 8]"),
                       "tensor 'w': has the type I32");
        VERIFY_REJECTS(entry("'dtype': 'F32', 'shape': [3], 'data_offsets': [0, 12]"),
                       "outside the file");
        VERIFY_REJECTS(entry("'dtype': 'F32', 'shape': [1000000000], 'data_offsets': [0, 8]"),
                       "not the size of");
        VERIFY_REJECTS(entry("'dtype': 'F32', 'shape': [-1, -2], 'data_offsets': [0, 8]"),
                       "-1 is not a size");
        VERIFY_REJECTS(entry("'dtype': 'F32', 'shape': [1e300], 'data_offsets': [0, 8]"),
                       "1e+300 is not a size");
        VERIFY_REJECTS(entry("'dtype': 'F32', 'shape': [2.5], 'data_offsets': [0, 8]"),
                       "2.5 is not a size");
        VERIFY_REJECTS(entry("'dtype': 'F32', 'shape': [2]"), "damaged header");
    }

    void a_file_cut_anywhere_is_refused() {
        const Scratch scratch;
        save_safetensors(scratch / "w", {{"w", Tensor({2}, {1, 2})}});
        const std::string whole = contents(scratch / "w");
        for (std::size_t length = 0; length < whole.size(); ++length) {
            QVERIFY(!rejection_of([&] { parse_safetensors(whole.substr(0, length)); }).empty());
        }
    }
};

TIDEMARK_SUITE(safetensors, TestSafetensors)
#include "test_safetensors.moc"
