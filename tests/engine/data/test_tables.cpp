#include <charconv>

#include "engine/data/dataset.h"
#include "engine/io/csv/cell_number.h"
#include "engine/io/csv/csv.h"
#include "engine/support/random.h"
#include "engine/support/text.h"
#include "tests/support/checks.h"
#include "tests/support/files.h"
#include "tests/support/models.h"
#include "tests/support/suite.h"

using namespace tidemark;
using namespace tidemark::testing;

namespace {

using Rows = std::vector<std::vector<float>>;

/// Each sample's inputs, then its target.
Rows rows_of(const Dataset& data, Split split = Split::training) {
    Rows rows;
    for (std::int64_t index = 0; index < data.size(split); ++index) {
        const Sample sample = data.sample(split, index);
        rows.emplace_back(sample.input.floats().begin(), sample.input.floats().end())
            .push_back(sample.target.floats().front());
    }
    return rows;
}

}  // namespace

class TestTables : public QObject {
    Q_OBJECT

    Scratch scratch_;

    Dataset load(const std::string& text, const std::string& settings = "'validation': 0",
                 const std::string& loss = "cross_entropy") const {
        return load_dataset(
            DataSettings(model_of("{'id': 'out', 'type': 'output', 'loss': '" + loss + "'}",
                                  "'data': {'path': '" + scratch_.write("t.csv", text).string() +
                                      "', " + settings + "}")));
    }

private slots:
    void a_stray_quote_costs_no_row() {
        const Dataset data = load("size,kind\n1,\"Big\" Joe\n2,5\" nail\n3,\"Bo\"\n");
        QCOMPARE(data.spec().description.classes,
                 (std::vector<std::string>{"5\" nail", "Big Joe", "Bo"}));
    }

    void a_saved_table_equals_the_clean_one_data() {
        QTest::addColumn<QString>("text");
        QTest::newRow("clean") << "size,colour,kind\n1234.5,red,b\n-2,blue,a\n0.25,red,b\n";
        QTest::newRow("Excel in German")
            << "\ufeffsize;colour;kind\r\n1.234,5;red;b\r\n-2;blue;a\r\n0,25;red;b\r\n";
        QTest::newRow("Excel's hint")
            << "sep=;\nsize;colour;kind\n1234.5;red;b\n-2;blue;a\n0.25;red;b";
        QTest::newRow("tabs")
            << "size\tcolour\tkind\n1\u202f234,5\tred\tb\n\u22122\tblue\ta\n25 %\tred\tb\n";
        QTest::newRow("quotes") << "\"size\",\"col\nour\",\"kind\"\n\"$1,234.50\",\"red\",b\n(2), "
                                   "\"blue\",a\n.25,red,b\n";
        QTest::newRow("title")
            << "Survey of 2024, final\n\nsize,colour,kind\n1234.5,red,b\n-2,blue,a\n0.25,red,b\n";
        QTest::newRow("padded title") << "Survey;;;\n;;;\nsize;colour;kind;\n1234,5;red;b;\n;;;\n-"
                                         "2;blue;a;\n0,25;red;b;\n;;;\n";
        QTest::newRow("blanks")
            << "size , colour, kind\r 1234.5, red ,b\r\r-2, blue, a\r+2.5e-1,red\u00a0,b\r";
        QTest::newRow("index") << ",size,colour,kind\n0,1234.5,red,b\n1,-2,blue,a\n2,0.25,red,b\n";
        QTest::newRow("totals")
            << "size,colour,kind\n1234.5,red,b\n-2,blue,a\n0.25,red,b\nTotal,3,3\n";
        QTest::newRow("no header") << "1234.5,red,b\n-2,blue,a\n0.25,red,b\n";
    }

    void a_saved_table_equals_the_clean_one() {
        QFETCH(const QString, text);
        const Dataset data = load(text.toStdString());
        QCOMPARE(rows_of(data), (Rows{{1234.5, 0, 1, 1}, {-2, 1, 0, 0}, {0.25, 0, 1, 1}}));
        QCOMPARE(data.spec().description.classes, (std::vector<std::string>{"a", "b"}));
    }

    void a_data_frames_index_is_no_input() {
        QCOMPARE(rows_of(load(",x,y\n1.1,5,a\n1.2,6,b\n2.1,5,b\n")),
                 (Rows{{5, 0}, {6, 1}, {5, 1}}));
        VERIFY_REJECTS(load(",y\n1,5\n2,6\n3,8\n"), "has no column to learn from");
    }

