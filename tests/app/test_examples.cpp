#include "engine/support/json.h"
#include "tests/support/checks.h"
#include "tests/support/files.h"
#include "tests/support/program.h"
#include "tests/support/suite.h"

using namespace tidemark;
using namespace tidemark::testing;

class TestExamples : public QObject {
    Q_OBJECT

private slots:
    void each_learns_in_one_epoch_data() {
        QTest::addColumn<QString>("file");
        for (const auto& entry :
             std::filesystem::directory_iterator(project_file("resources/examples"))) {
            QTest::newRow(entry.path().stem().c_str()) << as_text(entry.path().string());
        }
    }

    void each_learns_in_one_epoch() {
        QFETCH(const QString, file);
        const Scratch scratch;
        const std::string epochs = file.contains("table") ? "60" : "1";  // it has few rows
        const Outcome outcome = run_tidemark(
            {"train", file.toStdString(), "--epochs", epochs, "--out", scratch / "run", "--json"});
        QVERIFY2(outcome.status == 0, outcome.err.c_str());
        const Json found = Json::parse(outcome.out).at("validation");
        if (found.contains("dice")) {
            QVERIFY2(found.at("dice") > 0.5, outcome.out.c_str());
        } else if (found.contains("perplexity")) {
            QVERIFY2(found.at("perplexity") < 10, outcome.out.c_str());
        } else if (found.contains("bits_per_dim")) {
            QVERIFY2(found.at("bits_per_dim") < 5.5, outcome.out.c_str());
        } else if (found.contains("accuracy")) {
            QVERIFY2(found.at("accuracy") > 0.75, outcome.out.c_str());
        } else {
            QVERIFY2(found.at("loss") < 0.25, outcome.out.c_str());  // guessing 0 gives 1
        }
    }
};

TIDEMARK_SUITE(examples, TestExamples)
#include "test_examples.moc"
