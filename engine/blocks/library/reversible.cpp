#include "engine/blocks/common.h"
#include "engine/ir/ops/elementwise.h"
#include "engine/ir/ops/rearrange.h"

namespace tidemark::blocks {

namespace {

/// One reversible block being lowered, in either direction. Its two halves stay apart from its
/// first unit to its last, and on into a reversible block that follows.
class Couplings {
public:
    Couplings(BlockContext& block, bool inverted) : block_(block), inverted_(inverted) {}

    ValueId lower() {
        const std::int64_t repeats = block_["repeat"].integer();
        Halves halves = split(block_.input());
        for (std::int64_t done = 0;; ++done) {
            ReversibleUnit unit{.input = halves,
                                .implementation = implementation(),
                                .keeps_input = setting("keep_input").flag()};
            if (done == 0 && unit.implementation != Implementation::store && !unit.keeps_input) {
                unit.probe = block_.emit(ops::Subsample{}, {halves[0], halves[1]});
            }
            // F changes the first half and G the second. The inverse undoes them from the last.
            for (std::size_t turn = 0; turn < 2; ++turn) {
                const std::size_t half = inverted_ ? 1 - turn : turn;
                unit.couplings[turn] =
                    couple(half == 0 ? "f" : "g", inverted_ ? repeats - 1 - done : done,
                           halves[half], halves[1 - half]);
                halves[half] = unit.couplings[turn].after;
            }
            unit.output = halves;
            if (done + 1 == repeats) {
                const ValueId joined = block_.emit(ops::Concat{}, {halves[0], halves[1]});
                unit.joined = joined;
                block_.add_unit(std::move(unit));
                return joined;
            }
            block_.add_unit(std::move(unit));
        }
    }

private:
    const PropertyValue& setting(const std::string& name) const {
        return block_[inverted_ ? name + "_inverse" : name];
    }

    Implementation implementation() const {
        if (setting("implementation") == "store") {
            return Implementation::store;
        }
        return setting("implementation") == "direct" ? Implementation::direct
                                                     : Implementation::gomez;
    }

    Halves split(ValueId x) {
        const std::int64_t channels = block_.shape(x)[1];
        if (channels % 2 != 0) {
            reject(
                "splits its channels in two, so it needs an even number, but receives {}; put a "
                "convolution or space_to_depth before it",
                sample_shape(block_, x));
        }
        if (const auto halves = block_.halves_of(x)) {
            return *halves;
        }
        return {block_.emit(ops::Slice{1, 0, channels / 2}, {x}),
                block_.emit(ops::Slice{1, channels / 2, channels / 2}, {x})};
    }

    Coupling couple(std::string_view list, std::int64_t repeat, ValueId before, ValueId other) {
        const std::size_t begin = block_.next_instruction();
        Coupling coupling{.shift = block_.lower_list(list, repeat, other),
                          .before = before,
                          .inverted = inverted_};
        check_branch(list, other, coupling.shift);
        if (block_["coupling"] == "affine") {
            adapt(coupling);
            coupling.log_scale = sum_of_logs(coupling);
        }
        coupling.branch = {begin, block_.next_instruction()};
        const auto scaled = [&](const ops::Arithmetic& op, ValueId x) {
            return coupling.scale ? block_.emit(op, {x, *coupling.scale}) : x;
        };
        coupling.after =
            inverted_ ? scaled(ops::divide, block_.emit(ops::subtract, {before, coupling.shift}))
                      : block_.emit(ops::add, {scaled(ops::multiply, before), coupling.shift});
        coupling.whole = {begin, block_.next_instruction()};
        return coupling;
    }

    void check_branch(std::string_view list, ValueId input, ValueId output) const {
        const bool doubles = block_["coupling"] == "affine" && block_["adapter"] != "naive";
        Shape expected = without_batch(block_.shape(input));
        expected[0] *= doubles ? 2 : 1;
        if (without_batch(block_.shape(output)) != expected) {
            reject("{} turns {} into {}, but must give {}{}", list == "f" ? "F" : "G",
                   sample_shape(block_, input), sample_shape(block_, output), to_string(expected),
                   doubles ? ": a scale and a shift for each channel" : "");
        }
    }