    void the_loss_says_whether_whole_numbers_are_classes() {
        const std::string text = "grade,x\n10,1\n-1,2\n3.0,3\n3,4\n";
        const std::string settings = "'validation': 0, 'target': 'grade'";
        QCOMPARE(load(text, settings).spec().description.classes,
                 (std::vector<std::string>{"-1", "3", "10"}));
        QCOMPARE(rows_of(load(text, settings)), (Rows{{1, 2}, {2, 0}, {3, 1}, {4, 1}}));
        QCOMPARE(rows_of(load(text, settings, "mse")), (Rows{{1, 10}, {2, -1}, {3, 3}, {4, 3}}));
    }

    void a_missing_number_is_the_mean_of_the_training_split_alone() {
        const Dataset data = load("x,y\n1,0\n10,0\n100,0\n1000,0\n1e4,0\nNA,0\n1e5,1\n1e6,1\n",
                                  "'validation': 0.25");
        double sum = 0;
        for (std::int64_t row = 0; row < data.size(Split::training); ++row) {
            sum += data.sample(Split::training, row).exact_input.front();
        }
        // A value that is the mean leaves the mean as it is.
        QCOMPARE(data.spec().description.columns.front().fill, sum / 6);
        QCOMPARE(data.size(Split::validation), 2);
    }

    void names_are_left_out_and_name_the_rows() {
        const std::string text = "who,zip,x,y\nAda,1,1,0\nBo,2,2,1\nCy,1,3,0\nDi,2,4,1\nEd,1,5,0\n";
        const Dataset data = load(text, "'validation': 0, 'categorical': 'zip', 'ignore': ['x']");
        QCOMPARE(rows_of(data).at(1), (std::vector<float>{0, 1, 1}));
        QCOMPARE(data.name(Split::training, 1), "Bo (line 3)");
        QVERIFY(std::ranges::any_of(data.notes(), [](const std::string& note) {
            return note.starts_with("Column 'who' is left out");
        }));
    }

    void mistakes_name_the_line_and_the_cause() {
        const std::string bad = "x,y\n1,a\n2 kg,b\n\n3,\n4,a,5\n6,b\n";
        VERIFY_REJECTS(load(bad), "line 3: '2 kg' in column 'x' is not a number");
        VERIFY_REJECTS(load(bad), "line 5: has no value for the target, 'y'");
        VERIFY_REJECTS(load(bad), "line 6: has 3 cells, but the table has 2 columns");
        const Dataset rest = load(bad, "'validation': 0, 'skip_unreadable': true");
        QCOMPARE(rows_of(rest), (Rows{{1, 0}, {6, 1}}));
        QCOMPARE(rest.unreadable().count, 3);

        VERIFY_REJECTS(load("x,y\n1,a\n2,\"b\n3,a\n"), "line 3: a quote opens here");
        VERIFY_REJECTS(load("x,x,y\n1,2,a\n"), "line 1: two columns are called 'x'");
        VERIFY_REJECTS(load("x,y\n1,a\n2,a\n"), "has only one class, 'a'");
        VERIFY_REJECTS(load("x,y\n"), "has no rows");
        VERIFY_REJECTS(load("\n"), "is empty");
        VERIFY_REJECTS(load("x,kind\n1,a\n", "'target': 'knid'"), "did you mean 'kind'?");
    }

    void a_number_that_may_be_either_is_not_guessed() {
        const std::string text = "x;y\n1.234;a\n2;b\n";
        VERIFY_REJECTS(load(text), "line 2: '1.234' in column 'x' may have decimals or thousands");
        QCOMPARE(rows_of(load(text, "'validation': 0, 'decimal': 'comma'"))[0][0], 1234);
        QCOMPARE(rows_of(load(text, "'validation': 0, 'decimal': 'point'"))[0][0], 1.234f);
        for (const char* cell : {"1,23", "12,34,56", "0,123", "1e999", "inf", "--1", "$", "1 2"}) {
            QVERIFY2(!parse_quantity(cell, '.'), cell);
        }
    }

    void short_decimals_are_rounded_as_the_library_rounds_them() {
        Random random(0, "decimals");
        for (int count = 0; count < 20'000; ++count) {
            std::string text = std::to_string(random.next() >> (10 + random.below(54)));
            text.insert(random.below(std::ssize(text) + 1), ".");
            text.insert(0, count % 2 == 0 ? "" : "-");
            double expected = 0;
            std::from_chars(text.data(), text.data() + text.size(), expected);
            QVERIFY2(parse_finite(text) == expected, text.c_str());
        }
        for (const char* text : {"", "-", ".", "-.", "1.2.3", "1-"}) {
            QVERIFY2(!parse_finite(text), text);
        }
    }

    void text_that_is_written_stays_text() {
        QCOMPARE(format_text_cell("=SUM(A1)"), "'=SUM(A1)");
        QCOMPARE(format_text_cell("-1"), "-1");
        QCOMPARE(format_text_cell("a \"b\", c"), "\"a \"\"b\"\", c\"");
    }
};

TIDEMARK_SUITE(tables, TestTables)
#include "test_tables.moc"
