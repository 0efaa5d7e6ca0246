#include "engine/backends/cuda/kernels/convolution.h"

#include "engine/backends/cuda/algorithms.h"
#include "engine/backends/cuda/choose.h"
#include "engine/backends/cuda/kernels/elementwise.h"

namespace tidemark::cuda {

namespace {

struct ConvTask {
    Pass pass;
    ops::Conv conv;
    Shape x;
    Shape weight;
    float alpha = 1;
    float beta = 0;
    /// Whether a destination comes before the pass's own inputs.
    bool accumulates = false;
};

/// How a pass is done, apart from its destination and its bias.
struct ConvMethod {
    std::string implementation;
    Bytes scratch_bytes = 0;
    std::function<void(const Queue&, ConvTensors, std::byte* scratch)> run;
};

/// The same convolution with equal padding on both sides, over an input that has the rest as zeros.
struct SymmetricPadding {
    explicit SymmetricPadding(const ConvTask& task) : conv(task.conv), x(task.x) {
        Shape margins;
        for (WindowAxis& axis : conv.window) {
            std::int64_t& size = x[margins.size() + 2];
            // Some of cuDNN's algorithms refuse padding that is as wide as the kernel.
            std::int64_t pad = std::min(axis.pad_before, axis.reach() - 1);
            const std::int64_t travel = size + axis.pad_before + axis.pad_after - axis.reach();
            const std::int64_t even_travel = size + 2 * pad - axis.reach();
            // A stride may pass over the difference.
            if (pad != axis.pad_before || even_travel < 0 ||
                even_travel / axis.stride != travel / axis.stride) {
                pad = std::min(pad, axis.pad_after);
                size += axis.pad_before + axis.pad_after - 2 * pad;
            }
            margins.push_back(axis.pad_before - pad);
            axis.pad_before = axis.pad_after = pad;
        }
        margin = triple_of(margins, 0);
    }

