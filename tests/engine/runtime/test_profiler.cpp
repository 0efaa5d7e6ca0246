#include <QTest>
#include <cmath>
#include <numeric>

#include "engine/backends/cpu/cpu_backend.h"
#include "engine/train/benchmark.h"
#include "engine/train/divergence.h"
#include "tests/support/checks.h"
#include "tests/support/files.h"
#include "tests/support/models.h"
#include "tests/support/suite.h"
#include "tests/support/weights.h"

using namespace tidemark;
using namespace tidemark::testing;

namespace {

Model residual(const std::string& settings) {
    return network(
        {2, 6, 6},
        R"({'id': 'stem', 'type': 'conv', 'channels': 4, 'kernel': 1, 'activation': 'relu'},
        {'id': 'side', 'type': 'conv', 'channels': 4, 'kernel': 1, 'from': ['stem']},
        {'id': 'main', 'type': 'conv', 'channels': 4, 'kernel': 1, 'from': ['stem']},
        {'id': 'sum', 'type': 'add', 'from': ['side', 'main']})",
        settings);
}

/// The second step's, as the first is never watched.
StepReport watched(const Model& model, const Watch& watch) {
    const CpuBackend backend(1);
    Trainer trainer(RunConfig{model}, nullptr, backend);
    const Batch batch = random_batch(trainer.plan(), 0);
    trainer.train(batch, 1, watch);
    return trainer.train(batch, 1, watch);
}

/// The block that a run from these weights blames, and its message.
std::pair<std::string, std::string> blamed(const Model& model,
                                           const std::function<void(Weights&)>& spoil) {
    const Scratch scratch;
    const CpuBackend backend(1);
    Weights weights = weights_after(model, backend, 0);
    spoil(weights);
    save_safetensors(scratch / "weights", weights);
    Trainer trainer(RunConfig{model, "", scratch / "weights"}, nullptr, backend);
    try {
        for (int step = 0; step < 3; ++step) {
            trainer.train(random_batch(trainer.plan(), 0), 1);
        }
    } catch (const Divergence& error) {
        return {error.block(), error.what()};
    }
    return {};
}

}  // namespace

class TestProfiler : public QObject {
    Q_OBJECT

private slots:
    void a_view_holds_the_blocks_output_wherever_its_buffers_live() {
        for (const std::string buffers : {"shared", "cached", "fresh"}) {
            const Model model = residual(
                "'training': {'batch': 3, 'lr': 0}, 'memory': {'buffers': '" + buffers + "'}");
            const Weights weights = weights_after(model, CpuBackend(1), 0);
            const auto input = watched(model, {model.graph.nodes.front().id}).view;
            const auto stem = watched(model, {"stem"}).view;
            QVERIFY(stem->is_output);
            QCOMPARE(stem->maps.shape(), (Shape{4, 6, 6}));
            const auto x = input->maps.floats();
            const auto w = weights.at("stem.weight").floats();
            for (std::size_t at = 0; at < stem->maps.floats().size(); ++at) {
                const std::size_t channel = at / 36;
                const float sum = w[2 * channel] * x[at % 36] +
                                  w[2 * channel + 1] * x[36 + at % 36] +
                                  weights.at("stem.bias").floats()[channel];
                QVERIFY(std::abs(stem->maps.floats()[at] - std::max(sum, 0.0f)) < 1e-5);
            }
            QCOMPARE(std::reduce(stem->histogram.begin(), stem->histogram.end()), 3 * 4 * 36);
            QVERIFY(stem->min == 0 && stem->share_of_zeros > 0.1);
        }
    }

    void a_view_says_when_fusion_has_taken_the_output() {
        const Model model = residual("'training': {'lr': 0}");
        const auto fused = watched(model, {"main"}).view;
        QVERIFY(!fused->is_output);
        QCOMPARE(fused->maps, watched(model, {"sum"}).view->maps);
        QVERIFY(!watched(model, {"absent"}).view);
    }

    void a_gradients_length_is_how_far_sgd_moves_the_weights() {
        const Model model = residual("'training': {'optimizer': 'sgd', 'lr': 0.5}");
        const CpuBackend backend(1);
        const Weights before = weights_after(model, backend, 1);
        const Weights after = weights_after(model, backend, 2);
        PerBlock moved;
        for (const auto& [name, tensor] : after) {
            for (std::size_t at = 0; at < tensor.floats().size(); ++at) {
                moved[name.substr(0, name.find('.'))] +=
                    std::pow((tensor.floats()[at] - before.at(name).floats()[at]) / 0.5, 2);
            }
        }
        const PerBlock squares = watched(model, {.gradients = true}).gradient_squares;
        QCOMPARE(squares.size(), 3);
        for (const auto& [block, expected] : moved) {
            QVERIFY(std::abs(squares.at(block) / expected - 1) < 1e-3);
        }
        QVERIFY(watched(model, {}).gradient_squares.empty());
    }

    void an_overflow_is_laid_at_its_block() {
        const auto [block, message] = blamed(residual(""), [](Weights& weights) {
            std::ranges::fill(weights.at("stem.weight").floats(), 100);
            std::ranges::fill(weights.at("side.weight").floats(), 1e38f);
        });
        QCOMPARE(block, "side");
        VERIFY_CONTAINS(message,
                        "at step 1: block 'side': NaN or infinity first appeared in its output");
    }

    void a_bad_gradient_is_laid_at_the_block_nearest_the_output() {
        // The forward pass is finite: tiny activations meet huge weights. The gradient is not.
        const Model model =
            network({2}, R"({'id': 'a', 'type': 'dense', 'features': 2, 'bias': false},
            {'id': 'b', 'type': 'dense', 'features': 2, 'bias': false},
            {'id': 'c', 'type': 'dense', 'features': 2, 'bias': false})",
                    "'training': {'optimizer': 'sgd', 'lr': 1e-30}");
        const auto [block, message] = blamed(model, [](Weights& weights) {
            std::ranges::fill(weights.at("b.weight").floats(), 1e-25f);
            std::ranges::fill(weights.at("c.weight").floats(), 1e35f);
        });
        QCOMPARE(block, "b");
        VERIFY_CONTAINS(message, "'b.weight'");
    }
};

TIDEMARK_SUITE(profiler, TestProfiler)
#include "test_profiler.moc"
