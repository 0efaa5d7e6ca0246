#include "engine/ir/ops/recurrent.h"

#include <cmath>

#include "engine/blocks/common.h"
#include "engine/blocks/padding.h"
#include "engine/ir/ops/elementwise.h"
#include "engine/ir/ops/linear.h"
#include "engine/ir/ops/rearrange.h"

namespace tidemark::blocks {

namespace {

constexpr std::size_t first_axis = 2;
constexpr std::size_t second_axis = 3;

/// The input's share of the gates is one pointwise convolution over all positions at once.
ValueId scan_once(BlockContext& block, ValueId x, const std::string& prefix,
                  const ops::LstmScan& scan) {
    const std::int64_t hidden = block["hidden"].integer();
    const auto bound = static_cast<float>(1 / std::sqrt(hidden));
    const auto weight = [&](std::string_view name, Shape shape) {
        return block.weight(fmt::format("{}{}_l0{}", prefix, name, scan.reverse ? "_reverse" : ""),
                            Role::parameter, std::move(shape), Initializer::uniform(bound));
    };
    const Shape shape = block.shape(x);
    const ops::Conv pointwise{Window(shape.size() - 2)};
    const ValueId filter =
        block.emit(ops::Reshape{filter_shape(pointwise.window, 4 * hidden, shape[1])},
                   {weight("weight_ih", {4 * hidden, shape[1]})});
    const ValueId recurrent = weight("weight_hh", {4 * hidden, hidden});
    const ValueId bias =
        block.emit(ops::add, {weight("bias_ih", {4 * hidden}), weight("bias_hh", {4 * hidden})});
    // Without a drive the state stays zero, so a scan begins where any padding ends.
    return block.emit(scan, {masked(block, block.emit(pointwise, {x, filter, bias})), recurrent});
}

ValueId scan_along(BlockContext& block, ValueId x, const std::string& prefix, std::size_t axis) {
    const ValueId forward = scan_once(block, x, prefix, {axis});
    if (!block["bidirectional"].flag()) {
        return forward;
    }
    return block.emit(ops::Concat{}, {forward, scan_once(block, x, prefix, {axis, true})});
}

/// The input, if the given axis is its last.
ValueId input_ending_at(const BlockContext& block, std::size_t axis) {
    if (block.shape(block.input()).size() != axis + 1) {
        reject("expects {}, but receives {}", axis == first_axis ? "[C, L]" : "[C, H, W]",
               sample_shape(block, block.input()));
    }
    return block.input();
}

ValueId lower_line(BlockContext& block) {
    return scan_along(block, input_ending_at(block, first_axis), "", first_axis);
}

ValueId lower_plane(BlockContext& block) {
    const ValueId rows =
        scan_along(block, input_ending_at(block, second_axis), "rows.", second_axis);
    return scan_along(block, rows, "columns.", first_axis);
}

template <std::size_t Axis>
ValueId lower_last_state(BlockContext& block) {
    return select_place(block, scan_once(block, input_ending_at(block, Axis), "", {Axis}), -1);
}

PropertySpec hidden_property() {
    return {.name = "hidden", .help = "The size of the state, in each direction.", .initial = 64};
}

PropertySpec bidirectional_property() {
    return {.name = "bidirectional",
            .kind = PropertyKind::flag,
            .help =
                "Runs both ways, and gives the forward channels first. Without it, half as many "
                "channels come out.",
            .fallback = true};
}

Block lstm1_block() {
    return {.type = "lstm1",
            .title = "LSTM 1-D",
            .kind = BlockKind::recurrent,
            .help = "Runs an LSTM along a sequence: [C, L] to [2 * hidden, L].",
            .properties = {hidden_property(), bidirectional_property()},
            .has_weights = true,
            .lower = lower_line};
}

Block lstm1to0_block() {
    return {.type = "lstm1to0",
            .title = "LSTM 1-D to vector",
            .kind = BlockKind::recurrent,
            .help = "Runs an LSTM forward and keeps its last state: [C, L] to [hidden].",
            .properties = {hidden_property()},
            .has_weights = true,
            .lower = lower_last_state<first_axis>};
}

Block lstm2_block() {
    return {.type = "lstm2",
            .title = "LSTM 2-D",
            .kind = BlockKind::recurrent,
            .help =
                "Runs one LSTM along W, named rows, then one along H, named columns: [C, H, W] to "
                "[2 * hidden, H, W].",
            .properties = {hidden_property(), bidirectional_property()},
            .has_weights = true,
            .lower = lower_plane};
}

Block lstm2to1_block() {
    return {.type = "lstm2to1",
            .title = "LSTM 2-D to 1-D",
            .kind = BlockKind::recurrent,
            .help =
                "Runs an LSTM forward along W and keeps each row's last state: [C, H, W] to "
                "[hidden, H].",
            .properties = {hidden_property()},
            .has_weights = true,
            .lower = lower_last_state<second_axis>};
}

}  // namespace

std::vector<Block> recurrent_blocks() {
    return {lstm1_block(), lstm1to0_block(), lstm2_block(), lstm2to1_block()};
}

}  // namespace tidemark::blocks