    /// Takes the branch's output, which is in `shift`, apart.
    void adapt(Coupling& coupling) {
        const ValueId h = coupling.shift;
        const std::int64_t half = block_.shape(h)[1] / 2;
        if (block_["adapter"] == "naive") {
            coupling.scale = block_.emit(ops::Activate{ops::Function::exp}, {h});
        } else if (block_["adapter"] == "none") {
            coupling.scale = block_.emit(ops::Slice{1, 0, half}, {h});
            coupling.shift = block_.emit(ops::Slice{1, half, half}, {h});
        } else {
            const ValueId logit =
                block_.emit(ops::Rescale{1, 2}, {block_.emit(ops::Slice{1, 1, half, 2}, {h})});
            coupling.scale = block_.emit(ops::Activate{ops::Function::sigmoid}, {logit});
            coupling.shift = block_.emit(ops::Slice{1, 0, half, 2}, {h});
        }
    }

    ValueId sum_of_logs(const Coupling& coupling) {
        const ValueId logs =
            block_["adapter"] == "naive"
                ? coupling.shift
                : block_.emit(ops::Activate{ops::Function::log_abs}, {coupling.scale.value_or(0)});
        Shape each(block_.shape(logs).size(), 1);
        each.front() = block_.batch();
        return block_.emit(ops::Reshape{{block_.batch(), 1}},
                           {block_.emit(ops::ReduceSum{each}, {logs})});
    }

    BlockContext& block_;
    bool inverted_;
};

ValueId lower_inverse(BlockContext& block) {
    return block.lower_as(block[reference_key].text(), "reversible",
                          [](BlockContext& owner) { return Couplings(owner, true).lower(); });
}

PropertySpec implementation_property(std::string_view name, std::string_view help) {
    return {.name = name,
            .kind = PropertyKind::choice,
            .help = help,
            .fallback = "gomez",
            .choices = {"gomez", "direct", "store"}};
}

PropertySpec keep_property(std::string_view name, std::string_view help) {
    return {.name = name, .kind = PropertyKind::flag, .help = help, .fallback = false};
}

Block reversible_block() {
    return {
        .type = "reversible",
        .title = "Reversible",
        .kind = BlockKind::reversible,
        .help =
            "Changes each half of the channels by a function of the other: F, then G. The backward "
            "pass rebuilds the input from the output, so repeats store no activations.",
        .properties = {repeat_property(),
                       {.name = "coupling",
                        .kind = PropertyKind::choice,
                        .help = "Additive: y1 = x1 + F(x2), y2 = x2 + G(y1). Affine: y = s * x + "
                                "t, with s and t from the branch.",
                        .fallback = "additive",
                        .choices = {"additive", "affine"}},
                       {.name = "adapter",
                        .kind = PropertyKind::choice,
                        .help = "How an affine coupling reads the branch's output h. Sigmoid: t = "
                                "h[2k], s = sigmoid(h[2k+1] + 2). None: s is the first half, t the "
                                "second. Both take twice the channels. Naive: t = h, s = exp(h).",
                        .fallback = "sigmoid",
                        .choices = {"sigmoid", "naive", "none"}},
                       implementation_property(
                           "implementation",
                           "Gomez runs F and G twice a step, direct three times, and store once, "
                           "keeping their activations. The gradients are the same."),
                       keep_property("keep_input",
                                     "Stores each repeat's input instead of rebuilding it."),
                       implementation_property(
                           "implementation_inverse",
                           "The same, for an inverse block that runs this one."),
                       keep_property("keep_input_inverse",
                                     "The same, for an inverse block that runs this one.")},
        .lists = {"f", "g"},
        .has_weights = true,
        .lower = [](BlockContext& block) { return Couplings(block, false).lower(); },
        .first_nodes = R"([
                {"id": "bn", "type": "batch_norm", "activation": "relu"},
                {"id": "conv", "type": "conv", "channels": "in", "kernel": 3, "padding": "same"}])"};
}

Block inverse_block() {
    return {.type = "inverse",
            .title = "Inverse",
            .kind = BlockKind::reversible,
            .help = "Runs a reversible block from its output to its input, on the same weights.",
            .properties = {{.name = reference_key,
                            .kind = PropertyKind::id,
                            .help = "The reversible block. It need not be connected itself.",
                            .initial = "reversible"}},
            .lower = lower_inverse};
}

}  // namespace

std::vector<Block> reversible_blocks() {
    return {reversible_block(), inverse_block()};
}

}  // namespace tidemark::blocks
