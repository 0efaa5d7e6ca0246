#include "engine/backends/cuda/kernels/normalization.h"

#include "engine/backends/cuda/choose.h"

namespace tidemark::cuda {

namespace {

/// The planes of a tensor, and how they are summed.
struct PlaneLayout {
    PlaneLayout(const Shape& shape, bool joins_samples) {
        const Extent x(shape);
        planes = {narrow(joins_samples ? x.rows() : x.positions), narrow(x.channels)};
        fold =
            reduce_shape((joins_samples ? 1 : x.batch) * x.channels, planes.positions, x.channels);
    }

    Index elements() const { return fold.results * fold.rows; }
    float per_position() const { return 1 / static_cast<float>(planes.positions); }

    Planes planes{};
    ReduceShape fold{};
};

PlaneLayout by_channel(const Shape& shape) {
    return {shape, true};
}

PlaneLayout by_sample_and_channel(const Shape& shape) {
    return {shape, false};
}

}  // namespace

Kernel choose(const ops::ChannelSum& /*op*/, const Request& request) {
    const PlaneLayout x = by_channel(request.in[0].shape);
    return request.reduce(x.fold, [=](const Operands& at) {
        return PlaneSum{at.inputs[0], at.outputs[0], x.planes, 1};
    });
}

Kernel choose(const ops::SpatialMean& /*op*/, const Request& request) {
    const PlaneLayout x = by_sample_and_channel(request.in[0].shape);
    return request.reduce(x.fold, [=](const Operands& at) {
        return PlaneSum{at.inputs[0], at.outputs[0], x.planes, x.per_position()};
    });
}

Kernel choose(const ops::SpatialMeanGrad& op, const Request& request) {
    const PlaneLayout x = by_sample_and_channel(op.input_shape);
    return request.each([=](const Operands& at) {
        return PlaneSpread{at.inputs[0], at.outputs[0], x.planes, x.per_position()};
    });
}

Kernel choose(const ops::Moments& /*op*/, const Request& request) {
    const PlaneLayout x = by_channel(request.in[0].shape);
    return request.reduce(x.fold, [=](const Operands& at) {
        return PlaneMoments{at.inputs[0], at.outputs[0], at.outputs[1], x.planes};
    });
}

Kernel choose(const ops::Normalize& op, const Request& request) {
    const PlaneLayout x = by_channel(request.in[0].shape);
    return request.each([=](const Operands& at) {
        const Statistics statistics{at.inputs[3], at.inputs[4], op.eps};
        return Normalize{
            at.inputs[0], at.inputs[1], at.inputs[2], statistics, at.outputs[0], x.planes, 1};
    });
}

Kernel choose(const ops::BatchNormWeightGrad& op, const Request& request) {
    const PlaneLayout x = by_channel(request.in[0].shape);
    return request.reduce(x.fold, [=](const Operands& at) {
        const Statistics statistics{at.inputs[2], at.inputs[3], op.eps};
        return PlaneSlopes{at.inputs[0],  at.inputs[1], statistics, at.outputs[0],
                           at.outputs[1], x.planes,     1};
    });
}

Kernel choose(const ops::BatchNormGrad& op, const Request& request) {
    const PlaneLayout x = by_channel(request.in[0].shape);
    return request.each([=](const Operands& at) {
        const Statistics statistics{at.inputs[3], at.inputs[4], op.eps};
        return BatchNormGrad{at.inputs[0],  at.inputs[1],      at.inputs[2],
                             statistics,    at.inputs[5],      at.inputs[6],
                             at.outputs[0], x.planes.channels, x.per_position()};
    });
}

Kernel choose(const ops::MovingAverage& op, const Request& request) {
    return request.each(request.in[0].elements(), [=](const Operands& at) {
        return MovingAverage{at.inputs[0], at.inputs[1], op.momentum, op.factor};
    });
}

Kernel choose(const ops::GroupNorm& op, const Request& request) {
    const PlaneLayout x = by_sample_and_channel(request.in[0].shape);
    const Index group_size = narrow(x.planes.channels / op.groups);
    const ReduceShape groups = reduce_shape(request.out[1].elements(), group_size, 1);
    ScratchParts parts;
    parts.add(std::max(partial_bytes<PlaneMoments>(x.fold), partial_bytes<GroupMoments>(groups)));
    const Bytes means = parts.add(bytes_for<float>(x.fold.results));
    const Bytes variances = parts.add(bytes_for<float>(x.fold.results));
    const auto body = [=](const Queue& on, const Operands& at) {
        std::byte* mean = at.scratch + means;
        std::byte* variance = at.scratch + variances;
        on.reduce(x.fold, PlaneMoments{at.inputs[0], mean, variance, x.planes}, at.scratch);
        on.reduce(groups, GroupMoments{mean, variance, at.outputs[1], at.outputs[2], group_size},
                  at.scratch);
        const Statistics statistics{at.outputs[1], at.outputs[2], op.eps};
        on.each(x.elements(), Normalize{at.inputs[0], at.inputs[1], at.inputs[2], statistics,
                                        at.outputs[0], x.planes, group_size});
    };
    return request.kernel(body, parts.total);
}

Kernel choose(const ops::GroupNormGrad& op, const Request& request) {
    const PlaneLayout x = by_sample_and_channel(request.in[0].shape);
    const Index channels = x.planes.channels;
    const Index group_size = narrow(channels / op.groups);
    const float per_element = x.per_position() / static_cast<float>(group_size);
    const ReduceShape groups = reduce_shape(request.in[3].elements(), group_size, 1);
    const PlaneLayout samples = by_channel({request.in[0].shape[0], channels});
    ScratchParts parts;
    parts.add(std::max({partial_bytes<PlaneSlopes>(x.fold), partial_bytes<GroupSlopes>(groups),
                        partial_bytes<PlaneSum>(samples.fold)}));
    const Bytes dscales = parts.add(bytes_for<float>(x.fold.results));
    const Bytes dshifts = parts.add(bytes_for<float>(x.fold.results));
    const Bytes group_slopes = parts.add(bytes_for<Pair>(groups.results));
    const auto body = [=](const Queue& on, const Operands& at) {
        std::byte* dscale = at.scratch + dscales;
        std::byte* dshift = at.scratch + dshifts;
        std::byte* slopes = at.scratch + group_slopes;
        const Statistics statistics{at.inputs[3], at.inputs[4], op.eps};
        on.reduce(x.fold,
                  PlaneSlopes{at.inputs[0], at.inputs[1], statistics, dscale, dshift, x.planes,
                              group_size},
                  at.scratch);
        on.reduce(samples.fold, PlaneSum{dscale, at.outputs[1], samples.planes, 1}, at.scratch);
        on.reduce(samples.fold, PlaneSum{dshift, at.outputs[2], samples.planes, 1}, at.scratch);
        on.reduce(
            groups,
            GroupSlopes{dscale, dshift, at.inputs[2], slopes, channels, group_size, per_element},
            at.scratch);
        on.each(x.elements(), GroupNormGrad{at.inputs[0], at.inputs[1], at.inputs[2], statistics,
                                            slopes, at.outputs[0], x.planes, group_size});
    };
    return request.kernel(body, parts.total);
}

}  // namespace tidemark::cuda
