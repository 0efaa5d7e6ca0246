#include "engine/backends/cpu/cpu_backend.h"
#include "engine/blocks/catalogue.h"
#include "engine/blocks/presets.h"
#include "engine/blocks/reference.h"
#include "engine/compiler/frontend/freeze.h"
#include "engine/model/edits.h"
#include "engine/model/model_file.h"
#include "engine/runtime/weights.h"
#include "engine/train/benchmark.h"
#include "tests/support/checks.h"
#include "tests/support/files.h"
#include "tests/support/models.h"
#include "tests/support/suite.h"
#include "tests/support/weights.h"

using namespace tidemark;
using namespace tidemark::testing;

namespace {

Model single(const Shape& input, const std::string& block) {
    return network(input, "{'id': 'b', 'type': " + block + "}");
}

Model nested_model() {
    return network({4, 6}, R"(
        {'id': 'a', 'type': 'conv', 'channels': 4, 'kernel': 3, 'padding': 'same', 'bias': false},
        {'id': 'stage', 'type': 'group', 'repeat': 2, 'nodes': [
            {'id': 'bn', 'type': 'batch_norm'},
            {'id': 'body', 'type': 'reversible', 'f': [
                {'id': 'conv', 'type': 'conv', 'channels': 'in', 'kernel': 1},
                {'id': 'bn', 'type': 'batch_norm'}]},
            {'id': 'sum', 'type': 'add', 'from': ['bn', 'body']}]})");
}

}  // namespace

class TestBlocks : public QObject {
    Q_OBJECT

private slots:
    void the_reference_page_is_up_to_date() {
        QVERIFY2(contents(project_file("docs/blocks.md")) == block_reference(),
                 "run: build/bin/tidemark blocks > docs/blocks.md");
    }

    void every_workload_trains_within_its_plan() {
        const CpuBackend cpu;
        int count = 0;
        for (const auto& entry :
             std::filesystem::directory_iterator(project_file("resources/workloads"))) {
            Model model = workload(entry.path().stem().string());
            model.training["batch"] = std::min<std::int64_t>(TrainingSettings(model).batch, 2);
            model.training["lr"] = 1e-4;
            Trainer trainer({model}, nullptr, cpu);
            const Batch batch = random_batch(trainer.plan(), 0);
            const double first = trainer.train(batch, 1).loss;
            const StepReport second = trainer.train(batch, 1);
            QVERIFY2(second.loss < first, entry.path().c_str());
            QCOMPARE(second.measured_peak_bytes, trainer.plan().peak_bytes);
            ++count;
        }
        QCOMPARE(count, 13);
    }

    void an_input_that_does_not_suit_is_an_error_on_the_block() {
        const std::vector<std::tuple<Shape, std::string, std::string>> cases{
            {{3, 4, 5}, "'lstm1', 'hidden': 2", "expects [C, L], but receives [3, 4, 5]"},
            {{3}, "'lstm1to0', 'hidden': 2", "expects [C, L], but receives [3]"},
            {{3, 4}, "'lstm2', 'hidden': 2", "expects [C, H, W], but receives [3, 4]"},
            {{3, 4, 5, 6}, "'lstm2to1', 'hidden': 2", "expects [C, H, W]"},
            {{3}, "'depthwise_conv', 'kernel': 3", "expects [C, L], [C, H, W] or [C, D, H, W]"},
            {{3, 4}, "'dropout', 'dims': 2", "'dims' pins it to 2-D"},
            {{6, 4}, "'group_norm', 'groups': 4", "4 groups do not divide its 6 channels"},
            {{6, 4}, "'reshape', 'shape': [5, -1]", "the 24 values of [6, 4] do not fill [5, -1]"},
            {{6, 4}, "'reshape', 'shape': [-1, -1]", "'shape' takes sizes from 1"},
            {{6, 4}, "'slice', 'start': 2, 'count': 5", "[6, 4] has no channel 6"},
            {{6, 4}, "'slice', 'start': 7", "[6, 4] has no channel 7"},
            {{6, 4}, "'channel_shuffle', 'groups': 4", "4 groups do not divide its 6 channels"},
            {{6, 4, 5}, "'space_to_depth'", "a factor of 2 does not divide"},
            {{6, 4, 5}, "'depth_to_space'", "expects a multiple of 4 channels"},
            {{2, 4},
             "'conv_transpose', 'channels': 2, 'kernel': 3, 'output_padding': 1",
             "an 'output_padding' of 1 must be less"},
            {{2, 1},
             "'conv_transpose', 'channels': 2, 'kernel': 2, 'padding': 1",
             "its padding cuts off all"},
            {{2, 4},
             "'conv_transpose', 'channels': 2, 'kernel': 1, 'stride': 2, 'padding': 'same'",
             "a kernel that spans 1 cannot"},
            {{2, 4}, "'conv', 'channels': 'in*0', 'kernel': 1", "'channels' must be"},
            {{2, 4}, "'upsample', 'scale': [2, 2]", "'scale' has 2 values"},
        };
        for (const auto& [input, block, message] : cases) {
            VERIFY_CONTAINS(errors_of(single(input, block)), "block 'b': " + message);
        }
        for (const std::string type : {"multiply", "concat"}) {
            VERIFY_CONTAINS(
                errors_of(network(
                    {2, 4},
                    "{'id': 'pool', 'type': 'max_pool', 'kernel': 2}, {'id': 'b', 'type': '" +
                        type + "', 'from': ['x', 'pool']}")),
                "but receives [2, 4] and [2, 2]");
        }
    }

