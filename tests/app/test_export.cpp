#include <QTest>
#include <filesystem>
#include <set>

#include "engine/backends/selftest/kernel_check.h"
#include "engine/io/arrays/npy.h"
#include "engine/model/model_file.h"
#include "engine/support/random.h"
#include "tests/support/checks.h"
#include "tests/support/files.h"
#include "tests/support/models.h"
#include "tests/support/program.h"
#include "tests/support/suite.h"

using namespace tidemark;
using namespace tidemark::testing;

namespace {

std::set<std::string> names_in(const std::filesystem::path& folder) {
    std::set<std::string> names;
    for (const auto& entry : std::filesystem::directory_iterator(folder)) {
        names.insert(entry.path().filename());
    }
    return names;
}

Tensor tensor_in(const std::filesystem::path& file) {
    const Array array = read_npy(open_array_file(file));
    Tensor tensor(TensorType{array.shape});
    decode(array.encoding, array.bytes.data(), tensor.floats());
    return tensor;
}

}  // namespace

class TestExport : public QObject {
    Q_OBJECT

    std::vector<std::string> exporting(const std::string& format, const std::string& out) const {
        return {"export", run_, "--format", format, "--out", out};
    }

    Scratch scratch_;
    std::string data_ = scratch_.write("data.npz", stripes_npz(50));
    std::string model_ = scratch_.write(
        "model.json", stripes_model("'data': {'path': 'data.npz'}, 'training': {'epochs': 2}"));
    std::string run_ = scratch_ / "run";

private slots:
    void initTestCase() { json_of({"train", model_, "--out", run_}); }

    void the_shipped_schema_is_current() {
        QVERIFY2(run_tidemark({"schema"}).out ==
                     contents(project_file("resources/schema/model.schema.json")),
                 "run: build/bin/tidemark schema > resources/schema/model.schema.json");
    }

    void a_frozen_file_is_the_same_by_every_route_and_names_no_path() {
        const Scratch out;
        json_of(exporting("frozen", out / "a.json"));
        const std::string text = contents(out / "a.json");
        for (const std::string& source : {model_, std::string(out / "a.json")}) {
            json_of({"export", source, "--format", "frozen", "--out", out / "b.json"});
            QCOMPARE(contents(out / "b.json"), text);
        }
        const Model frozen = parse_model(text);
        QVERIFY(!frozen.data.contains("path"));
        QCOMPARE(frozen.description.value_or(DataDescription{}).classes.size(), 3U);
        QCOMPARE(frozen.description.value_or(DataDescription{}).normalization.mean.size(), 1U);
    }

    void a_frozen_file_predicts_as_its_run_and_refuses_data_that_does_not_fit() {
        const Scratch out;
        const std::string frozen = out / "m.json";
        json_of({"export", run_, "--format", "frozen", "--out", frozen, "--sample"});
        for (const std::string& model : {run_, frozen}) {
            json_of({"predict", model, "--data", frozen + ".input.npy", "--out", out / "y.npy"});
            QVERIFY(relative_error(tensor_in(out / "y.npy"), tensor_in(frozen + ".output.npy")) <
                    1e-5);
        }

        const std::string wide =
            out.write("wide.npz", npz({{"x", npy("|u1", {4, 1, 8, 9}, std::string(288, 'x'))},
                                       {"y", npy("|u1", {4}, std::string(4, '\1'))}}));
        VERIFY_CONTAINS(complaint({"export", frozen, "--data", wide, "--format", "onnx", "--out",
                                   out / "m.onnx"}),
                        "expects samples of [1, 8, 8], but the data's are [1, 8, 9]");
    }

    void onnx_comes_back_with_its_normalisation_and_classes() {
        const Scratch out;
        json_of(exporting("onnx", out / "m.onnx"));
        QCOMPARE(names_in(out / ""), std::set<std::string>{"m.onnx"});
        QCOMPARE(
            json_of({"import", out / "m.onnx", "--out", out / "back"}).at("output").get<Shape>(),
            Shape{3});
        json_of({"predict", run_, "--data", data_, "--out", out / "expected.npy"});
        json_of({"predict", out / "back", "--data", data_, "--out", out / "actual.npy"});
        QVERIFY(relative_error(tensor_in(out / "actual.npy"), tensor_in(out / "expected.npy")) <
                1e-5);
        QCOMPARE(parse_model(contents(out / "back/model.json"))
                     .description.value_or(DataDescription{})
                     .classes.size(),
                 3U);

        QCOMPARE(json_of({"train", out / "back", "--data", data_, "--out", out / "tuned", "--steps",
                          "2"})
                     .at("steps")
                     .get<int>(),
                 2);
        VERIFY_CONTAINS(complaint({"import", out / "m.onnx", "--out", out / "back"}),
                        "already exists");
    }

