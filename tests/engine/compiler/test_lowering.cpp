#include <cmath>

#include "engine/backends/reference/reference_backend.h"
#include "engine/blocks/catalogue.h"
#include "engine/compiler/compile.h"
#include "engine/compiler/frontend/freeze.h"
#include "engine/model/model_file.h"
#include "engine/model/property_text.h"
#include "tests/support/checks.h"
#include "tests/support/models.h"
#include "tests/support/suite.h"

using namespace tidemark;
using namespace tidemark::testing;

namespace {

DataSpec images() {
    return data_spec({3, 8, 6}, {.classes = {"a", "b", "c", "d"}}, 50);
}

Model lazy_model() {
    return model_of(R"({'id': 'x', 'type': 'input'},
        {'id': 'stray', 'type': 'batch_norm'},
        {'id': 'conv', 'type': 'conv', 'channels': 5, 'kernel': [4, 3], 'padding': 'same', 'from': ['x']},
        {'id': 'flat', 'type': 'flatten'},
        {'id': 'logits', 'type': 'dense', 'features': 'auto'},
        {'id': 'out', 'type': 'output', 'loss': 'cross_entropy'})");
}

}  // namespace

class TestLowering : public QObject {
    Q_OBJECT

private slots:
    void initializers_draw_from_their_distributions() {
        constexpr int draws = 40'000;
        // The mean of the values to a power.
        const auto moment = [](Initializer initializer, int power) {
            Random random(0, "draws");
            double sum = 0;
            for (int draw = 0; draw < draws; ++draw) {
                sum += std::pow(initializer.draw(random), power);
            }
            return sum / draws;
        };
        QCOMPARE(moment(Initializer::constant(3), 2), 9.0);
        QVERIFY(std::abs(moment(Initializer::uniform(3), 1)) < 0.05);
        QVERIFY(std::abs(moment(Initializer::uniform(3), 2) - 3) < 0.05);
        QVERIFY(std::abs(moment(Initializer::normal(2), 1)) < 0.05);
        QVERIFY(std::abs(moment(Initializer::normal(2), 2) - 4) < 0.1);
        QVERIFY(std::abs(moment(Initializer::normal(2), 4) - 48) < 3);
    }

