#include <cmath>

#include <fmt/core.h>

#include "engine/backends/cpu/cpu_backend.h"
#include "engine/backends/reference/reference_backend.h"
#include "engine/compiler/frontend/freeze.h"
#include "engine/ir/ops/linear.h"
#include "engine/model/edits.h"
#include "engine/model/model_file.h"
#include "engine/runtime/weights.h"
#include "engine/train/benchmark.h"
#include "engine/train/reconstruction.h"
#include "tests/support/checks.h"
#include "tests/support/files.h"
#include "tests/support/models.h"
#include "tests/support/random_models.h"
#include "tests/support/suite.h"
#include "tests/support/weights.h"

using namespace tidemark;
using namespace tidemark::testing;

namespace {

constexpr std::string_view branch = R"({'id': 'bn', 'type': 'batch_norm', 'activation': 'silu'},
    {'id': 'first', 'type': 'conv', 'channels': 'in', 'kernel': 3, 'padding': 1, 'activation': 'tanh'},
    {'id': 'drop', 'type': 'dropout', 'rate': 0.5},
    {'id': 'last', 'type': 'conv', 'channels': 'in', 'kernel': 1})";

Model revnet(std::string_view properties, std::string_view after = "") {
    return network({3, 10, 12},
                   fmt::format("{{'id': 'stem', 'type': 'conv', 'channels': 8, 'kernel': 1}}, "
                               "{{'id': 'body', 'type': 'reversible', {}, 'f': [{}]}}{}",
                               properties, branch, after),
                   "'training': {'batch': 8, 'optimizer': 'sgd', 'lr': 0.1}");
}

Model implemented(Model model, const char* implementation, bool keeps_input = false) {
    for (const std::string suffix : {"", "_inverse"}) {
        model = with_property(model, "reversible", "implementation" + suffix, implementation);
        model = with_property(model, "reversible", "keep_input" + suffix, keeps_input);
    }
    return model;
}

/// How far one step of any other implementation is from that of `store`.
double worst_departure(const Model& model) {
    const CpuBackend cpu;
    const Weights start = weights_after(model, cpu, 0);
    const Weights stored = weights_after(implemented(model, "store"), cpu, 1);
    double worst = 0;
    for (const char* implementation : {"gomez", "direct"}) {
        for (const bool keeps_input : {false, true}) {
            const Weights other = weights_after(implemented(model, implementation, keeps_input),
                                                cpu, 1, Reuse::planned, true);
            worst = std::max(worst, update_error(other, stored, start));
        }
    }
    return worst;
}

/// On the reference, whose kernels have no scratch to move the moment of the peak.
Bytes activation_bytes(const Model& model) {
    return find_live_peak(compile(model, nullptr, ReferenceBackend()))
        .by_kind.at(static_cast<std::size_t>(BufferKind::activations));
}

}  // namespace

class TestReversible : public QObject {
    Q_OBJECT

    /// Each unit multiplies by sigmoid(bias + 2) and adds a constant, which rounds the input away.
    RunConfig shrinking(float bias, bool keeps_input = false) {
        Model model = network(
            {4, 6}, R"({'id': 'body', 'type': 'reversible', 'repeat': 40, 'coupling': 'affine',
            'f': [{'id': 'c', 'type': 'conv', 'channels': 'in*2', 'kernel': 1}]})");
        model = with_property(model, "reversible", "keep_input", keeps_input);
        Weights weights = weights_after(model, cpu_, 0);
        for (auto& [name, tensor] : weights) {
            if (name.ends_with("bias")) {
                tensor = Tensor({4}, {0.3f, bias, -0.2f, bias});
            } else {
                std::ranges::fill(tensor.floats(), 0.0f);
            }
        }
        save_safetensors(scratch_ / "weights", weights);
        return {model, "m.json", scratch_ / "weights"};
    }

    static StepReport step(Trainer& trainer) {
        return trainer.train(random_batch(trainer.plan(), 0), 1);
    }

    CpuBackend cpu_;
    Scratch scratch_;

