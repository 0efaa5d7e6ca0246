#include "engine/blocks/catalogue.h"
#include "engine/model/data_settings.h"
#include "engine/model/model_file.h"
#include "engine/model/property_text.h"
#include "engine/support/json.h"
#include "tests/support/checks.h"
#include "tests/support/files.h"
#include "tests/support/models.h"
#include "tests/support/random_models.h"
#include "tests/support/suite.h"

using namespace tidemark;
using namespace tidemark::testing;

class TestModelFile : public QObject {
    Q_OBJECT

private slots:
    void sources_default_to_the_node_before() {
        const Model model = model_of(R"({'id': 'a', 'type': 'input'},
            {'id': 'g', 'type': 'group', 'result': 'p', 'nodes': [
                {'id': 'p', 'type': 'flatten'}, {'id': 'q', 'type': 'flatten'}]},
            {'id': 'loose', 'type': 'flatten', 'from': []},
            {'id': 'sum', 'type': 'add', 'from': ['late', 'a']},
            {'id': 'late', 'type': 'flatten', 'from': ['g']})");
        using NodeIds = std::vector<std::string>;
        const Graph& inner = model.graph.find("g")->lists.at("nodes");
        QCOMPARE(model.graph.find("a")->sources, NodeIds{});
        QCOMPARE(model.graph.find("g")->sources, NodeIds{"a"});
        QCOMPARE(model.graph.find("loose")->sources, NodeIds{});
        QCOMPARE(inner.find("p")->sources, NodeIds{"in"});
        QCOMPARE(inner.find("q")->sources, NodeIds{"p"});
        QCOMPARE(inner.result, "p");
        QCOMPARE(dependency_order(model.graph), (std::vector<std::size_t>{0, 1, 2, 4, 3}));
        QCOMPARE(parse_model(format_model(model)), model);
    }

    void models_survive_writing_and_reading() {
        for (std::uint64_t seed = 0; seed < 50; ++seed) {
            Model model = random_model(seed);
            model.name = "naïve \"model\"\n";
            model.graph.nodes[1].label = "<b>\\ 100%";
            model.graph.nodes[1].position = {-12.5, 40};
            QCOMPARE(parse_model(format_model(model)), model);
        }
    }

    void a_byte_order_mark_and_windows_line_ends_change_nothing() {
        QString text = as_text(contents(project_file("resources/workloads/resnet-32.json")));
        QCOMPARE(parse_model("\xEF\xBB\xBF" + text.replace("\n", "\r\n").toStdString()),
                 workload("resnet-32"));
    }

    void json_is_read_as_the_library_reads_it() {
        for (const char* name :
             {"resources/schema/model.schema.json", "tests/releases/version-1/run/model.json"}) {
            QVERIFY(parse_json(contents(project_file(name))) ==
                    Json::parse(contents(project_file(name))));
        }
        QCOMPARE(parse_json(R"({"b": [], "a": {}, "": [null, true, -1, 0.5]})").dump(),
                 R"({"b":[],"a":{},"":[null,true,-1,0.5]})");
    }

    void settings_have_their_defaults() {
        const Model model =
            model_of("", "'training': {'batch': 64.0}, 'memory': {'budget': '1.5 MiB'}");
        const TrainingSettings training(model);
        QCOMPARE(training.batch, 64);
        QCOMPARE(training.epochs, 10);
        QCOMPARE(training.optimizer, Optimizer::adam);
        QCOMPARE(training.learning_rate, 0.001);
        QCOMPARE(DataSettings(model).validation, 0.1);
        QCOMPARE(memory_budget(model), 1'572'864);
        QCOMPARE(memory_budget(model_of("", "'memory': {'budget': 4096}")), 4096);
        QCOMPARE(memory_budget(model_of("", "'memory': {'budget': null}")), std::nullopt);
    }

