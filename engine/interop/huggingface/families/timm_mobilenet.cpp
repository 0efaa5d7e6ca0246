#include <cmath>

#include "engine/interop/huggingface/families/families.h"
#include "engine/interop/huggingface/families/mobile_blocks.h"
#include "engine/interop/huggingface/families/timm.h"

namespace tidemark::interop {

namespace {

/// Units of one kind, of which only the first has the stride.
struct UnitRun {
    int stage;
    std::int64_t count;
    std::int64_t kernel;
    std::int64_t stride;
    double expansion;
    double channels;
    bool squeezes = false;
    bool takes_relu = false;
};

/// A published MobileNetV2, MobileNetV3 or EfficientNet, as its name describes it.
struct MobileVariant {
    explicit MobileVariant(const std::vector<std::string>& name) {
        if (name[2].empty()) {
            describe_mobilenet(name[3], std::stod(name[4]) / 100, !name[5].empty());
        } else {
            describe_efficientnet(name[2].front() == 'l', name[2].back() - '0');
        }
    }

    void describe_efficientnet(bool is_lite, int size) {
        constexpr std::array widths{1.0, 1.0, 1.1, 1.2, 1.4, 1.6, 1.8, 2.0, 2.2};
        constexpr std::array depths{1.0, 1.1, 1.2, 1.4, 1.8, 2.2, 2.6, 3.1, 3.6};
        runs = {{0, 1, 3, 1, 1, 16}, {1, 2, 3, 2, 6, 24},  {2, 2, 5, 2, 6, 40},
                {3, 3, 3, 2, 6, 80}, {4, 3, 5, 1, 6, 112}, {5, 4, 5, 2, 6, 192},
                {6, 1, 3, 1, 6, 320}};
        for (UnitRun& run : runs) {
            run.squeezes = !is_lite;
        }
        width = widths.at(size);
        depth = depths.at(size);
        activation = is_lite ? "relu6" : "silu";
        keeps_ends = is_lite;
        stem = is_lite ? 32 : scaled(32);
        top = is_lite ? 1280 : scaled(1280);
    }

    void describe_mobilenet(const std::string& version, double multiplier, bool is_deep) {
        width = multiplier;
        if (version == "v2") {
            runs = {{0, 1, 3, 1, 1, 16}, {1, 2, 3, 2, 6, 24}, {2, 3, 3, 2, 6, 32},
                    {3, 4, 3, 2, 6, 64}, {4, 3, 3, 1, 6, 96}, {5, 3, 3, 2, 6, 160},
                    {6, 1, 3, 1, 6, 320}};
            if (is_deep) {
                depth = multiplier > 1.15 ? 1.4 : 1.2;
            }
            keeps_ends = is_deep;
            stem = is_deep ? 32 : scaled(32);
            top = is_deep ? 1280 : std::max<std::int64_t>(scaled(1280), 1280);
            return;
        }
        activation = "hardswish";
        stem = multiplier < 0.75 ? 16 : scaled(16);
        if (version == "v3_small") {
            runs = {{0, 1, 3, 2, 1, 16, true, true},
                    {1, 1, 3, 2, 4.5, 24, false, true},
                    {1, 1, 3, 1, 3.67, 24, false, true},
                    {2, 1, 5, 2, 4, 40, true},
                    {2, 2, 5, 1, 6, 40, true},
                    {3, 2, 5, 1, 3, 48, true},
                    {4, 3, 5, 2, 6, 96, true}};
            top = scaled(576);
            hidden = 1024;
        } else {
            runs = {{0, 1, 3, 1, 1, 16, false, true},
                    {1, 1, 3, 2, 4, 24, false, true},
                    {1, 1, 3, 1, 3, 24, false, true},
                    {2, 3, 5, 2, 3, 40, true, true},
                    {3, 1, 3, 2, 6, 80},
                    {3, 1, 3, 1, 2.5, 80},
                    {3, 2, 3, 1, 2.3, 80},
                    {4, 2, 3, 1, 6, 112, true},
                    {5, 3, 5, 2, 6, 160, true}};
            top = scaled(960);
            hidden = 1280;
        }
    }

    std::int64_t scaled(double channels) const { return make_divisible(channels * width); }
    bool is_v3() const { return hidden > 0; }

