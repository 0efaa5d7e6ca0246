#include <QTest>

#include "engine/support/random.h"
#include "tests/fuzz/parsers.h"
#include "tests/support/checks.h"
#include "tests/support/files.h"
#include "tests/support/suite.h"

using namespace tidemark;
using namespace tidemark::testing;

namespace {

/// A row for each file in a folder of tests/fuzz, which has a folder for each format.
void add_rows(std::string_view folder) {
    QTest::addColumn<QString>("format");
    QTest::addColumn<QByteArray>("bytes");
    for (const auto& format :
         std::filesystem::directory_iterator(project_file("tests/fuzz") / folder)) {
        for (const auto& file : std::filesystem::directory_iterator(format)) {
            const std::filesystem::path name = format.path().filename();
            QTest::newRow((name / file.path().filename()).c_str())
                << as_text(name.string()) << QByteArray::fromStdString(contents(file));
        }
    }
}

/// An exception other than an InputError passes through, and fails the test.
std::string rejection_as(const QString& format, const QByteArray& bytes) {
    return rejection_of([&] { read_as(format.toStdString(), bytes.toStdString()); });
}

}  // namespace

class TestParsers : public QObject {
    Q_OBJECT

private slots:
    void a_seed_is_read_and_damage_to_it_is_survived_data() { add_rows("seeds"); }

    void a_seed_is_read_and_damage_to_it_is_survived() {
        QFETCH(const QString, format);
        QFETCH(const QByteArray, bytes);
        QCOMPARE(as_text(rejection_as(format, bytes)), "");
        Random random(0, "damage");
        for (int round = 0; round < 40; ++round) {
            const auto place = static_cast<qsizetype>(random.below(bytes.size()));
            QByteArray changed = bytes;
            changed[place] = static_cast<char>(random.below(256));
            rejection_as(format, changed);
            rejection_as(format, bytes.first(place));
        }
    }

    void what_the_fuzzer_found_is_refused_data() { add_rows("findings"); }

    void what_the_fuzzer_found_is_refused() {
        QFETCH(const QString, format);
        QFETCH(const QByteArray, bytes);
        QVERIFY(!rejection_as(format, bytes).empty());
    }
};

TIDEMARK_SUITE(parsers, TestParsers)
#include "test_parsers.moc"
