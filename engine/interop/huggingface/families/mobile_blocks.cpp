#include "engine/interop/huggingface/families/mobile_blocks.h"

namespace tidemark::interop {

namespace {

void add_batch_norm(BlockList& list, Properties norm, const std::string& module,
                    const std::string& activation) {
    norm["activation"] = activation;
    list.add(list.last() + "_norm", "batch_norm", std::move(norm)).bind(module);
}

void add_pointwise(BlockList& list, const std::string& id, std::int64_t channels,
                   const std::string& module) {
    list.add(id, "conv", {{"channels", channels}, {"kernel", 1}, {"bias", false}}).bind(module);
}

}  // namespace

MobileBlocks::MobileBlocks(Network& network, Properties norm, bool pads_as_tensorflow)
    : network_(network),
      norm_(std::move(norm)),
      expansion_norm_(norm_),
      pads_as_tensorflow_(pads_as_tensorflow),
      size_(without_batch(network.input)) {}

/// Returns the padding of the unit's window, and takes the size past it.
PropertyValue MobileBlocks::slide(const MobileUnit& window) {
    const std::int64_t half = window.kernel / 2 * window.dilation;
    PropertyValue::List padding;
    for (std::int64_t& length : size_) {
        const bool is_short = pads_as_tensorflow_ && window.stride == 2 && length % 2 == 0;
        const std::int64_t before = window.pad_before.value_or(half - (is_short ? 1 : 0));
        padding.push_back(before == half ? PropertyValue(half)
                                         : PropertyValue(Shape{before, half}));
        length = (length + before - half - 1) / window.stride + 1;
    }
    return padding[0] == padding[1] && !padding[0].is<PropertyValue::List>() ? padding[0] : padding;
}

void MobileBlocks::add_stem(std::int64_t channels, const MobileUnit::Modules& modules,
                            const std::string& activation, std::optional<std::int64_t> pad_before) {
    BlockList stem = network_.blocks.nested();
    stem.add("conv", "conv",
             {{"channels", channels},
              {"kernel", 3},
              {"stride", 2},
              {"padding", slide({.stride = 2, .pad_before = pad_before})},
              {"bias", false}})
        .bind(modules.first);
    add_batch_norm(stem, norm_, modules.second, activation);
    network_.blocks.group("stem", std::move(stem));
}

void MobileBlocks::add_stages(const std::vector<MobileUnit>& units) {
    int stages = 0;
    for (auto unit = units.begin(); unit != units.end();) {
        const auto end =
            std::find_if(unit + 1, units.end(), std::mem_fn(&MobileUnit::starts_stage));
        BlockList stage;
        for (; unit != end; ++unit) {
            BlockList list = network_.blocks.nested(unit->scope);
            add_unit(list, *unit);
            stage.repeat("block", std::move(list));
        }
        network_.blocks.group(fmt::format("stage{}", ++stages), std::move(stage));
    }
}

void MobileBlocks::add_unit(BlockList& list, const MobileUnit& unit) {
    const MobileUnit::Names& names = unit.names;
    if (unit.expanded > 0) {
        add_pointwise(list, "expand", unit.expanded, names.expand.first);
        add_batch_norm(list, expansion_norm_, names.expand.second, unit.activation);
    }
    list.add("depthwise", "depthwise_conv",
             {{"kernel", unit.kernel},
              {"stride", unit.stride},
              {"dilation", unit.dilation},
              {"padding", slide(unit)},
              {"bias", false}})
        .bind(names.depthwise.first);
    add_batch_norm(list, norm_, names.depthwise.second, unit.activation);
    if (const std::string gated = list.last(); unit.squeezed > 0) {
        const PropertyValue width = unit.expanded > 0 ? PropertyValue(unit.expanded) : "in";
        list.add("pool", "global_avg_pool");
        list.add("squeeze", "dense",
                 {{"features", unit.squeezed}, {"activation", unit.squeeze_activation}})
            .bind({names.excite.first, Binding::Layout::pointwise});
        list.add("excite", "dense", {{"features", width}, {"activation", unit.gate}})
            .bind({names.excite.second, Binding::Layout::pointwise});
        list.add("gate", "multiply").from({gated, "excite"});
    }
    add_pointwise(list, "project", unit.channels, names.project.first);
    add_batch_norm(list, norm_, names.project.second, unit.last_activation);
    if (unit.is_residual) {
        list.dropout(unit.dropout);
        list.dropout(unit.drop_path, "drop_path");
        list.residual("in");
    }
}

void MobileBlocks::add_top(std::int64_t channels, const MobileUnit::Modules& modules,
                           const std::string& activation) {
    BlockList top = network_.blocks.nested();
    add_pointwise(top, "conv", channels, modules.first);
    add_batch_norm(top, norm_, modules.second, activation);
    network_.blocks.group("top", std::move(top));
}

std::int64_t make_divisible(double channels, std::int64_t divisor, std::int64_t min) {
    const std::int64_t nearest = std::max(
        min > 0 ? min : divisor,
        static_cast<std::int64_t>(channels + static_cast<double>(divisor) / 2) / divisor * divisor);
    return static_cast<double>(nearest) < 0.9 * channels ? nearest + divisor : nearest;
}

}  // namespace tidemark::interop