    void binary_cross_entropy_refuses_targets_beyond_one() {
        const Model model = network({3}, "{'id': 'fc', 'type': 'dense', 'features': 1}", "",
                                    "binary_cross_entropy");
        DataSpec data = data_spec({3}, {.max = 1, .classes = {"0", "1"}});
        QVERIFY(analyze(model, &data).diagnostics.empty());
        data = data_spec({3}, {.max = 2, .classes = {"0", "1", "2"}});
        VERIFY_REJECTS(reject_errors(analyze(model, &data).diagnostics), "are from 0 to 2");
    }

    void auto_tells_labels_by_position_from_several_labels_for_each_sample() {
        const auto resolved = [](const Shape& input, const Shape& target,
                                 const std::string& block) {
            const DataSpec data =
                data_spec(input, {.shape = target, .max = 1, .classes = {"0", "1"}});
            return analyze(single(input, block), &data).nodes.at("b").output.front();
        };
        const std::string dense = "'dense', 'features': 'auto'";
        const std::string conv = "'conv', 'channels': 'auto', 'kernel': 1";
        QCOMPARE(resolved({7}, {}, dense), 2);
        QCOMPARE(resolved({7}, {1}, dense), 2);
        QCOMPARE(resolved({7}, {5}, dense), 5);
        QCOMPARE(resolved({7, 3, 4}, {3, 4}, conv), 2);
        QCOMPARE(resolved({7, 3, 4}, {5, 3, 4}, conv), 5);
    }

    void a_frozen_model_keeps_the_classes_that_new_data_lacks() {
        DataSpec data = data_spec({7}, {.classes = {"0", "1", "2"}});
        const Model frozen = freeze(single({7}, "'dense', 'features': 'auto'"), &data);
        data = data_spec({7}, {.classes = {"0", "1"}});
        QCOMPARE(freeze(frozen, &data).description->classes.size(), 3);
    }

    void depthwise_equals_a_convolution_with_a_group_for_each_channel() {
        const std::string window =
            "'kernel': [5, 2], 'stride': [1, 2], 'dilation': [1, 2], 'padding': 2";
        const CpuBackend cpu;
        QVERIFY(weights_after(single({5, 7, 9}, "'depthwise_conv', 'multiplier': 3, " + window),
                              cpu, 2) ==
                weights_after(single({5, 7, 9}, "'conv', 'channels': 15, 'groups': 5, " + window),
                              cpu, 2));
    }

    void nested_presets_suit_any_input_and_freeze_to_numbers() {
        int count = 0;
        for (const Preset& preset : presets()) {
            if (preset.node.lists.empty() || preset.section == "Lazy") {
                continue;
            }
            ++count;
            const bool halves_sizes = preset.title == "U-Net stage";
            for (const Shape& input : halves_sizes ? std::array{Shape{8, 8}, Shape{24, 6, 4, 2}}
                                                   : std::array{Shape{8, 9}, Shape{24, 5, 4, 3}}) {
                Model model = single(input, "'flatten'");
                model.graph.nodes[1] = preset.node;
                model.graph.nodes[1].id = std::string("b");
                model.graph.nodes[1].sources = {"x"};
                const Model frozen = freeze(model, nullptr);
                QCOMPARE(analyze(frozen, nullptr).nodes.at("b").output, input);
                QVERIFY(!as_text(format_model(frozen)).contains(": \"in*") &&
                        !as_text(format_model(frozen)).contains(": \"in\""));
            }
        }
        QCOMPARE(count, 9);
    }

