#include <set>

#include "engine/analysis/advice.h"
#include "engine/analysis/memory_timeline.h"
#include "engine/analysis/trade_offs.h"
#include "engine/backends/cpu/cpu_backend.h"
#include "engine/support/random.h"
#include "engine/support/text.h"
#include "engine/train/benchmark.h"
#include "tests/support/checks.h"
#include "tests/support/models.h"
#include "tests/support/random_models.h"
#include "tests/support/suite.h"
#include "tests/support/weights.h"

using namespace tidemark;
using namespace tidemark::testing;

namespace {

Model within_budget(Model model, Bytes budget) {
    model.memory["budget"] = budget;
    return model;
}

/// With a batch at which activations outweigh the rest, and sometimes blocks outside the arena.
Model roomy_model(std::uint64_t seed) {
    Model model = random_model(seed);
    model.training["batch"] = 48;
    return with_property(model, "conv_transpose", "buffers",
                         std::array{"shared", "cached", "fresh"}.at(seed % 3));
}

bool allocations_overlap(const MemoryTimeline& timeline) {
    for (const Allocation& a : timeline.allocations) {
        for (const Allocation& b : timeline.allocations) {
            if (&a != &b && a.life.first <= b.life.last && b.life.first <= a.life.last &&
                a.address < b.address + b.life.size && b.address < a.address + a.life.size) {
                return true;
            }
        }
    }
    return false;
}

std::set<std::string> convolution_kernels(const Plan& plan) {
    const StepPlan& step = plan.steps.front();
    std::set<std::string> found;
    for (std::size_t time = 0; time < step.kernels.size(); ++time) {
        const Kernel& kernel = step.kernels[time];
        const std::vector<Instruction> members = members_of(step.program.instructions[time]);
        for (std::size_t index = 0; index < members.size(); ++index) {
            if (const std::string_view name = members[index].op.name(); name.starts_with("conv")) {
                found.insert(members[index].origin.instance + std::string(name) +
                             kernel.implementation_of(index));
            }
        }
    }
    return found;
}

}  // namespace

class TestBudget : public QObject {
    Q_OBJECT

    Weights trained(const Model& model, int steps) const {
        Trainer trainer({model}, nullptr, cpu_);
        const Batch batch = random_batch(trainer.plan(), 0);
        for (int step = 0; step < steps; ++step) {
            trainer.train(batch, 1);
        }
        return read_weights(trainer.parameters());
    }

    CpuBackend cpu_{2};

private slots:
    void a_deep_network_drops_many_activations_at_once_and_gives_the_same_bits() {
        Model model = residual_chain(1600);
        model.training["batch"] = 4;
        const Plan roomy = compile(model, nullptr, cpu_);
        QVERIFY(roomy.steps.front().program.instructions.size() > 2048);
        QVERIFY(trained(within_budget(model, roomy.peak_bytes / 2), 1) == trained(model, 1));
    }

    void clipping_and_frozen_blocks_give_the_same_bits_under_a_budget() {
        int recomputing = 0;
        for (std::uint64_t seed = 0; seed < 12; ++seed) {
            Model model = with_property(roomy_model(seed), "batch_norm", "frozen", true);
            model.training["clip"] = 0.01;
            const Model tight = within_budget(model, 1);
            recomputing += compile(tight, nullptr, cpu_).relative_time > 1 ? 1 : 0;
            QVERIFY(weights_after(tight, cpu_, 2, Reuse::planned, true) ==
                    weights_after(model, cpu_, 2, Reuse::none));
        }
        QVERIFY(recomputing > 4);
    }

    void random_graphs_meet_random_budgets_with_the_same_bits() {
        int recomputing = 0;
        for (std::uint64_t seed = 0; seed < 30; ++seed) {
            const Model model = roomy_model(seed);
            const Plan free = compile(model, nullptr, cpu_);
            const Bytes min = compile(within_budget(model, 1), nullptr, cpu_).peak_bytes;
            const Weights expected = weights_after(model, cpu_, 2);
            Random random(seed, "budgets");
            for (const Bytes budget : {min, min + random.below(free.peak_bytes - min + 1)}) {
                const Model tight = within_budget(model, budget);
                const Plan plan = compile(tight, nullptr, cpu_);
                const QByteArray where =
                    QString("seed %1, budget %2").arg(seed).arg(budget).toUtf8();
                QVERIFY2(plan.peak_bytes <= budget, where);
                QVERIFY2(!allocations_overlap(memory_timeline(plan, plan.steps.front())), where);
                QVERIFY2(weights_after(tight, cpu_, 2, Reuse::planned, true) == expected, where);
                QCOMPARE(convolution_kernels(plan), convolution_kernels(free));
                recomputing += plan.relative_time > 1 ? 1 : 0;
            }
        }
        QVERIFY2(recomputing >= 25, qPrintable(QString::number(recomputing)));
    }