private slots:
    void random_graphs_have_the_same_gradients_under_every_implementation() {
        int with_reversible = 0;
        int with_inverse = 0;
        for (std::uint64_t seed = 0; seed < 40; ++seed) {
            const Model model = random_model(seed);
            const QString text = as_text(format_model(model));
            if (text.contains("reversible")) {
                ++with_reversible;
                with_inverse += text.contains("\"of\"") ? 1 : 0;
                const double error = worst_departure(model);
                QVERIFY2(error < 1e-4, qPrintable(QString("seed %1: %2").arg(seed).arg(error)));
            }
        }
        QVERIFY(with_reversible >= 20 && with_inverse >= 5);
    }

    void recomputation_reuses_the_dropout_mask_and_moves_the_statistics_once() {
        const Model model = revnet("'repeat': 3");
        QVERIFY(worst_departure(model) < 1e-4);
        const Weights stored = weights_after(implemented(model, "store"), cpu_, 1);
        for (const char* implementation : {"gomez", "direct"}) {
            const Weights recomputed = weights_after(implemented(model, implementation), cpu_, 1);
            for (const char* name : {"body.0.f.bn.running_mean", "body.2.g.bn.running_var"}) {
                QVERIFY(recomputed.at(name) == stored.at(name));
                QVERIFY(recomputed.at(name) != weights_after(model, cpu_, 0).at(name));
            }
        }
    }

    void a_dropped_tensor_stays_valid_for_another_reader() {
        QVERIFY(worst_departure(revnet(
                    "'repeat': 2",
                    fmt::format(", {{'id': 'next', 'type': 'reversible', 'f': [{}]}}, {{'id': "
                                "'gate', 'type': 'multiply', 'from': ['stem', 'body', 'next']}}",
                                branch))) < 1e-4);
    }

    void branches_run_once_twice_or_three_times() {
        for (const auto& [implementation, runs] :
             {std::pair{"store", 1}, {"gomez", 2}, {"direct", 3}}) {
            const Plan plan =
                compile(implemented(revnet("'repeat': 2"), implementation), nullptr, cpu_);
            QCOMPARE(std::ranges::count_if(unfused_instructions(plan),
                                           [](const Instruction& instruction) {
                                               return instruction.origin.instance ==
                                                          "body.1.f.first" &&
                                                      instruction.op.is<ops::Conv>();
                                           }),
                     runs);
        }
    }

    void activation_memory_does_not_grow_with_the_repeats() {
        for (const std::string coupling :
             {"'coupling': 'additive'", "'coupling': 'affine', 'adapter': 'naive'"}) {
            for (const char* after : {"", ", {'id': 'back', 'type': 'inverse', 'of': 'body'}"}) {
                const Model short_model = revnet(coupling + ", 'repeat': 4", after);
                const Model long_model = revnet(coupling + ", 'repeat': 64", after);
                for (const char* implementation : {"gomez", "direct"}) {
                    QCOMPARE(activation_bytes(implemented(long_model, implementation)),
                             activation_bytes(implemented(short_model, implementation)));
                }
                const Bytes dropped = activation_bytes(long_model);
                const Bytes kept = activation_bytes(implemented(long_model, "gomez", true));
                QVERIFY(kept > 5 * dropped);
                QVERIFY(activation_bytes(implemented(long_model, "store")) > kept);
            }
        }
    }

    void halves_pass_from_block_to_block_unjoined() {
        const Plan plan = compile(
            revnet("'repeat': 3",
                   fmt::format(", {{'id': 'next', 'type': 'reversible', 'f': [{}]}}", branch)),
            nullptr, cpu_);
        std::map<std::string_view, int> counts;
        for (const Instruction& instruction : unfused_instructions(plan)) {
            counts[instruction.op.name()] += instruction.origin.phase == Phase::forward ? 1 : 0;
        }
        QCOMPARE(counts["slice"], 2);
        QCOMPARE(counts["concat"], 1);
        QVERIFY(counts["conv_accumulate"] > 0);
        QVERIFY(!counts.contains("pad"));
    }

    void the_reconstruction_error_is_measured() {
        Trainer sound(shrinking(3), nullptr, cpu_);
        const StepReport fine = step(sound);
        QVERIFY(fine.reconstruction_errors.at("body") > 0 &&
                fine.reconstruction_errors.at("body") < 1e-4);
        QVERIFY(fine.warnings.empty());
    }

    void a_block_that_drifts_stores_its_inputs_before_any_weight_suffers() {
        for (const auto& [bias, how] :
             {std::pair{-2.0f, "with a relative error"}, {-200.0f, "as NaN"}}) {
            Trainer lossy(shrinking(bias), nullptr, cpu_);
            const StepReport first = step(lossy);
            VERIFY_CONTAINS(to_string(first.warnings.at(0)),
                            std::string("block 'body': its input is rebuilt ") + how);
            VERIFY_CONTAINS(first.warnings.at(0).message, "so it stores its inputs from step 1 on");
            QVERIFY(step(lossy).warnings.empty());
            QCOMPARE(lossy.summary().last.measured_peak_bytes, lossy.planned_peak_bytes());

            Trainer keeping(shrinking(bias, true), nullptr, cpu_);
            step(keeping);
            step(keeping);
            QVERIFY(read_weights(lossy.parameters()) == read_weights(keeping.parameters()));
        }
    }

    void an_inverse_that_drifts_stores_its_inputs_too() {
        RunConfig config = shrinking(-2);
        Graph& graph = config.model.graph;
        insert_after(
            graph, "body",
            add_node(graph, {.id = "back", .type = "inverse", .properties = {{"of", "body"}}}));
        const Model kept = keeping_input(config.model, "back");
        const Plan plan = compile(kept, nullptr, cpu_);
        QCOMPARE(plan.steps.front().signature.probes.size(), 1);
        QCOMPARE(plan.steps.front().signature.probes.front().block, "body");
    }

    void a_resumed_run_keeps_storing_the_inputs() {
        const RunConfig config = shrinking(-2);
        Trainer unbroken(config, nullptr, cpu_);
        const StepReport first = step(unbroken);
        unbroken.save_checkpoint(scratch_ / "checkpoint", "");
        step(unbroken);

        Trainer resumed({config.model}, nullptr, cpu_);
        WeightFile checkpoint(scratch_ / "checkpoint");
        resumed.restore(checkpoint, first, 0, 0);
        QVERIFY(step(resumed).reconstruction_errors.empty());
        QVERIFY(read_weights(resumed.parameters()) == read_weights(unbroken.parameters()));
    }

    void mistakes_are_errors_on_the_block() {
        const Model sound = revnet("'repeat': 2");
        Model odd = sound;
        odd.graph.find("stem")->properties["channels"] = 3;
        VERIFY_CONTAINS(errors_of(odd),
                        "block 'body': splits its channels in two, so it needs an even number, but "
                        "receives [3, 10, 12]");
        VERIFY_CONTAINS(
            errors_of(with_property(sound, "conv", "padding", 0)),
            "block 'body': F turns [4, 10, 12] into [4, 8, 10], but must give [4, 10, 12]");
        VERIFY_CONTAINS(errors_of(revnet("'coupling': 'affine'")),
                        "must give [8, 10, 12]: a scale and a shift");
        VERIFY_CONTAINS(
            errors_of(revnet("'repeat': 1", ", {'id': 'back', 'type': 'inverse', 'of': 'bdoy'}")),
            "block 'back': unknown reversible block 'bdoy'; did you mean 'body'?");
        VERIFY_CONTAINS(
            errors_of(revnet("'repeat': 1", ", {'id': 'back', 'type': 'inverse', 'of': 'back'}")),
            "block 'back': unknown reversible block");
        VERIFY_CONTAINS(
            errors_of(revnet("'repeat': 1",
                             ", {'id': 'wide', 'type': 'concat', 'from': ['body', 'body']}, {'id': "
                             "'back', 'type': 'inverse', 'of': 'body'}")),
            "block 'back': in block 'body.f.bn': needs 'body.0.g.bn.weight' to be [8] here, but it "
            "is [4]");
    }

    void an_inverse_shares_weights_and_follows_its_block() {
        Model model = revnet("'repeat': 2", ", {'id': 'back', 'type': 'inverse', 'of': 'body'}");
        const std::int64_t parameters = analyze(revnet("'repeat': 2"), nullptr).parameters;
        rename_node(model.graph, "body", "core");
        QCOMPARE(errors_of(model), "");
        QCOMPARE(analyze(model, nullptr).parameters, parameters);

        // The owner no longer leads to the output, and a frozen file must keep it all the same.
        model.graph.find("back")->sources = {"stem"};
        Node stray = *model.graph.find("back");
        stray.id += "-unused";
        model.graph.nodes.insert(model.graph.nodes.begin() + 2, stray);
        const Lowering frozen = analyze(parse_model(format_model(freeze(model, nullptr))), nullptr);
        QVERIFY(frozen.diagnostics.empty());
        QCOMPARE(frozen.parameters, parameters);
    }
};

TIDEMARK_SUITE(reversible, TestReversible)
#include "test_reversible.moc"
