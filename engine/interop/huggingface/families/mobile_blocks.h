#pragma once

#include "engine/interop/huggingface/family.h"

namespace tidemark::interop {

/// What MobileNets and EfficientNets are made of: a depthwise convolution, perhaps with an
/// expansion before it and a squeeze-and-excitation after it, and a projection.
struct MobileUnit {
    /// The published modules of a convolution and of its batch norm, or of the two layers of a
    /// squeeze-and-excitation.
    using Modules = std::pair<std::string, std::string>;
    struct Names {
        Modules expand;
        Modules depthwise;
        Modules excite;
        Modules project;
    };

    std::string scope;
    Names names;
    bool starts_stage = false;
    /// 0 leaves the expansion out, as it does the squeeze.
    std::int64_t expanded = 0;
    std::int64_t kernel = 3;
    std::int64_t stride = 1;
    std::int64_t dilation = 1;
    /// In place of the network's way of padding: this many before, and half the kernel after.
    std::optional<std::int64_t> pad_before;
    std::int64_t squeezed = 0;
    std::int64_t channels = 0;
    std::string activation;
    std::string squeeze_activation = activation;
    std::string gate = "sigmoid";
    std::string last_activation = "none";
    bool is_residual = false;
    /// Before the residual sum.
    double dropout = 0;
    double drop_path = 0;
};

/// Adds the parts of such a network in their order, and follows the image's size through them.
class MobileBlocks {
public:
    /// `norm` holds the properties of every batch norm. TensorFlow's padding depends on the size.
    MobileBlocks(Network& network, Properties norm, bool pads_as_tensorflow);

    /// A convolution of 3 x 3 that halves the image.
    void add_stem(std::int64_t channels, const MobileUnit::Modules& modules,
                  const std::string& activation, std::optional<std::int64_t> pad_before = {});
    void add_stages(const std::vector<MobileUnit>& units);
    /// A convolution of 1 x 1.
    void add_top(std::int64_t channels, const MobileUnit::Modules& modules,
                 const std::string& activation);

    const Shape& size() const { return size_; }
    /// For the expansions' batch norms, where they have properties of their own.
    void set_expansion_norm(Properties norm) { expansion_norm_ = std::move(norm); }

private:
    PropertyValue slide(const MobileUnit& window);
    void add_unit(BlockList& list, const MobileUnit& unit);

    Network& network_;
    Properties norm_;
    Properties expansion_norm_;
    bool pads_as_tensorflow_;
    Shape size_;
};

/// To the nearest multiple, but by no more than a tenth downwards.
std::int64_t make_divisible(double channels, std::int64_t divisor = 8, std::int64_t min = 0);

}  // namespace tidemark::interop