    void a_selects_position_is_saved_beside_its_cards() {
        Model model = single({3, 4}, "'select', 'position': -2");
        model.graph.nodes[1].position = {10, 20};
        QVERIFY(parse_model(format_model(model)).graph == model.graph);
        model.graph.nodes[1].properties.clear();
        QVERIFY(parse_model(format_model(model)).graph == model.graph);
    }

    void a_size_from_the_lists_input_is_the_same_in_every_repeat() {
        const Model model = single(
            {3, 4},
            "'group', 'nodes': [{'id': 'c', 'type': 'conv', 'channels': 'in*2', 'kernel': 1}]");
        QCOMPARE(analyze(model, nullptr).nodes.at("b").output, (Shape{6, 4}));
        VERIFY_CONTAINS(errors_of(with_property(model, "group", "repeat", 2)),
                        "block 'b.c': 'channels' comes to 6 in the first repeat and to 12");
    }

    void weights_resolve_auto_and_then_all_train() {
        const std::string nodes = R"({'id': 'up', 'type': 'group', 'nodes': [
                {'id': 't', 'type': 'conv_transpose', 'channels': 6, 'groups': 2, 'kernel': 2}]},
            {'id': 'flat', 'type': 'flatten'}, {'id': 'fc', 'type': 'dense', 'features': 6})";
        const CpuBackend cpu;
        const Model stated = network({4, 3}, nodes);
        const Weights start = weights_after(stated, cpu, 0);
        Model lazy = with_property(with_property(stated, "dense", "features", "auto"),
                                   "conv_transpose", "channels", "auto");
        VERIFY_CONTAINS(errors_of(lazy), "no data to take it from");
        resolve_from_weights(lazy.graph, types_of(start));
        QVERIFY(lazy == stated);
        for (const auto& [name, tensor] : weights_after(lazy, cpu, 1)) {
            QVERIFY2(tensor != start.at(name), name.c_str());
        }
    }

    void dropout_draws_anew_for_each_step_seed_and_block() {
        // With no weights, the loss shows the mask alone.
        const auto losses = [](const std::string& id, int seed) {
            Model model = network({500}, "{'id': '" + id + "', 'type': 'dropout'}");
            model.training["seed"] = seed;
            const CpuBackend cpu;
            Trainer trainer({model}, nullptr, cpu);
            const Batch batch = random_batch(trainer.plan(), 0);
            return std::array{trainer.train(batch, 1).loss, trainer.train(batch, 1).loss};
        };
        const auto usual = losses("a", 0);
        QCOMPARE(losses("a", 0), usual);
        QVERIFY(usual[0] != usual[1]);
        QVERIFY(losses("a", 1)[0] != usual[0]);
        QVERIFY(losses("b", 0)[0] != usual[0]);
    }

    void blocks_are_replaced_by_type_in_nested_lists_too() {
        Model model = nested_model();
        replace_nodes_of_type(model.graph, "conv", *find_block("depthwise_conv"));
        const Properties kept{{"kernel", 3}, {"padding", "same"}, {"bias", false}};
        QVERIFY(model.graph.find("a")->properties == kept);
        QCOMPARE(analyze(model, nullptr).blocks.at(3).weights.at("stage.0.body.0.f.conv.weight"),
                 (Shape{2, 1, 1}));

        replace_nodes_of_type(model.graph, "reversible", *find_block("group"));
        QCOMPARE(errors_of(model), "");
        QCOMPARE(analyze(model, nullptr).nodes.at("stage.body.conv").output, (Shape{4, 6}));
    }

    void blocks_are_deleted_by_type_and_the_gaps_closed() {
        Model model = nested_model();
        remove_nodes_of_type(model.graph, "batch_norm");
        const Graph& stage = *find_list(model.graph, {{"stage", "nodes"}});
        QCOMPARE(stage.find("sum")->sources, (std::vector<std::string>{"in", "body"}));
        QCOMPARE(stage.find("body")->lists.at("f").result, "conv");
        QCOMPARE(errors_of(model), "");
    }
};

TIDEMARK_SUITE(blocks, TestBlocks)
#include "test_blocks.moc"