    void a_smaller_budget_never_raises_the_peak() {
        for (std::uint64_t seed = 30; seed < 42; ++seed) {
            const Model model = roomy_model(seed);
            Random random(seed, "budgets");
            Bytes last = compile(model, nullptr, cpu_).peak_bytes;
            for (Bytes budget = last * 2, floor = last / 4; budget > floor;
                 budget -= 1 + random.below(budget / 8)) {
                const Bytes peak = compile(within_budget(model, budget), nullptr, cpu_).peak_bytes;
                QVERIFY2(peak <= last,
                         qPrintable(QString("seed %1, budget %2").arg(seed).arg(budget)));
                last = peak;
            }
        }
    }

    void a_deep_network_and_one_with_long_skips_shrink_for_little_time() {
        const Plan deep =
            compile(within_budget(workload("resnet-110"), 128 * mebibyte), nullptr, cpu_);
        QVERIFY(deep.peak_bytes <= 128 * mebibyte);
        QVERIFY(deep.relative_time < 1.45);
        const std::vector<TradeOff> points = find_trade_offs(workload("unet-3d"), nullptr, cpu_);
        QVERIFY(points.back().peak_bytes < points.front().peak_bytes * 3 / 4);
        for (const TradeOff& point : points) {
            const Plan plan =
                compile(within_budget(workload("unet-3d"), point.peak_bytes), nullptr, cpu_);
            QCOMPARE(plan.peak_bytes, point.peak_bytes);
            QCOMPARE(plan.relative_time, point.relative_time);
        }
    }

    void another_plan_goes_on_from_the_same_parameter_store() {
        const Model model = three_blocks();
        const auto train = [&](Session& session, int number) {
            const StepPlan& step = session.plan().steps.front();
            InputWriter(step).write(session, random_batch(session.plan(), 0), 0,
                                    TrainingSettings(model), number);
            session.run(step);
        };
        std::optional<Session> session(std::in_place, compile(model, nullptr, cpu_), cpu_);
        initialize(session->parameters(), 0);
        train(*session, 1);

        Model fresh = model;
        fresh.memory["buffers"] = "fresh";
        session.emplace(compile(fresh, nullptr, cpu_), session->share_parameters());
        train(*session, 2);
        QVERIFY(read_weights(session->parameters()) == weights_after(model, cpu_, 2));
        QCOMPARE(session->allocator().peak_bytes(), session->plan().peak_bytes);
    }

    void a_view_is_dropped_with_what_it_is_a_view_of() {
        const auto stack = [](const std::string& view) {
            return within_budget(
                network({256},
                        "{'id': 'stage', 'type': 'group', 'repeat': 16, 'nodes': ["
                        "{'id': 'd', 'type': 'dense', 'features': 64, 'activation': 'relu'}" +
                            view + "]}",
                        "'training': {'batch': 512, 'optimizer': 'sgd'}"),
                1);
        };
        Model viewed = stack(
            ", {'id': 'f', 'type': 'flatten'}, {'id': 'r', 'type': 'reshape', 'shape': [64]}");
        QVERIFY(compile(viewed, nullptr, cpu_).peak_bytes <=
                compile(stack(""), nullptr, cpu_).peak_bytes * 102 / 100);
        const Weights recomputed = weights_after(viewed, cpu_, 2, Reuse::planned, true);
        viewed.memory.clear();
        QVERIFY(recomputed == weights_after(viewed, cpu_, 2));
    }

    void validation_and_the_short_batch_fit_where_training_just_does() {
        DataSpec data = data_spec({3, 32, 32}, {.classes = std::vector<std::string>(10)}, 199);
        data.validation_samples = 150;
        const Bytes min = compile(within_budget(workload("resnet-32"), 1), &data, cpu_).peak_bytes;
        const Plan plan = compile(within_budget(workload("resnet-32"), min), &data, cpu_);
        QCOMPARE(plan.steps.size(), 4);
        for (const StepPlan& step : plan.steps) {
            for (const Buffer& buffer : step.buffers.all) {
                QVERIFY(plan.persistent_bytes + buffer.offset + buffer.life.size <= min);
            }
        }
    }

