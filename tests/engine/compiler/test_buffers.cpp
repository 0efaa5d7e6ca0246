#include "engine/backends/cpu/cpu_backend.h"
#include "engine/model/edits.h"
#include "engine/support/random.h"
#include "engine/train/benchmark.h"
#include "tests/support/checks.h"
#include "tests/support/models.h"
#include "tests/support/random_models.h"
#include "tests/support/suite.h"
#include "tests/support/weights.h"

using namespace tidemark;
using namespace tidemark::testing;

namespace {

Model stored_as(Model model, const char* buffers) {
    model.memory["buffers"] = buffers;
    return model;
}

Model mixed(Model model, std::uint64_t seed) {
    Random random(seed, "buffers");
    for_each_node(model.graph, [&](Node& node) {
        if (const std::size_t choice = random.below(5); choice < 3) {
            node.properties["buffers"] = std::array{"shared", "cached", "fresh"}.at(choice);
        }
    });
    return model;
}

/// Three cached blocks among shared ones.
Model cached_model(std::int64_t batch, std::int64_t size) {
    Model model = network({3, size, size}, R"(
        {'id': 'stem', 'type': 'conv', 'channels': 4, 'kernel': 1},
        {'id': 'conv', 'type': 'conv', 'channels': 16, 'kernel': 3, 'buffers': 'cached'},
        {'id': 'up', 'type': 'conv_transpose', 'channels': 8, 'kernel': 2, 'stride': 2, 'buffers': 'cached'},
        {'id': 'pool', 'type': 'global_avg_pool'},
        {'id': 'fc', 'type': 'dense', 'features': 40, 'buffers': 'cached'})");
    model.training["batch"] = batch;
    return model;
}

}  // namespace

class TestBuffers : public QObject {
    Q_OBJECT

    struct Run {
        StepReport first;
        StepReport second;
        Bytes planned = 0;
        Weights weights;
    };

    Run run(const Model& model, std::shared_ptr<DevicePool> pool = {}) const {
        Trainer trainer({.model = model, .pool = std::move(pool)}, nullptr, cpu_);
        const Batch batch = random_batch(trainer.plan(), 0);
        return {trainer.train(batch, 1), trainer.train(batch, 1), trainer.planned_peak_bytes(),
                read_weights(trainer.parameters())};
    }

    CpuBackend cpu_;

private slots:
    void random_graphs_give_the_same_bits_and_their_planned_peak_in_every_mode() {
        for (std::uint64_t seed = 0; seed < 25; ++seed) {
            const Model model = random_model(seed);
            const Weights expected = run(model).weights;
            for (const Model& other :
                 {stored_as(model, "cached"), stored_as(model, "fresh"), mixed(model, seed)}) {
                const Run actual = run(other);
                QVERIFY2(actual.weights == expected, qPrintable(QString::number(seed)));
                QCOMPARE(actual.second.measured_peak_bytes, actual.planned);
                QVERIFY(find_live_peak(compile(other, nullptr, cpu_)).total <= actual.planned);
            }
        }
    }

    void the_three_modes_show_their_difference() {
        const Model model = workload("small-cnn");
        const StepReport shared = run(model).second;
        const Run cached = run(stored_as(model, "cached"));
        const StepReport fresh = run(stored_as(model, "fresh")).second;
        QCOMPARE(shared.allocations + shared.cache_hits, 0);
        QVERIFY(cached.first.allocations > 5);
        QCOMPARE(cached.second.allocations, 0);
        QCOMPARE(cached.second.cache_hits, cached.first.allocations);
        QVERIFY(cached.second.occupied_bytes > shared.occupied_bytes * 3 / 2);
        QVERIFY(fresh.allocations > 30);
        QCOMPARE(fresh.cache_hits, 0);
    }

    void a_cached_block_keeps_its_output_and_both_gradients_apart() {
        const Plan plan = compile(cached_model(8, 10), nullptr, cpu_);
        Bytes scratch = 0;
        for (const Buffer& buffer : plan.steps.front().buffers.all) {
            if (buffer.origin.block == "conv" && buffer.kind == BufferKind::scratch) {
                scratch = std::max(scratch, buffer.life.size);
            }
        }
        const Bytes tensors =
            bytes_for<float>(8 * 16 * 8 * 8 + 8 * 4 * 10 * 10 + 16 * 4 * 3 * 3 + 16);
        QCOMPARE(plan.caches.at("conv").size, tensors + scratch);
        QCOMPARE(plan.caches.size(), 3);
    }

    void a_cache_is_rebuilt_only_when_it_must_be() {
        const auto pool = std::make_shared<DevicePool>();
        // The dense block, after the pool, does not see the image's size.
        for (const auto& [batch, size, hits, rebuilds] : {std::array{8, 10, 0, 0},
                                                          {8, 10, 3, 0},
                                                          {4, 10, 3, 0},
                                                          {16, 10, 0, 3},
                                                          {16, 8, 1, 2}}) {
            const Run actual = run(cached_model(batch, size), pool);
            QCOMPARE(actual.first.cache_hits, hits);
            QCOMPARE(actual.first.cache_rebuilds, rebuilds);
            QCOMPARE(actual.first.allocations, 3 - hits);
            QCOMPARE(actual.second.cache_hits, 3);
            QCOMPARE(actual.second.measured_peak_bytes, actual.planned);
            QVERIFY(actual.weights == run(cached_model(batch, size)).weights);
        }
        QCOMPARE(pool->allocator().held_bytes(), pool->cached_bytes());
        pool->clear_cache();
        QCOMPARE(pool->allocator().held_bytes(), 0);
    }

    void a_cache_that_is_larger_than_needed_gives_way_to_a_budget() {
        const auto pool = std::make_shared<DevicePool>();
        run(cached_model(16, 10), pool);
        Model model = cached_model(4, 10);
        const Bytes needed = run(model).planned;
        model.memory["budget"] = needed;
        QCOMPARE(run(model, pool).second.measured_peak_bytes, needed);
    }

    void a_cache_can_be_cleared_between_steps() {
        const auto pool = std::make_shared<DevicePool>();
        Trainer trainer({.model = cached_model(8, 10), .pool = pool}, nullptr, cpu_);
        const Batch batch = random_batch(trainer.plan(), 0);
        trainer.train(batch, 1);
        pool->clear_cache();
        QCOMPARE(trainer.train(batch, 1).allocations, 3);
        QVERIFY(read_weights(trainer.parameters()) == run(cached_model(8, 10)).weights);
    }

    void each_use_of_shared_weights_has_its_own_cache() {
        const Model model =
            network({4, 5}, R"({'id': 'body', 'type': 'reversible', 'buffers': 'cached',
            'f': [{'id': 'c', 'type': 'conv', 'channels': 2, 'kernel': 1}]},
            {'id': 'back', 'type': 'inverse', 'of': 'body', 'buffers': 'cached'})");
        const Plan plan = compile(model, nullptr, cpu_);
        QVERIFY(plan.caches.contains("body.0.f.c") && plan.caches.contains("back.0.f.c"));
    }
};

TIDEMARK_SUITE(buffers, TestBuffers)
#include "test_buffers.moc"