    void the_workloads_have_pytorchs_parameter_counts() {
        QCOMPARE(analyze(workload("mlp"), nullptr).parameters, 535'818);
        QCOMPARE(analyze(workload("small-cnn"), nullptr).parameters, 421'738);
        QCOMPARE(analyze(workload("resnet-32"), nullptr).parameters, 466'714);
    }

    void weights_have_state_dict_names() {
        const Plan plan = compile(workload("resnet-32"), nullptr, ReferenceBackend());
        QCOMPARE(plan.persistent_tensors.at("stage0.4.conv1.weight").value.type.shape,
                 (Shape{16, 16, 3, 3}));
        QCOMPARE(plan.persistent_tensors.at("down1.0.skip.weight").value.type.shape,
                 (Shape{32, 16, 1, 1}));
        QCOMPARE(plan.persistent_tensors.at("bn.running_var").value.role, Role::statistic);
        QCOMPARE(plan.persistent_tensors.at("logits.weight").value.type.shape, (Shape{10, 64}));
    }

    void shapes_follow_the_input_in_any_rank() {
        const auto output = [](const Shape& input, const std::string& block) {
            return analyze(network(input, "{'id': 'b', 'type': " + block + "}"), nullptr)
                .nodes.at("b")
                .output;
        };
        const std::string conv = "'conv', 'channels': 4, 'kernel': 3";
        QCOMPARE(output({2, 9}, conv), (Shape{4, 7}));
        QCOMPARE(output({2, 9, 8, 7}, conv + ", 'stride': [1, 2, 3]"), (Shape{4, 7, 3, 2}));
        QCOMPARE(output({2, 9, 8}, conv + ", 'padding': [[1, 2], 1], 'dilation': 2"),
                 (Shape{4, 8, 6}));
        QCOMPARE(output({2, 9, 8}, conv + ", 'padding': 'same', 'stride': 2"), (Shape{4, 5, 4}));
        QCOMPARE(output({2, 9, 8}, "'max_pool', 'kernel': 2"), (Shape{2, 4, 4}));
        QCOMPARE(output({2, 9, 8}, "'global_avg_pool'"), Shape{2});
        QCOMPARE(output({2, 9, 8}, "'group', 'nodes': []"), (Shape{2, 9, 8}));
    }

    void a_new_block_of_any_type_is_well_formed() {
        for (const Block& block : catalogue()) {
            QVERIFY2(find_faults(new_node(block)).empty(), std::string(block.type).c_str());
        }
    }

    void a_mistake_is_marked_on_the_first_block_it_breaks_data() {
        QTest::addColumn<QString>("block");
        QTest::addColumn<QString>("message");
        const auto row = [](const char* block, const char* message) {
            QTest::newRow(message) << block << message;
        };
        row("'convv'", "block 'b': unknown type 'convv'; did you mean 'conv'?");
        row("'max_pool', 'kernel': 2, 'strides': 1",
            "unknown property 'strides'; did you mean 'stride'?");
        row("'conv', 'kernel': 3", "needs 'channels'");
        row("'conv', 'kernel': 3, 'channels': 2.5",
            R"('channels' must be "auto", "in", "in*N" or a whole)");
        row("'conv', 'kernel': 9, 'channels': 2", "the kernel spans 9, but its input [3, 8, 6]");
        row("'conv', 'kernel': [3], 'channels': 2",
            "'kernel' has 1 value, but the input [3, 8, 6] has 2");
        row("'conv', 'kernel': 1, 'channels': 2, 'groups': 2", "2 groups do not divide");
        row("'conv', 'kernel': 1, 'channels': 2, 'dims': 3", "pins it to 3-D");
        row("'conv', 'kernel': 1, 'channels': 'auto'", "there is no data");
        row("'conv', 'kernel': 1, 'channels': 1, 'padding': 1000000000", "over the limit");
        row("'dense', 'features': 2", "expects [C], but receives [3, 8, 6]; put a flatten");
        row("'max_pool', 'kernel': 2, 'padding': 2", "more than half of the kernel");
        row("'add'", "needs at least 2 sources");
        row("'flatten', 'from': ['x', 'x']", "takes 1 source, but has 2");
        row("'flatten', 'from': []", "nothing is connected");
        row("'flatten', 'nodes': []", "unknown list 'nodes'");
        row("'group'", "needs 'nodes'");
        row("'group', 'nodes': [{'id': 'i', 'type': 'input'}]",
            "block 'b.i': an input block cannot be");
        row("'group', 'repeat': 3, 'nodes': [{'id': 'p', 'type': 'max_pool', 'kernel': 2}]",
            "block 'b.p': the kernel spans 2");
        row("'group', 'nodes': [{'id': 'p', 'type': 'flatten'}, {'id': 's', 'type': 'add', 'from': "
            "['in', 'p']}]",
            "block 'b.s': expects sources of one shape, but receives [3, 8, 6] and [144]");
        row("'group', 'repeat': 100000, 'nodes': [{'id': 'g', 'type': 'group', 'repeat': 100000, "
            "'nodes': []}]",
            "more than 200,000 blocks");
    }

    void a_mistake_is_marked_on_the_first_block_it_breaks() {
        QFETCH(const QString, block);
        QFETCH(const QString, message);
        const Model model =
            network({3, 8, 6}, "{'id': 'b', 'type': " + block.toStdString() +
                                   "}, {'id': 'next', 'type': 'dense', 'features': 1}");
        Diagnostics errors = analyze(model, nullptr).diagnostics;
        std::erase_if(errors,
                      [](const Diagnostic& found) { return found.severity != Severity::error; });
        QCOMPARE(errors.size(), 1);
        VERIFY_CONTAINS(to_string(errors.front()), message);
    }

    void a_block_that_leads_nowhere_is_left_out_with_a_warning() {
        const DataSpec data = images();
        const Lowering lowering = analyze(lazy_model(), &data);
        QCOMPARE(lowering.diagnostics.size(), 1);
        QCOMPARE(lowering.diagnostics.front().severity, Severity::warning);
        QCOMPARE(lowering.nodes.at("stray").output, (Shape{3, 8, 6}));
        QCOMPARE(lowering.parameters, 5 * 3 * 4 * 3 + 5 + 4 * 240 + 4);
        QVERIFY(!compile(lazy_model(), &data, ReferenceBackend())
                     .persistent_tensors.contains("stray.running_mean"));
    }

    void the_model_is_checked_against_its_data() {
        const DataSpec data = images();
        const auto check = [&](const Model& model) {
            reject_errors(analyze(model, &data).diagnostics);
        };
        const std::string head =
            "{'id': 'f', 'type': 'flatten'}, {'id': 'fc', 'type': 'dense', 'features': 3}";
        VERIFY_REJECTS(check(workload("mlp")),
                       "block 'x': expects samples of [1, 28, 28], but the data's are [3, 8, 6]");
        VERIFY_REJECTS(check(network({3, 8, 6}, head, "", "cross_entropy")),
                       "block 'out': receives [3], but the data's 4 classes need [4]");
        VERIFY_REJECTS(check(network({3, 8, 6}, head)), "but the data's targets are [1]");
    }

    void freezing_resolves_every_lazy_value() {
        const DataSpec data = images();
        const Model frozen = freeze(lazy_model(), &data);
        const auto stated = [&](const char* id, const char* name) {
            return to_json_text(frozen.graph.find(id)->properties.at(name));
        };
        QCOMPARE(stated("x", "shape"), "[3, 8, 6]");
        QCOMPARE(stated("conv", "padding"), "[[1, 2], 1]");
        QCOMPARE(stated("logits", "features"), "4");
        QCOMPARE(frozen.description->classes, data.description.classes);
        QCOMPARE(parse_model(format_model(frozen)), frozen);
        QCOMPARE(freeze(frozen, nullptr), frozen);

        Model tampered = frozen;
        tampered.graph.find("conv")->properties["channels"] = 6;
        VERIFY_REJECTS(freeze(tampered, nullptr),
                       "block 'conv': its shapes or weights are not those");
        tampered = frozen;
        tampered.description->normalization = {{0}, {1}};
        VERIFY_REJECTS(freeze(tampered, nullptr), "each of the input's 3 channels");
    }
};

TIDEMARK_SUITE(lowering, TestLowering)
#include "test_lowering.moc"
