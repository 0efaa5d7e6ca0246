#include <fmt/core.h>

#include "engine/backends/selftest/kernel_check.h"
#include "engine/io/arrays/npy.h"
#include "engine/io/safetensors/safetensors.h"
#include "engine/support/random.h"
#include "tests/support/checks.h"
#include "tests/support/files.h"
#include "tests/support/models.h"
#include "tests/support/program.h"
#include "tests/support/suite.h"
#include "tests/support/weights.h"

using namespace tidemark;
using namespace tidemark::testing;

namespace {

std::string format_npy(const Tensor& tensor) {
    return npy("<f4", tensor.shape(), tensor.chars());
}

Tensor noise(const Shape& shape) {
    Tensor tensor(TensorType{shape});
    Random random(0, "samples");
    std::ranges::generate(tensor.floats(), [&] { return random.uniform(-1, 1); });
    return tensor;
}

}  // namespace

class TestPredict : public QObject {
    Q_OBJECT

    Tensor predict(std::vector<std::string> arguments) const {
        const std::filesystem::path out = scratch_ / "out.npy";
        arguments.insert(arguments.begin(), "predict");
        arguments.insert(arguments.end(), {"--out", out});
        json_of(arguments);
        const Array array = read_npy(open_array_file(out));
        Tensor tensor(TensorType{array.shape});
        decode(array.encoding, array.bytes.data(), tensor.floats());
        return tensor;
    }

    Scratch scratch_;
    std::string data_ = scratch_.write("data.npz", stripes_npz(50));
    std::string model_ = scratch_.write(
        "model.json", stripes_model("'data': {'path': 'data.npz'}, 'training': {'batch': 16}"));
    std::string run_ = scratch_ / "run";
    std::string weights_ = run_ + "/weights.safetensors";
    std::string samples_ = scratch_.write("x.npy", format_npy(noise({21, 1, 8, 8})));

private slots:
    void initTestCase() { json_of({"train", model_, "--out", run_, "--epochs", "2"}); }

    void every_route_to_the_same_model_gives_the_same_rows() {
        const Tensor expected = predict({run_, "--data", samples_});
        QCOMPARE(expected.shape(), (Shape{21, 3}));
        const std::string archive = scratch_.write("x.npz", npz({{"x", contents(samples_)}}));
        QVERIFY(predict({run_, "--data", archive}) == expected);
        QVERIFY(predict({model_, "--weights", weights_, "--data", samples_}) == expected);
        QVERIFY(relative_error(predict({run_, "--data", samples_, "--batch", "1"}), expected) <
                1e-5);
        QVERIFY(predict({model_, "--data", samples_, "--allow-untrained"}) != expected);
    }

    void a_model_without_data_takes_its_sizes_from_the_weights_and_never_measures_the_samples() {
        const std::string bare =
            scratch_.write("bare.json", stripes_model("'training': {'batch': 16}"));
        QCOMPARE(predict({bare, "--weights", weights_, "--data", samples_}).shape(),
                 (Shape{21, 3}));
        QVERIFY(predict({bare, "--weights", weights_, "--data", data_}) ==
                predict({run_, "--data", data_}));
        const std::string foreign = scratch_ / "foreign.safetensors";
        save_safetensors(foreign, load_safetensors(weights_));
        VERIFY_CONTAINS(complaint({"predict", bare, "--weights", foreign, "--data", samples_,
                                   "--out", scratch_ / "o.npy"}),
                        "does not record how its inputs were normalised");
        VERIFY_CONTAINS(
            complaint({"predict", bare, "--data", samples_, "--out", scratch_ / "o.npy"}),
            "block 'logits': 'features' is \"auto\"");
    }

    void the_inverse_undoes_a_trained_block() {
        const std::string body =
            R"({'id': 'body', 'type': 'reversible', 'repeat': 3, 'coupling': 'affine', 'f': [
            {'id': 'bn', 'type': 'batch_norm'}, {'id': 'drop', 'type': 'dropout'},
            {'id': 'c', 'type': 'conv', 'channels': 'in*2', 'kernel': 3, 'padding': 1}]})";
        const Tensor x = noise({9, 4, 7});
        const std::string data =
            scratch_.write("pairs.npz", npz({{"x", format_npy(x)}, {"y", format_npy(x)}}));
        for (const std::string name : {"body", "stage.body", "stage.0.body"}) {
            const std::string nodes =
                name == "body" ? body : "{'id': 'stage', 'type': 'group', 'nodes': [" + body + "]}";
            const std::string model = scratch_.write(
                "flow.json", model_text("{'id': 'x', 'type': 'input'}, " + nodes +
                                            ", {'id': 'out', 'type': 'output', 'loss': 'mse'}",
                                        "'data': {'normalize': 'none'}, 'training': {'batch': 4}"));
            const std::string run = scratch_ / name;
            QVERIFY(json_of({"train", model, "--data", data, "--out", run})
                        .at("reconstruction_error")
                        .front() < 1e-4);
            const Tensor y = predict({run, "--data", data});
            QVERIFY(relative_error(y, x) > 0.1);
            QVERIFY(relative_error(predict({run, "--data", scratch_.write("y.npy", format_npy(y)),
                                            "--inverse", name}),
                                   x) < 1e-4);
        }
    }

    void mistakes_are_named_and_leave_the_old_output() {
        const std::string out = scratch_.write("kept.npy", "old");
        const auto with = [&](const std::string& data, const std::vector<std::string>& more = {}) {
            std::vector<std::string> arguments{"predict", run_, "--data", data, "--out", out};
            arguments.insert(arguments.end(), more.begin(), more.end());
            return complaint(arguments);
        };
        VERIFY_CONTAINS(with(scratch_.write("wide.npy", format_npy(noise({2, 1, 8, 9})))),
                        "expects samples of [1, 8, 8], but the data's are [1, 8, 9]");
        VERIFY_CONTAINS(with(scratch_.write("cut.npy", contents(samples_).substr(0, 300))),
                        "cut.npy: ");
        VERIFY_CONTAINS(with(scratch_.write("none.npy", npy("<f4", {0, 1, 8, 8}, ""))),
                        "none.npy: ");
        VERIFY_CONTAINS(with(samples_, {"--inverse", "conv"}), "block 'conv' is of type conv");
        VERIFY_CONTAINS(with(samples_, {"--inverse", "cnov"}), "did you mean 'conv'");
        VERIFY_CONTAINS(with(samples_, {"--budget", "1KiB"}), "prediction needs");
        QCOMPARE(contents(out), "old");
        VERIFY_CONTAINS(
            complaint({"predict", run_, "--data", samples_, "--out", scratch_ / "a.txt"}),
            "must end in .npy");
        VERIFY_CONTAINS(
            complaint({"predict", run_, "--data", samples_, "--out", scratch_ / "no/a.npy"}),
            "does not exist");
    }
};

TIDEMARK_SUITE(predict, TestPredict)
#include "test_predict.moc"