    void mistakes_are_named_data() {
        QTest::addColumn<QString>("text");
        QTest::addColumn<QString>("message");
        const auto row = [](const std::string& text, const char* message) {
            QTest::newRow(message) << as_text(text) << message;
        };
        row("", "not valid JSON");
        row("{\n\"a\": }", "line 2");
        row("[1]", "not a Tidemark model");
        row(std::string(10'000, '['), "levels deep");
        row(R"({"format": "tidemark-model", "nodes": []})", "needs \"version\"");
        row(R"({"format": "tidemark-model", "version": 2, "novel": 1})", "format version 2");
        row(R"({"format": "tidemark-model", "version": 1})", "needs 'nodes'");
        row(model_text("", "'trainig': {}"), "unknown key 'trainig'; did you mean 'training'?");
        row(model_text("", "'training': {'bach': 1}"),
            "training: unknown property 'bach'; did you mean 'batch'?");
        row(model_text("", "'training': {'batch': 0}"), "'batch' must be a whole number from 1");
        row(model_text("", "'training': {'lr': '0.1'}"), "'lr' must be a number");
        row(model_text("", "'training': {'lr': 1, 'lr': 2}"), "'lr' appears twice");
        row(model_text("", "'memory': {'budget': '96 MiBs'}"), "'budget' must be a size");
        row(model_text("", "'frozen': {'blocks': [3]}"), "'frozen' is damaged");
        row(model_text("", "'frozen': {'blocks': [{'id': 'a', 'inputs': [], 'output': [1e30]}]}"),
            "'frozen' is damaged: 1e+30 is not a size");
        row(R"({"format": "tidemark-model", "version": 18446744073709551615})",
            "format version 1844");
        row(model_text("{'type': 'input'}"), "block number 1 of 'nodes': needs 'id'");
        row(model_text("{'id': 'a'}"), "block 'a': needs 'type'");
        row(model_text("{'id': 'a.b', 'type': 'input'}"), "block 'a.b': an id is made of");
        row(model_text("{'id': 'a', 'type': 'input'}, {'id': 'a', 'type': 'add'}"), "two blocks");
        row(model_text("{'id': 'a', 'type': 'add', 'from': 'b'}"), "'from' must be a list");
        row(model_text("{'id': 'a', 'type': 'add', 'position': [1]}"), "'position' must be");
        row(model_text("{'id': 'a', 'type': 'conv', 'kernel': {}}"),
            "block 'a': 'kernel': must be");
        row(model_text("{'id': 'z', 'type': 'add', 'from': ['b']}, {'id': 'b', 'type': 'add', "
                       "'from': ['b']}"),
            "block 'b' feeds itself");
        row(model_text("{'id': 'g', 'type': 'group', 'nodes': [{'id': 'a', 'type': 'add', 'from': "
                       "['inn']}]}"),
            "block 'g.a': unknown source 'inn'; did you mean 'in'?");
        row(model_text("{'id': 'g', 'type': 'group', 'nodes': [], 'result': 'r'}"),
            "block 'g': unknown result 'r'");
        row(model_text("{'id': 'g', 'type': 'group', 'nodes': [{'id': 'in', 'type': 'add'}]}"),
            "the list's input");
    }

    void mistakes_are_named() {
        QFETCH(const QString, text);
        QFETCH(const QString, message);
        VERIFY_REJECTS(parse_model(text.toStdString()), message);
    }

    void typed_values_are_read_as_people_write_them() {
        const PropertySpecs& conv = find_block("conv")->properties;
        const auto typed = [&](const char* name, const char* text) {
            return to_json_text(from_text(*find_spec(conv, name), text));
        };
        QCOMPARE(typed("kernel", " 3 "), "3");
        for (const char* text : {"3,5", "3, 5", "3x5", "3 × 5", "[3, 5]", "(3, 5)"}) {
            QCOMPARE(typed("kernel", text), "[3, 5]");
        }
        QCOMPARE(typed("padding", "[1, 2], 1"), "[[1, 2], 1]");
        QCOMPARE(typed("padding", "Same"), "\"same\"");
        QCOMPARE(typed("channels", "1e2"), "100");
        QCOMPARE(typed("channels", "3 2"), "\"3 2\"");
        const PropertyValue one_pair = PropertyValue::List{PropertyValue(Shape{1, 2})};
        QCOMPARE(from_text(*find_spec(conv, "padding"), to_text(one_pair)), one_pair);
    }

    void a_moved_model_means_the_same_data() {
        const Model model = model_of("", "'data': {'path': 'sets/a.npz'}");
        QCOMPARE(DataSettings(moved(model, "/none/a", "/none/b")).path, "../a/sets/a.npz");
        QCOMPARE(DataSettings(anchored(model, "/none/a")).path, "/none/a/sets/a.npz");
    }
};

TIDEMARK_SUITE(model_file, TestModelFile)
#include "test_model_file.moc"