    MobileUnit unit_of(const UnitRun& run, std::int64_t inputs, bool is_first) const {
        const MobileUnit::Modules excite{"se.conv_reduce", "se.conv_expand"};
        MobileUnit unit{
            .names = {{"conv_pw", "bn1"}, {"conv_dw", "bn2"}, excite, {"conv_pwl", "bn3"}},
            .expanded = make_divisible(static_cast<double>(inputs) * run.expansion),
            .kernel = run.kernel,
            .stride = is_first ? run.stride : 1,
            .channels = scaled(run.channels),
            .activation = run.takes_relu ? "relu" : activation};
        unit.is_residual = unit.stride == 1 && unit.channels == inputs;
        if (run.stage == 0) {
            unit.names = {{}, {"conv_dw", "bn1"}, excite, {"conv_pw", "bn2"}};
            unit.expanded = 0;
        }
        if (run.squeezes) {
            const double quarter = static_cast<double>(std::max(unit.expanded, inputs)) / 4;
            unit.squeezed =
                is_v3() ? make_divisible(quarter) : std::llrint(quarter / run.expansion);
        }
        if (is_v3()) {
            unit.squeeze_activation = "relu";
            unit.gate = "hardsigmoid";
        }
        return unit;
    }

    std::vector<MobileUnit> units() const {
        std::vector<MobileUnit> all;
        std::map<int, int> in_stage;
        for (const UnitRun& run : runs) {
            const bool is_end = &run == &runs.front() || &run == &runs.back();
            const double count =
                std::ceil(static_cast<double>(run.count) * (keeps_ends && is_end ? 1 : depth));
            for (int index = 0; index < count; ++index) {
                MobileUnit unit =
                    unit_of(run, all.empty() ? stem : all.back().channels, index == 0);
                unit.starts_stage = in_stage[run.stage] == 0;
                unit.scope = fmt::format("blocks.{}.{}.", run.stage, in_stage[run.stage]++);
                all.push_back(std::move(unit));
            }
        }
        return all;
    }

    std::vector<UnitRun> runs;
    double width = 1;
    double depth = 1;
    /// Whether the first and the last stage keep their depth.
    bool keeps_ends = false;
    std::string activation = "relu6";
    std::int64_t stem = 0;
    std::int64_t top = 0;
    /// MobileNetV3's layer between the pool and the classifier.
    std::int64_t hidden = 0;
};

}  // namespace

void build_timm_mobilenet(const Config& config, Network& network) {
    const std::vector<std::string> name = parts_of_architecture(config, timm_mobilenets);
    const MobileVariant variant(name);
    const Config arguments = timm_arguments(config);
    const bool is_ported = !name[1].empty();
    MobileBlocks blocks(
        network,
        {{"eps", arguments.number("bn_eps", is_ported ? 1e-3 : 1e-5)},
         {"momentum", arguments.number("bn_momentum", 0.1)}},
        arguments.choice("pad_type", {is_ported ? "same" : "", "same", ""}) == "same");
    blocks.add_stem(variant.stem, {"conv_stem", "bn1"}, variant.activation);
    std::vector<MobileUnit> units = variant.units();
    const std::int64_t count = std::ssize(units) + (variant.is_v3() ? 1 : 0);
    for (std::int64_t index = 0; index < std::ssize(units); ++index) {
        units[index].drop_path = ramp(arguments.number("drop_path_rate", 0), index, count + 1);
    }
    blocks.add_stages(units);
    const std::string last = fmt::format("blocks.{}.0.", variant.runs.back().stage + 1);
    blocks.add_top(variant.top,
                   variant.is_v3() ? MobileUnit::Modules(last + "conv", last + "bn1")
                                   : MobileUnit::Modules("conv_head", "bn2"),
                   variant.activation);
    network.blocks.add("pool", "global_avg_pool");
    if (variant.is_v3()) {
        network.blocks
            .add("hidden", "dense", {{"features", variant.hidden}, {"activation", "hardswish"}})
            .bind({"conv_head", Binding::Layout::pointwise});
    }
    network.add_classifier("classifier", arguments.number("drop_rate", 0));
    arguments.refuse_unread();
}

}  // namespace tidemark::interop
