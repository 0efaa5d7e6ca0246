#include <numeric>

#include "engine/interop/huggingface/families/families.h"
#include "engine/interop/huggingface/families/timm.h"

namespace tidemark::interop {

namespace {

struct ResNetConv {
    std::int64_t channels;
    std::int64_t kernel;
    std::int64_t stride = 1;
    std::int64_t groups = 1;
};

/// The published modules of a convolution and of its batch norm.
using ConvNames = std::pair<std::string, std::string>;

void add_normed_conv(BlockList& list, const std::string& suffix, const ResNetConv& conv,
                     const ConvNames& names, const std::string& activation,
                     const std::string& source = "") {
    const std::string from = source.empty() ? list.last() : source;
    list.add("conv" + suffix, "conv",
             {{"channels", conv.channels},
              {"kernel", conv.kernel},
              {"stride", conv.stride},
              {"padding", conv.kernel / 2},
              {"groups", conv.groups},
              {"bias", false}})
        .from({from})
        .bind(names.first);
    list.add("norm" + suffix, "batch_norm", {{"activation", activation}}).bind(names.second);
}

/// `names(n)` gives the modules of convolution n, from 1. Returns the branch's last block.
template <class Names>
std::string add_branch(BlockList& unit, const std::vector<ResNetConv>& convs, const Names& names,
                       const std::string& activation) {
    for (std::size_t number = 1; number <= convs.size(); ++number) {
        add_normed_conv(unit, std::to_string(number), convs[number - 1], names(number),
                        number < convs.size() ? activation : "none");
    }
    return unit.last();
}

void end_stem(BlockList& blocks, BlockList stem) {
    stem.add("pool", "max_pool", {{"kernel", 3}, {"stride", 2}, {"padding", 1}});
    blocks.group("stem", std::move(stem));
}

ConvNames transformers_conv(const std::string& module) {
    return {module + ".convolution", module + ".normalization"};
}

/// timm's ResNet, ResNeXt and Wide ResNet, and their D variants.
class TimmResNet {
public:
    TimmResNet(const Config& config, Network& network)
        : name_(parts_of_architecture(config, timm_resnets)),
          arguments_(timm_arguments(config)),
          network_(network) {}

    void build() {
        const std::map<std::string, Shape> published{{"18", {2, 2, 2, 2}},   {"26", {2, 2, 2, 2}},
                                                     {"34", {3, 4, 6, 3}},   {"50", {3, 4, 6, 3}},
                                                     {"101", {3, 4, 23, 3}}, {"152", {3, 8, 36, 3}},
                                                     {"200", {3, 24, 36, 3}}};
        const Shape depths =
            arguments_.sizes("layers", published.at(name_[2]), 4, Config::max_depth);
        const Shape widths = arguments_.sizes("channels", {64, 128, 256, 512}, 4);
        const double drop_path = arguments_.number("drop_path_rate", 0);
        add_stem();
        std::int64_t done = 0;
        for (std::size_t stage = 0; stage < depths.size(); ++stage) {
            BlockList units;
            for (std::int64_t index = 0; index < depths[stage]; ++index) {
                BlockList unit(fmt::format("layer{}.{}.", stage + 1, index));
                add_unit(unit, widths[stage], stage > 0 && index == 0 ? 2 : 1,
                         ramp(drop_path, done++, std::reduce(depths.begin(), depths.end())));
                units.repeat("block", std::move(unit));
            }
            network_.blocks.group(fmt::format("stage{}", stage + 1), std::move(units));
        }
        network_.blocks.add("pool", "global_avg_pool");
        network_.add_classifier("fc", arguments_.number("drop_rate", 0));
        arguments_.refuse_unread();
    }

private:
    bool is_d() const { return !name_[3].empty(); }

    void add_stem() {
        BlockList stem;
        const std::int64_t width = arguments_.size("stem_width", is_d() ? 32 : 64);
        if (arguments_.choice("stem_type", {is_d() ? "deep" : "", "deep", ""}) == "deep") {
            channels_ = 2 * width;
            add_normed_conv(stem, "1", {width, 3, 2}, {"conv1.0", "conv1.1"}, activation_);
            add_normed_conv(stem, "2", {width, 3}, {"conv1.3", "conv1.4"}, activation_);
            add_normed_conv(stem, "3", {channels_, 3}, {"conv1.6", "bn1"}, activation_);
        } else {
            add_normed_conv(stem, "", {channels_, 7, 2}, {"conv1", "bn1"}, activation_);
        }
        end_stem(network_.blocks, std::move(stem));
    }

