#include <cmath>
#include <numeric>

#include "engine/backends/cpu/cpu_backend.h"
#include "engine/compiler/compile.h"
#include "engine/compiler/memory/occupancy.h"
#include "engine/ir/ops/linear.h"
#include "engine/ir/ops/rearrange.h"
#include "engine/runtime/weights.h"
#include "engine/support/random.h"
#include "tests/support/checks.h"
#include "tests/support/models.h"
#include "tests/support/random_models.h"
#include "tests/support/suite.h"

using namespace tidemark;
using namespace tidemark::testing;

namespace {

/// Compares every pair, and shares nothing with the planner.
bool any_overlap(const std::vector<Interval>& intervals, const std::vector<Bytes>& offsets) {
    for (std::size_t a = 0; a < intervals.size(); ++a) {
        for (std::size_t b = 0; b < a; ++b) {
            const bool together = std::max(intervals[a].first, intervals[b].first) <=
                                  std::min(intervals[a].last, intervals[b].last);
            const bool apart = offsets[a] + intervals[a].size <= offsets[b] ||
                               offsets[b] + intervals[b].size <= offsets[a];
            if (together && !apart) {
                return true;
            }
        }
    }
    return false;
}

}  // namespace

class TestPlanner : public QObject {
    Q_OBJECT

private slots:
    void live_intervals_never_overlap() {
        for (std::uint64_t seed = 0; seed < 200; ++seed) {
            Random random(seed, "intervals");
            std::vector<Interval> intervals(1 + random.below(60));
            for (Interval& interval : intervals) {
                interval.size = 64 * (1 + random.below(20));
                interval.first = random.below(40);
                interval.last = interval.first + random.below(15);
            }
            QVERIFY(!any_overlap(intervals, place(intervals)));
        }
    }

    void each_interval_takes_the_lowest_gap() {
        for (std::uint64_t seed = 0; seed < 100; ++seed) {
            Random random(seed, "gaps");
            std::vector<Interval> intervals(30);
            for (Interval& interval : intervals) {
                interval.size = 1 + random.below(5);
                interval.first = random.below(40);
                interval.last = interval.first + random.below(25);
            }
            Occupancy occupancy(intervals);
            std::vector<Interval> placed;
            std::vector<Bytes> offsets;
            for (const Interval& interval : intervals) {
                placed.push_back(interval);
                for (offsets.push_back(0); any_overlap(placed, offsets);) {
                    ++offsets.back();
                }
                QCOMPARE(occupancy.take_lowest_gap(interval), offsets.back());
            }
        }
    }

    void space_is_reused_once_it_is_free() {
        const std::vector<Interval> chain{{128, 0, 1}, {128, 1, 2}, {128, 2, 3}, {64, 3, 3}};
        QCOMPARE(place(chain), (std::vector<Bytes>{0, 128, 0, 128}));
        QVERIFY(any_overlap(chain, {0, 64, 256, 512}));
    }

    void a_poisoned_arena_equals_no_reuse_bit_for_bit() {
        const CpuBackend cpu;
        for (std::uint64_t seed = 0; seed < 25; ++seed) {
            const Model model = random_model(seed);
            const Weights planned = weights_after(model, cpu, 2, Reuse::planned, true);
            QVERIFY2(planned == weights_after(model, cpu, 2, Reuse::none),
                     qPrintable(QString::number(seed)));
            QVERIFY(planned != weights_after(model, cpu, 0));
            QVERIFY(compile(model, nullptr, cpu).peak_bytes <
                    compile(model, nullptr, cpu, Reuse::none).peak_bytes);
        }
    }

    void the_breakdown_adds_up_and_gaps_are_small() {
        for (const char* name : {"mlp", "small-cnn", "resnet-32", "resnet-110", "revnet-deep",
                                 "mobilenet", "mixer-7x7", "unet-3d", "lstm-2d"}) {
            const Plan plan = compile(workload(name), nullptr, CpuBackend(2));
            const LivePeak live = find_live_peak(plan);
            QCOMPARE(std::accumulate(live.by_kind.begin(), live.by_kind.end(), Bytes{0}),
                     live.total);
            QVERIFY(live.total <= plan.peak_bytes);
            QVERIFY2(plan.peak_bytes < live.total * 103 / 100, name);
        }
    }

    // From below too, so that a saving cannot be lost again unseen.
    void the_workloads_peaks_stay_within_two_percent() {
        for (const auto& [name, mebibytes] : {std::pair{"gpt-long", 62.6},
                                              {"gpt-small", 195.7},
                                              {"lstm-2d", 38.6},
                                              {"mixer-7x7", 134.1},
                                              {"mlp", 8.3},
                                              {"mobilenet", 383.6},
                                              {"resnet-110", 422.2},
                                              {"resnet-32", 128.2},
                                              {"revnet-deep", 67.5},
                                              {"revvit-deep", 165.9},
                                              {"small-cnn", 28.0},
                                              {"unet-3d", 128.0},
                                              {"vit-tiny", 230.0}}) {
            const double peak =
                static_cast<double>(compile(workload(name), nullptr, CpuBackend(2)).peak_bytes) /
                mebibyte;
            QVERIFY2(std::abs(peak / mebibytes - 1) < 0.02,
                     qPrintable(QString("%1: %2 MiB").arg(name).arg(peak)));
        }
    }