    ops::Conv conv;
    Shape x;
    /// The zeros before the input's own values.
    Triple margin{};
};

ConvMethod direct_method(const ConvTask& task) {
    const std::int64_t groups = task.conv.groups;
    const Filter filter{slide_of(task.conv.window, task.x), narrow(groups), narrow(task.weight[1]),
                        narrow(task.weight[0] / groups)};
    const std::int64_t rows = task.x[0] * filter.slide.out.positions();
    const ReduceShape fold = reduce_shape(element_count(task.weight), rows, filter.inputs);
    const auto run = [=](const Queue& on, ConvTensors at, std::byte* scratch) {
        if (task.pass == Pass::forward) {
            on.each(rows * task.weight[0],
                    DirectConv{at.x, at.weight, {at.y, task.alpha, task.beta}, filter});
        } else if (task.pass == Pass::data) {
            on.each(element_count(task.x),
                    DirectInputGrad{at.y, at.weight, {at.x, task.alpha, task.beta}, filter});
        } else {
            on.reduce(fold,
                      DirectWeightGrad{at.x, at.y, {at.weight, task.alpha, task.beta}, filter},
                      scratch);
        }
    };
    return {"cuda:direct", task.pass == Pass::filter ? partial_bytes<DirectWeightGrad>(fold) : 0,
            run};
}

std::optional<ConvMethod> dnn_method(const ConvTask& task, const Request& request) {
    const SymmetricPadding even(task);
    if (element_count(even.x) > max_elements) {
        return std::nullopt;
    }
    const auto dnn = std::make_shared<const DnnConvolution>(task.pass, even.conv, even.x,
                                                            task.weight, request.policy.tf32);
    const std::optional<Algorithm> chosen = choose_algorithm(*request.queue, *dnn, request.policy);
    if (!chosen) {
        return std::nullopt;
    }
    const Algorithm algorithm = *chosen;
    const bool pads = even.x != task.x;
    ScratchParts parts;
    parts.add(pads ? bytes_for<float>(element_count(even.x)) : 0);
    const Bytes room = parts.add(room_for_workspace(algorithm.workspace_bytes));
    const auto run = [=](const Queue& on, ConvTensors at, std::byte* scratch) {
        const std::span<std::byte> workspace(
            algorithm.workspace_bytes == 0 ? nullptr : workspace_in(scratch + room),
            algorithm.workspace_bytes);
        const ConvTensors padded{scratch, at.weight, at.y};
        const Index channels = narrow(task.x[1]);
        if (!pads) {
            dnn->run(on, algorithm.number, at, task.alpha, task.beta, workspace);
        } else if (task.pass == Pass::data) {
            dnn->run(on, algorithm.number, padded, 1, 0, workspace);
            on.each(element_count(task.x), PadOrCrop{scratch,
                                                     {at.x, task.alpha, task.beta},
                                                     box_of(even.x),
                                                     box_of(task.x),
                                                     even.margin,
                                                     channels});
        } else {
            const Triple back{-even.margin[0], -even.margin[1], -even.margin[2]};
            on.each(
                element_count(even.x),
                PadOrCrop{at.x, {scratch, 1, 0}, box_of(task.x), box_of(even.x), back, channels});
            dnn->run(on, algorithm.number, padded, task.alpha, task.beta, workspace);
        }
    };
    return ConvMethod{fmt::format("cudnn:{}{}{}", algorithm.name,
                                  request.policy.tf32 ? ":tf32" : "", pads ? ":padded" : ""),
                      parts.total, run};
}

ConvTensors tensors_for(Pass pass, std::span<std::byte* const> in, std::byte* out) {
    switch (pass) {
    case Pass::forward:
        return {in[0], in[1], out};
    case Pass::data:
        return {out, in[1], in[0]};
    case Pass::filter:
        break;
    }
    return {in[0], out, in[1]};
}

Kernel convolution_kernel(const ConvTask& task, const Request& request) {
    const ConvMethod method = dnn_method(task, request).value_or(direct_method(task));
    const std::int64_t elements = request.out[0].elements();
    const auto body = [=](const Queue& on, const Operands& at) {
        std::byte* result = at.outputs[0];
        if (task.accumulates && at.inputs[0] != result) {
            on.copy(at.inputs[0], result, bytes_for<float>(elements));
        }
        const auto in = at.inputs.subspan(task.accumulates ? 1 : 0);
        method.run(on, tensors_for(task.pass, in, result), at.scratch);
        if (in.size() == 3) {
            on.each(elements, AddBias{result, in[2], result, narrow(task.weight[0]), task.alpha});
        }
    };
    return request.kernel(body, method.scratch_bytes, method.implementation);
}

ConvTask task_for(const ops::Conv& op, std::span<const TensorType> in, const TensorType& /*out*/) {
    return {Pass::forward, op, in[0].shape, in[1].shape};
}

ConvTask task_for(const ops::ConvInputGrad& op, std::span<const TensorType> in,
                  const TensorType& out) {
    return {Pass::data, op.conv, out.shape, in[1].shape};
}

ConvTask task_for(const ops::ConvWeightGrad& op, std::span<const TensorType> in,
                  const TensorType& out) {
    return {Pass::filter, op.conv, in[0].shape, out.shape};
}

template <class Kind>
Kernel accumulating_kernel(const ops::Accumulating<Kind>& op, const Request& request) {
    ConvTask task = task_for(op.pass, std::span(request.in).subspan(1), request.out[0]);
    task.alpha = op.alpha;
    task.beta = op.beta;
    task.accumulates = true;
    return convolution_kernel(task, request);
}

}  // namespace

Kernel choose(const ops::Conv& op, const Request& request) {
    return convolution_kernel(task_for(op, request.in, request.out[0]), request);
}

Kernel choose(const ops::ConvInputGrad& op, const Request& request) {
    return convolution_kernel(task_for(op, request.in, request.out[0]), request);
}

Kernel choose(const ops::ConvWeightGrad& op, const Request& request) {
    return convolution_kernel(task_for(op, request.in, request.out[0]), request);
}

Kernel choose(const ops::ConvAccumulate& op, const Request& request) {
    return accumulating_kernel(op, request);
}

Kernel choose(const ops::ConvInputGradAccumulate& op, const Request& request) {
    return accumulating_kernel(op, request);
}

Kernel choose(const ops::ConvWeightGradAccumulate& op, const Request& request) {
    return accumulating_kernel(op, request);
}

}  // namespace tidemark::cuda