    std::vector<ResNetConv> branch_for(std::int64_t width, std::int64_t stride) const {
        if (name_[2] == "18" || name_[2] == "34") {
            return {{width, 3, stride}, {width, 3}};
        }
        const bool is_grouped = !name_[4].empty();
        const std::int64_t usual = name_[1].empty() ? 64 : 128;
        const std::int64_t groups =
            arguments_.size("cardinality", is_grouped ? std::stoi(name_[4]) : 1, 1024);
        const std::int64_t inner =
            width * arguments_.size("base_width", is_grouped ? std::stoi(name_[5]) : usual) / 64 *
            groups;
        return {{inner, 1}, {inner, 3, stride, groups}, {4 * width, 1}};
    }

    void add_unit(BlockList& unit, std::int64_t width, std::int64_t stride, double drop_path) {
        const std::vector<ResNetConv> convs = branch_for(width, stride);
        const auto names = [](std::size_t number) {
            return ConvNames(fmt::format("conv{}", number), fmt::format("bn{}", number));
        };
        add_branch(unit, convs, names, activation_);
        unit.dropout(drop_path, "drop_path");
        const std::string branch = unit.last();
        const bool pools = arguments_.flag("avg_down", is_d());
        const std::int64_t channels = convs.back().channels;
        if (std::exchange(channels_, channels) == channels && stride == 1) {
            unit.residual("in", activation_);
            return;
        }
        if (pools && stride > 1) {
            unit.add("pool", "avg_pool", {{"kernel", 2}, {"ceil_mode", true}}).from({"in"});
        }
        add_normed_conv(unit, "_skip", {channels, 1, pools ? 1 : stride},
                        pools ? ConvNames("downsample.1", "downsample.2")
                              : ConvNames("downsample.0", "downsample.1"),
                        "none", pools && stride > 1 ? "pool" : "in");
        unit.residual(branch, activation_);
    }

    std::vector<std::string> name_;
    Config arguments_;
    Network& network_;
    std::string activation_ = arguments_.activation("act_layer", "relu");
    /// Of the last block's output.
    std::int64_t channels_ = 64;
};

void add_transformers_unit(BlockList& unit, const Config& config, std::int64_t inputs,
                           std::int64_t width, std::int64_t stride) {
    std::vector<ResNetConv> convs{{width, 3, stride}, {width, 3}};
    if (config.choice("layer_type", {"bottleneck", "basic"}) == "bottleneck") {
        convs = {{width / 4, 1}, {width / 4, 3}, {width, 1}};
        convs[config.flag("downsample_in_bottleneck", false) ? 0 : 1].stride = stride;
    }
    const auto names = [](std::size_t number) {
        return transformers_conv(fmt::format("layer.{}", number - 1));
    };
    // Within a branch, transformers takes ReLU whatever the config says.
    const std::string branch = add_branch(unit, convs, names, "relu");
    const bool projects = inputs != width || stride > 1;
    if (projects) {
        add_normed_conv(unit, "_skip", {width, 1, stride}, transformers_conv("shortcut"), "none",
                        "in");
    }
    unit.residual(projects ? branch : "in", config.activation("hidden_act", "relu"));
}

}  // namespace

void build_resnet(const Config& config, Network& network) {
    const Shape widths = config.sizes("hidden_sizes", {256, 512, 1024, 2048});
    const Shape depths = config.sizes("depths", {3, 4, 6, 3}, widths.size(), Config::max_depth);
    std::int64_t channels = config.size("embedding_size", 64);
    BlockList& blocks = network.blocks;
    BlockList stem = blocks.nested();
    add_normed_conv(stem, "", {channels, 7, 2}, transformers_conv("embedder.embedder"),
                    config.activation("hidden_act", "relu"));
    end_stem(blocks, std::move(stem));
    for (std::size_t stage = 0; stage < widths.size(); ++stage) {
        const bool halves = stage > 0 || config.flag("downsample_in_first_stage", false);
        BlockList units;
        for (std::int64_t index = 0; index < depths[stage]; ++index) {
            BlockList unit =
                blocks.nested(fmt::format("encoder.stages.{}.layers.{}.", stage, index));
            add_transformers_unit(unit, config, std::exchange(channels, widths[stage]),
                                  widths[stage], halves && index == 0 ? 2 : 1);
            units.repeat("block", std::move(unit));
        }
        blocks.group(fmt::format("stage{}", stage + 1), std::move(units));
    }
    blocks.add("pool", "global_avg_pool");
    network.add_classifier("classifier.1");
}

void build_timm_resnet(const Config& config, Network& network) {
    TimmResNet(config, network).build();
}

}  // namespace tidemark::interop