    void micro_batches_of_unequal_size_give_the_whole_batchs_update() {
        Model model = network(
            {3, 40},
            R"({'id': 'a', 'type': 'conv', 'channels': 6, 'kernel': 3, 'activation': 'tanh'},
            {'id': 'gn', 'type': 'group_norm', 'groups': 2}, {'id': 'b', 'type': 'conv', 'channels': 2, 'kernel': 1})",
            "'training': {'batch': 11, 'optimizer': 'sgd', 'lr': 0.1, 'momentum': 0.9, "
            "'weight_decay': 0.1}");
        const Weights start = trained(model, 0);
        const Weights whole = trained(model, 3);
        const Bytes peak = compile(model, nullptr, cpu_).peak_bytes;
        model.training["micro_batch"] = 4;
        QVERIFY(update_error(trained(model, 3), whole, start) < 1e-4);
        QVERIFY(compile(model, nullptr, cpu_).peak_bytes < peak);
    }

    void a_large_batch_reaches_the_device_whole_though_it_goes_in_chunks() {
        // With no weights, the loss is the mean squared difference of what was fed.
        Trainer trainer({network({100'000}, "{'id': 'same', 'type': 'dropout', 'rate': 0}",
                                 "'training': {'batch': 6}")},
                        nullptr, cpu_);
        const Batch batch{6, [](std::int64_t first, NamedTensors& rows) {
                              QCOMPARE(rows.at("x").shape().front(), 2);
                              std::ranges::fill(rows.at("x").floats(), static_cast<float>(first));
                              std::ranges::fill(rows.at("out").floats(), 1.0f);
                          }};
        QCOMPARE(static_cast<float>(trainer.train(batch, 1).loss), (1 + 1 + 9) / 3.0f);
    }

    void every_remedy_fits_and_the_largest_batch_is_the_largest() {
        Model model =
            network({8, 16, 16}, R"({'id': 'stage', 'type': 'group', 'repeat': 40, 'nodes': [
            {'id': 'bn', 'type': 'batch_norm', 'activation': 'relu'},
            {'id': 'wide', 'type': 'conv', 'channels': 32, 'kernel': 1, 'activation': 'gelu'},
            {'id': 'narrow', 'type': 'conv', 'channels': 8, 'kernel': 1},
            {'id': 'sum', 'type': 'add', 'from': ['in', 'narrow']}]})");
        model =
            within_budget(model, compile(within_budget(model, 1), nullptr, cpu_).peak_bytes - 1);
        const std::vector<Remedy> remedies =
            find_remedies(model, nullptr, cpu_, limit_of({model}, nullptr, cpu_));
        std::set<std::string> kinds;
        for (const Remedy& remedy : remedies) {
            QCOMPARE(compile(remedy.model, nullptr, cpu_).peak_bytes, remedy.peak_bytes);
            QVERIFY(remedy.peak_bytes <= memory_budget(model));
            kinds.insert(remedy.change.substr(0, remedy.change.find_first_of("0123456789")));
        }
        QCOMPARE(joined(kinds, "|"),
                 "a batch of |activations in bf|making stage reversible|micro-batches of ");
        QVERIFY(std::ranges::is_sorted(remedies, {}, &Remedy::relative_time));

        // The largest batch has to recompute so much that a smaller one is the better advice.
        const Remedy& smaller = *std::ranges::find_if(
            remedies, [](const Remedy& remedy) { return remedy.change.starts_with("a batch"); });
        const Model largest = with_whole_batch(model, largest_batch(model, nullptr, cpu_));
        QVERIFY(sample_cost(compile(smaller.model, nullptr, cpu_)) <
                0.8 * sample_cost(compile(largest, nullptr, cpu_)));

        const std::int64_t batch = largest_batch(model, nullptr, cpu_);
        for (const std::int64_t size : {batch, batch + 1}) {
            model.training["batch"] = size;
            QCOMPARE(compile(model, nullptr, cpu_).peak_bytes <= memory_budget(model),
                     size == batch);
        }
    }

    void the_timeline_and_the_costs_agree_with_the_plan() {
        for (std::uint64_t seed = 0; seed < 6; ++seed) {
            const Plan plan = compile(roomy_model(seed), nullptr, cpu_);
            const MemoryTimeline timeline = memory_timeline(plan, plan.steps.front());
            Bytes held = 0;
            for (const Allocation& allocation : timeline.allocations) {
                held += allocation.life.first <= timeline.peak_moment &&
                                timeline.peak_moment <= allocation.life.last
                            ? allocation.life.size
                            : 0;
            }
            QCOMPARE(held, find_live_peak(plan).total);
        }
        // Three passes of two FLOPs for each weight and sample, and one for each weight's update.
        const Model model = network({50},
                                    "{'id': 'a', 'type': 'dense', 'features': 300}, {'id': 'b', "
                                    "'type': 'dense', 'features': 200, 'bias': false}");
        QCOMPARE(find_block_costs(compile(model, nullptr, cpu_)).at("b").flops,
                 (3 * 2 * 32 + 1) * 300 * 200);
    }
};

TIDEMARK_SUITE(budget, TestBudget)
#include "test_budget.moc"
