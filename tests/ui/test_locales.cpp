#include <QLineEdit>
#include <QProcess>
#include <QTest>
#include <clocale>

#include "engine/model/model_file.h"
#include "engine/runs/run_record.h"
#include "tests/support/checks.h"
#include "tests/support/models.h"
#include "tests/support/program.h"
#include "tests/support/suite.h"
#include "tests/ui/driver.h"

using namespace tidemark;
using namespace tidemark::testing;

namespace {

/// Builds a locale, and puts this process and its children under it for a while.
// NOLINTBEGIN(concurrency-mt-unsafe): no other thread runs at either end
class Abroad {
public:
    Abroad(const QString& language, const QString& characters) {
        const QString name = language + "." + characters;
        QProcess::execute("localedef", {"-i", language, "-f", characters,
                                        as_text((folder_ / "").string()) + name});
        qputenv("LOCPATH", (folder_ / "").c_str());
        qputenv("LC_ALL", name.toUtf8());
        QLocale::setDefault(QLocale(language));
        if (std::setlocale(LC_ALL, "") == nullptr) {
            throw std::runtime_error("localedef did not make " + name.toStdString());
        }
    }
    Abroad(const Abroad&) = delete;
    Abroad& operator=(const Abroad&) = delete;
    ~Abroad() {
        qunsetenv("LC_ALL");
        std::setlocale(LC_ALL, "C");
    }

private:
    Scratch folder_;
};
// NOLINTEND(concurrency-mt-unsafe)

}  // namespace

class TestLocales : public QObject {
    Q_OBJECT

private slots:
    void files_mean_the_same_everywhere_data() {
        QTest::addColumn<QString>("language");
        QTest::addColumn<QString>("characters");
        QTest::newRow("decimal comma") << "de_DE" << "UTF-8";
        QTest::newRow("dotless i, and no Unicode") << "tr_TR" << "ISO-8859-9";
        QTest::newRow("other digits") << "fa_IR" << "UTF-8";
    }

    void files_mean_the_same_everywhere() {
        QFETCH(const QString, language);
        QFETCH(const QString, characters);
        const Scratch scratch;
        scratch.write("Übung 模型/données.npz", stripes_npz(90));
        const std::filesystem::path file = scratch.write(
            "Übung 模型/mödel.json",
            "\xEF\xBB\xBF" +
                stripes_model("\r\n'data': {'path': 'données.npz', 'validation': "
                              "0.25},\r\n'training': {'epochs': 2, 'lr': 0.0125}\r\n"));
        const Json at_home = json_of({"train", file, "--out", scratch / "home"});

        const Abroad abroad(language, characters);
        QVERIFY(json_of({"train", file, "--out", scratch / "ünterwegs"}).at("loss") ==
                at_home.at("loss"));
        Driver user(open_model(file));
        user.open_page("Training");
        QCOMPARE(user.shown<QLineEdit>("lr").text(), "0.0125");
        user.type_into("lr", "0.5");
        QCOMPARE(TrainingSettings(user.document().model()).learning_rate, 0.5);
        user.type_into("lr", "0.0125");
        user.trigger("Save");
        QCOMPARE(open_model(file).model, user.document().model());
        QVERIFY(user.train_to_the_end());
        QVERIFY(contents(user.document().weights()) ==
                contents(scratch / "home/weights.safetensors"));
        QCOMPARE(read_run_record(user.document().run()).state.last.loss,
                 read_run_record(scratch / "home").state.last.loss);
    }
};

TIDEMARK_SUITE(locales, TestLocales)
#include "test_locales.moc"
