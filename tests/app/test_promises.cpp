#include <QRegularExpression>

#include "engine/backends/selftest/kernel_check.h"
#include "engine/io/arrays/npy.h"
#include "tests/support/checks.h"
#include "tests/support/files.h"
#include "tests/support/program.h"
#include "tests/support/suite.h"
#include "tests/support/weights.h"

using namespace tidemark;
using namespace tidemark::testing;

namespace {

// What a release has stored and offered. Entries are added to tests/releases, and never changed.

Json released_interface() {
    return Json::parse(contents(project_file("tests/releases/interface.json")));
}

Tensor read_array(const std::filesystem::path& file) {
    const Array array = read_npy(open_array_file(file));
    Tensor values(TensorType{array.shape});
    decode(array.encoding, array.bytes.data(), values.floats());
    return values;
}

std::vector<std::string> flags_of(const std::string& verb) {
    std::vector<std::string> flags;
    const QString help = as_text(run_tidemark({verb, "--help"}).out);
    for (const QRegularExpressionMatch& match :
         QRegularExpression("--[a-z0-9-]+").globalMatch(help)) {
        flags.push_back(match.captured().toStdString());
    }
    return flags;
}

/// The table has an id and two spellings of a category, and the images are transparent. A new run
/// would read both otherwise.
void add_releases() {
    QTest::addColumn<QString>("folder");
    QTest::addColumn<QString>("data");
    QTest::newRow("arrays") << "" << "data.npz";
    QTest::newRow("table") << "table/" << "data.csv";
    QTest::newRow("pictures") << "pictures/" << "data";
}

}  // namespace

class TestPromises : public QObject {
    Q_OBJECT

private slots:
    void init() {
        std::filesystem::remove_all(scratch_ / "1");
        std::filesystem::copy(project_file("tests/releases/version-1"), scratch_ / "1",
                              std::filesystem::copy_options::recursive);
    }

    void a_run_of_version_1_predicts_as_it_did_data() { add_releases(); }

    void a_run_of_version_1_predicts_as_it_did() {
        QFETCH(const QString, folder);
        QFETCH(const QString, data);
        const auto at = [&](const std::string& name) {
            return this->at(folder.toStdString() + name);
        };
        for (const std::vector<std::string>& model :
             {std::vector<std::string>{at("run")},
              {at("run/model.json"), "--weights", at("run/weights.safetensors")},
              {at("model.json"), "--weights", at("run/weights.safetensors")}}) {
            std::vector<std::string> call{"predict", "--data", at(data.toStdString()), "--out",
                                          at("now.npy")};
            call.insert(call.end(), model.begin(), model.end());
            json_of(call);
            QVERIFY(relative_error(read_array(at("now.npy")), read_array(at("predictions.npy"))) <
                    1e-4);
        }
    }

    void a_checkpoint_of_version_1_resumes_to_the_weights_that_it_did_data() { add_releases(); }

    void a_checkpoint_of_version_1_resumes_to_the_weights_that_it_did() {
        QFETCH(const QString, folder);
        const auto at = [&](const std::string& name) {
            return this->at(folder.toStdString() + name);
        };
        // The first leg brings its records up to date, and the second goes on from those.
        json_of({"train", at("run"), "--resume", "--steps", "4"});
        QVERIFY(json_of({"train", at("run"), "--resume"}).at("epoch") == 2);
        const Weights expected = load_safetensors(at("finished.safetensors"));
        const Weights actual = load_safetensors(at("run/weights.safetensors"));
        QCOMPARE(types_of(actual), types_of(expected));
        for (const auto& [name, tensor] : expected) {
            QVERIFY2(relative_error(actual.at(name), tensor) < 1e-4, name.c_str());
        }
    }

    void every_released_flag_and_key_is_still_there() {
        const Json released = released_interface();
        for (const auto& item : released.items()) {
            const std::vector<std::string> flags = flags_of(item.key());
            for (const std::string flag : item.value().at("flags")) {
                QVERIFY2(std::ranges::count(flags, flag) > 0, (item.key() + " " + flag).c_str());
            }
            if (!item.value().contains("call")) {
                continue;
            }
            std::vector<std::string> call{item.key()};
            for (const std::string word : item.value().at("call")) {
                call.push_back(word.starts_with("./") ? at(word) : word);
            }
            const Json printed = json_of(call);
            for (const std::string key : item.value().at("keys")) {
                QVERIFY2(printed.contains(Json::json_pointer("/" + key)),
                         (item.key() + ": " + key).c_str());
            }
        }
    }

    void every_flag_is_recorded_and_documented() {
        const std::string manual = contents(project_file("docs/command-line.md"));
        std::string man_page = contents(project_file("resources/desktop/tidemark.1.in"));
        std::erase(man_page, '\\');
        const Json released = released_interface();
        for (const auto& item : released.items()) {
            for (const std::string& flag : flags_of(item.key())) {
                QVERIFY2(std::ranges::count(item.value().at("flags"), Json(flag)) > 0,
                         flag.c_str());
                VERIFY_CONTAINS(man_page, flag);
                QVERIFY2(flag == "--help" || manual.find(flag) != std::string::npos, flag.c_str());
            }
        }
    }

private:
    std::string at(std::string_view name) const { return scratch_ / "1" / name; }

    Scratch scratch_;
};

TIDEMARK_SUITE(promises, TestPromises)
#include "test_promises.moc"
