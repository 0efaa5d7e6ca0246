#include "engine/backends/cpu/convolution.h"
#include "engine/backends/cpu/simd/elements.h"
#include "engine/backends/cpu/simd/patches.h"
#include "engine/backends/cpu/simd/product.h"

namespace tidemark::cpu {

namespace {

/// Whether each output's patch is the source's own row of that number.
bool reads_in_place(const Walk& walk) {
    return std::ranges::all_of(std::array{walk.depth, walk.height, walk.width},
                               [](const WalkAxis& axis) {
                                   return axis.taps == 1 && axis.source_first == 0 &&
                                          axis.source_step == 1 && axis.outputs == axis.source_size;
                               });
}

class DirectConvolution {
public:
    explicit DirectConvolution(Pass pass)
        : pass_(std::move(pass)), weight_stride_(padded_stride(pass_.targets)) {
        for (const Walk& walk : pass_.walks) {
            if (!reads_in_place(walk)) {
                patch_stride_ = std::max(patch_stride_, padded_stride(depth_of(walk) + max_lanes));
            }
        }
        // Whole tiles of any height, and few enough for a block's operands to stay in the cache.
        const Index widest = std::max(depth_of(pass_.walks.front()), pass_.targets);
        block_ = std::min(std::clamp<Index>(8192 / widest / 24,
                                            pass_.kind == Pass::Kind::weight_gradient ? 4 : 2, 8) *
                              24,
                          pass_.batch * items());
    }

    Stage stage() const {
        Stage stage = pass_.stage("direct", items(), group_for(96, items()));
        const Bytes weight_bytes = bytes_for<float>(weight_size());
        stage.work_bytes =
            bytes_for<float>(block_ * (patch_stride_ + (is_scattered() ? pass_.targets : 0)));
        if (pass_.kind == Pass::Kind::weight_gradient) {
            stage.sums_bytes = weight_bytes;
            stage.run = std::bind_front(&DirectConvolution::correlate, *this);
            stage.finish = [*this](const Operands& operands, const Sums& sums, float*) {
                pass_.unpack(sums.total<float>(weight_size()), weight_stride_, operands.output());
            };
        } else {
            stage.prepared_bytes = weight_bytes;
            stage.prepare = std::bind_front(&DirectConvolution::pack, *this);
            stage.run = std::bind_front(&DirectConvolution::convolve, *this);
        }
        return stage;
    }

private:
    Index items() const { return pass_.walks.front().positions(); }
    Index depth_of(const Walk& walk) const { return walk.taps() * pass_.sources; }
    Index weight_size() const { return pass_.kernel_size * pass_.sources * weight_stride_; }
    bool is_scattered() const { return pass_.walks.size() > 1; }

    void pack(const Operands& operands, float* packed) const {
        for (const Walk& walk : pass_.walks) {
            pass_.pack(walk, pass_.tensors(operands).weight, packed, weight_stride_);
            packed += depth_of(walk) * weight_stride_;
        }
    }

    /// Calls `work(first output, count, their patches, the distance between those)`.
    template <class Work>
    void for_each_block(const Walk& walk, const WorkRange& range, const float* source,
                        const Work& work) const {
        const bool in_place = reads_in_place(walk);
        const Index end = rescaled(range.end, items(), walk.positions());
        for (Index first = rescaled(range.begin, items(), walk.positions()); first < end;
             first += block_) {
            const Index count = std::min(block_, end - first);
            if (in_place) {
                work(first, count, source + first * pass_.sources, pass_.sources);
            } else {
                gather_patches(
                    {&walk, pass_.sources, first, count, source, range.work, patch_stride_});
                work(first, count, range.work, patch_stride_);
            }
        }
    }

    void convolve(const WorkRange& range) const {
        const Pass::Tensors at = pass_.tensors(range.operands);
        const Index width = pass_.targets;
        Product product{.columns = width,
                        .b = range.prepared,
                        .b_stride = weight_stride_,
                        .c_stride = width,
                        .bias = at.bias};
        for (const Walk& walk : pass_.walks) {
            product.inner = depth_of(walk);
            for_each_block(
                walk, range, at.source,
                [&](Index first, Index count, const float* patches, Index stride) {
                    product.rows = count;
                    product.ahead = range.prefetch_for(divide_up(count, std::ssize(pass_.walks)));
                    product.a = patches;
                    product.a_row_stride = stride;
                    if (is_scattered()) {
                        product.c = range.work + block_ * patch_stride_;
                        multiply(product);
                        scatter(walk, first, product, at.addend, range.operands.output());
                    } else {
                        product.c = range.operands.output() + first * width;
                        product.addend = at.addend == nullptr ? nullptr : at.addend + first * width;
                        multiply(product);
                    }
                });
            product.b += product.inner * weight_stride_;
        }
    }

    static void scatter(const Walk& walk, Index first, const Product& done, const float* addend,
                        float* target) {
        const Index width = done.columns;
        for (Index row = 0; row < done.rows;) {
            Index column = (first + row) % walk.width.outputs;
            const Index start = walk.target_line(walk.line_at((first + row) / walk.width.outputs));
            for (; column < walk.width.outputs && row < done.rows; ++column, ++row) {
                const Index at = (start + column * walk.width.target_step) * width;
                if (addend == nullptr) {
                    std::copy_n(done.c + row * width, width, target + at);
                } else {
                    combine({ops::Operation::add, width, done.c + row * width, addend + at,
                             target + at});
                }
            }
        }
    }

    void correlate(const WorkRange& range) const {
        const Walk& walk = pass_.walks.front();
        auto* sums = reinterpret_cast<float*>(range.sums);
        for_each_block(walk, range, range.operands.input(0),
                       [&](Index first, Index count, const float* patches, Index stride) {
                           multiply({.rows = depth_of(walk),
                                     .inner = count,
                                     .columns = pass_.targets,
                                     .a = patches,
                                     .a_row_stride = 1,
                                     .a_column_stride = stride,
                                     .b = range.operands.input(1) + first * pass_.targets,
                                     .b_stride = pass_.targets,
                                     .c = sums,
                                     .c_stride = weight_stride_,
                                     .addend = sums,
                                     .ahead = range.prefetch_for(count)});
                       });
    }

    Pass pass_;
    Index weight_stride_;
    Index patch_stride_ = 0;
    Index block_ = 0;
};

}  // namespace

std::optional<Stage> direct_stage(const Pass& pass) {
    constexpr Index longest_patch = 4096;
    const auto is_too_long = [&](const Walk& walk) {
        return walk.taps() * pass.sources > longest_patch;
    };
    if (std::ranges::any_of(pass.walks, is_too_long)) {
        return std::nullopt;
    }
    return DirectConvolution(pass).stage();
}

}  // namespace tidemark::cpu