    void an_export_replaces_its_own_files_and_no_others() {
        const Scratch out;
        const std::string folder = out / "new/torch";
        json_of({"export", model_, "--format", "pytorch", "--out", folder, "--sample",
                 "--allow-untrained"});
        QVERIFY(names_in(folder).contains("check.py"));
        const std::string untrained = contents(folder + "/weights.safetensors");
        out.write("new/torch/notes.txt", "mine");

        json_of(exporting("pytorch", folder));
        QVERIFY(contents(folder + "/weights.safetensors") != untrained);
        QCOMPARE(names_in(folder),
                 (std::set<std::string>{"checkpoint.py", "run-checkpoint.safetensors", "model.json",
                                        "model.py", "notes.txt", "recipe.py", "samples.json",
                                        "samples.py", "settings.json", "split.py", "train.py",
                                        "weights.safetensors"}));

        VERIFY_CONTAINS(complaint(exporting("pytorch", run_)), "is a run");
        const std::string precious = out.write("m.safetensors", "precious");
        VERIFY_CONTAINS(complaint(exporting("frozen", out / "m.json")), "holds other weights");
        QCOMPARE(contents(precious), "precious");
        QCOMPARE(names_in(out / ""), (std::set<std::string>{"m.safetensors", "new"}));
    }

    void what_is_missing_is_said() {
        const Scratch out;
        const Json notices =
            json_of({"export", project_file("resources/workloads/mlp.json"), "--format", "onnx",
                     "--out", out / "m.onnx", "--allow-untrained"})
                .at("notices");
        VERIFY_CONTAINS(notices.dump(), "untrained");
        const std::string bare =
            out.write("bare.json", model_text("{'id': 'x', 'type': 'input', 'shape': [2]}, {'id': "
                                              "'y', 'type': 'output', 'loss': 'mse'}"));
        VERIFY_CONTAINS(
            run_tidemark({"export", bare, "--format", "onnx", "--out", out / "m.onnx"}).err,
            "does not normalise");
        QVERIFY(json_of(exporting("onnx", out / "m.onnx")).at("notices").empty());
    }

    void mistakes_are_named_and_leave_the_old_file() {
        const Scratch out;
        const std::string kept = out.write("kept.onnx", "old");
        VERIFY_CONTAINS(complaint(exporting("tflite", kept)), "--format");
        VERIFY_CONTAINS(complaint(exporting("pytorch", kept)), "is a file");
        VERIFY_CONTAINS(
            complaint({"export", run_, "--format", "onnx", "--out", kept, "--with-data"}),
            "only a PyTorch export");
        VERIFY_CONTAINS(complaint(exporting("onnx", out / "no/m.onnx")), "does not exist");
        VERIFY_CONTAINS(complaint(exporting("frozen", out / "m.safetensors")),
                        "the name of another");
        VERIFY_CONTAINS(complaint({"export", out.write("lazy.json", stripes_model("")), "--format",
                                   "onnx", "--out", kept}),
                        "has no 'shape'");
        QCOMPARE(contents(kept), "old");
        VERIFY_CONTAINS(complaint({"import", kept, "--out", out / "run"}),
                        "kept.onnx: is not an ONNX model");
        QCOMPARE(names_in(out / ""), (std::set<std::string>{"kept.onnx", "lazy.json"}));
    }

    void a_damaged_onnx_file_is_imported_or_refused() {
        const Scratch out;
        json_of(exporting("onnx", out / "m.onnx"));
        const std::string whole = contents(out / "m.onnx");
        Random random(0, "damage");
        std::set<int> statuses;
        for (int attempt = 0; attempt < 150; ++attempt) {
            std::string damaged = whole;
            // The nodes come first, and the weights after them.
            damaged[random.below(std::min<std::int64_t>(std::ssize(whole), 900))] =
                static_cast<char>(random.below(12));
            statuses.insert(run_tidemark({"import", out.write("damaged.onnx", damaged), "--out",
                                          out / std::to_string(attempt)})
                                .status);
        }
        QCOMPARE(statuses, (std::set{0, 2}));
    }
};

TIDEMARK_SUITE(export, TestExport)
#include "test_export.moc"