    void a_reversible_transformer_grows_only_by_its_weights() {
        const auto beside_weights = [](std::int64_t depth) {
            const Model model =
                with_property(workload("revvit-deep"), "reversible", "repeat", depth);
            // Each weight has a gradient and Adam's two moments.
            return compile(model, nullptr, CpuBackend(2)).peak_bytes -
                   4 * Bytes{sizeof(float)} * analyze(model, nullptr).parameters;
        };
        QVERIFY(beside_weights(96) <= beside_weights(24));
    }

    void an_activation_overwrites_an_input_that_nothing_else_reads() {
        const auto activations = [](std::string_view function) {
            const Model model =
                network({16}, "{'id': 'fc', 'type': 'dense', 'features': 16, 'activation': '" +
                                  std::string(function) + "'}");
            const Plan plan = compile(model, nullptr, CpuBackend());
            return std::ranges::count_if(plan.steps.front().buffers.all, [](const Buffer& buffer) {
                return buffer.kind == BufferKind::activations &&
                       buffer.origin.phase == Phase::forward;
            });
        };
        QCOMPARE(activations("relu"), activations("none"));
        QCOMPARE(activations("gelu"), activations("none") + 1);  // its gradient needs the input
    }

    void a_reshape_that_moves_nothing_is_a_view() {
        for (const auto& [shape, is_view] : {std::pair{"[4, 36]", true}, {"[6, 24]", false}}) {
            // The activation must not overwrite the buffer that the sum reads through its view.
            Model model = network({4, 6, 6}, fmt::format(R"(
                {{'id': 'a', 'type': 'conv', 'channels': 4, 'kernel': 1}},
                {{'id': 'view', 'type': 'reshape', 'shape': {0}}},
                {{'id': 'tanh', 'type': 'activation', 'function': 'tanh', 'from': ['a']}},
                {{'id': 'other', 'type': 'reshape', 'shape': {0}}},
                {{'id': 'sum', 'type': 'multiply', 'from': ['view', 'other']}})",
                                                         shape));
            const CpuBackend cpu;
            const StepPlan step = compile(model, nullptr, cpu).steps.front();
            const auto buffer_of = [&](const char* block) {
                return step.buffers.of_value[step.signature.block_outputs.at(block)];
            };
            QCOMPARE(buffer_of("view") == buffer_of("a"), is_view);

            const Weights copied = weights_after(model, cpu, 2, Reuse::none);
            QVERIFY(weights_after(model, cpu, 2, Reuse::planned, true) == copied);
            model.memory["budget"] = 1;
            QVERIFY(weights_after(model, cpu, 2, Reuse::planned, true) == copied);
        }
    }

    void the_batch_axis_is_declared_and_not_guessed_from_a_shape() {
        Program program;
        const ValueId x =
            program.declare({.type = {{4, 4}}, .role = Role::input, .is_batched = true});
        const ValueId rows = program.emit(ops::ReduceSum{{4, 1}}, {x}, {})[0];
        const ValueId each = program.emit(ops::Reshape{{4}}, {rows}, {})[0];
        const ValueId gram = program.emit(ops::MatMul{.transpose_a = true}, {x, x}, {})[0];
        QVERIFY(program.values[each].is_batched);
        QVERIFY(!program.values[gram].is_batched);
        verify(program);
        program.values[gram].is_batched = true;
        QVERIFY_THROWS_EXCEPTION(std::logic_error, verify(program));
    }

    void a_model_far_larger_than_the_machine_is_planned_and_refused() {
        const CpuBackend cpu;
        const Model model = network({20000},
                                    "{'id': 'deep', 'type': 'group', 'repeat': 2000, 'nodes': ["
                                    "{'id': 'fc', 'type': 'dense', 'features': 20000}]}");
        const Plan plan = compile(model, nullptr, cpu);
        QVERIFY(plan.peak_bytes > bytes_for<float>(element_count({20000, 20000})) * 2000 * 3);
        VERIFY_REJECTS(Session(plan, cpu),
                       "training needs " + format_bytes(plan.peak_bytes) + ", but only");
    }

    void the_verifier_catches_a_broken_program() {
        Program program = analyze(workload("mlp"), nullptr).program;
        verify(program);
        Program swapped = program;
        std::swap(swapped.instructions[0], swapped.instructions[1]);
        QVERIFY_THROWS_EXCEPTION(std::logic_error, verify(swapped));
        program.instructions.push_back(program.instructions.back());
        QVERIFY_THROWS_EXCEPTION(std::logic_error, verify(program));
    }
};

TIDEMARK_SUITE(planner, TestPlanner)
#include "test_planner.moc"
