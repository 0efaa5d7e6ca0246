#include "engine/interop/pytorch/block_code.h"

#include <algorithm>
#include <map>

#include "engine/blocks/catalogue.h"
#include "engine/interop/dataflow.h"
#include "engine/interop/lone_block.h"
#include "engine/interop/pytorch/python_text.h"
#include "engine/interop/window_sizes.h"
#include "engine/ir/decomposition.h"
#include "engine/ir/ops/layer_norm.h"
#include "engine/ir/primitives.h"
#include "engine/support/error.h"
#include "engine/support/text.h"

namespace tidemark::interop {

namespace {

/// The arguments that all of PyTorch's convolutions take after their channels.
std::vector<std::string> convolution_arguments(const ops::Conv& conv, const Shape& padding,
                                               const Shape& output_padding, bool has_bias) {
    return {per_axis(sizes_of(conv.window, &WindowAxis::kernel)),
            keyword("stride", sizes_of(conv.window, &WindowAxis::stride), 1),
            keyword("padding", padding, 0),
            keyword("output_padding", output_padding, 0),
            keyword("dilation", sizes_of(conv.window, &WindowAxis::dilation), 1),
            keyword("groups", {conv.groups}, 1),
            has_bias ? "" : "bias=False"};
}

/// PyTorch's transposed convolution cuts as much from both ends, and gives less than a stride back.
/// Where that cannot make the op's output, it cuts nothing, and a slice does.
struct Trimming {
    Shape padding;
    Shape output_padding;
    /// "[..., 1:-2, :]", or empty.
    std::string slice;
};

Trimming find_trimming(const Window& window, const Shape& input, const Shape& output) {
    Trimming trimming;
    std::vector<std::string> ranges;
    for (const WindowAxis& axis : window) {
        const std::size_t place = 2 + ranges.size();
        const std::int64_t cut_after =
            axis.pad_after + spread_size(axis, input[place]) - output[place];
        const std::int64_t given_back = axis.pad_before - cut_after;
        const bool fits = given_back >= 0 && given_back < std::max(axis.stride, axis.dilation);
        trimming.padding.push_back(fits ? axis.pad_before : 0);
        trimming.output_padding.push_back(fits ? given_back
                                               : std::max<std::int64_t>(-cut_after, 0));
        const auto bound = [&](std::int64_t cut, std::string_view sign) {
            return fits || cut <= 0 ? "" : fmt::format("{}{}", sign, cut);
        };
        ranges.push_back(bound(axis.pad_before, "") + ":" + bound(cut_after, "-"));
    }
    if (std::ranges::count(ranges, ":") < std::ssize(ranges)) {
        trimming.slice = fmt::format("[..., {}]", joined(ranges, ", "));
    }
    return trimming;
}

bool is_even(const Window& window) {
    return sizes_of(window, &WindowAxis::pad_before) == sizes_of(window, &WindowAxis::pad_after);
}

/// A window's padding as F.pad takes it: from the last axis to the first.
std::string ends_of(const Window& window) {
    Shape ends;
    for (const WindowAxis& axis : window) {
        ends.insert(ends.begin(), {axis.pad_before, axis.pad_after});
    }
    return tuple_of(ends);
}

std::string dictionary(std::string_view kind, const std::map<std::string, std::string>& entries) {
    return fmt::format("{}({{{}}})", kind, joined(entries, ", ", [](const auto& entry) {
                           return string_literal(entry.first) + ": " + entry.second;
                       }));
}

std::string eps_argument(float eps) {
    return eps == 1e-5f ? "" : fmt::format("eps={}", eps);
}

/// Any other op is exported as its decomposition.
using PyTorchOps = Primitives::With<ops::BatchNorm, ops::ChannelScale, ops::LayerNorm>;

/// Works back from a block's output, so that ops which a layer does in one piece are never met.
class BlockWriter {
public:
    BlockWriter(const Node& node, const std::vector<Variable>& sources, UniqueNames& locals)
        : node_(node), locals_(locals), block_(lower_with(node, sources)), flow_(block_.program) {
        for (std::size_t index = 0; index < sources.size(); ++index) {
            variables_[block_.inputs[index]] = sources[index].text;
            if (!sources[index].positions.empty()) {
                variables_[block_.positions.at(block_.inputs[index])] = sources[index].positions;
            }
        }
    }

    BlockCode write() && {
        code_.output = {expression(block_.output), block_.output_shape()};
        if (const auto found = block_.positions.find(block_.output);
            found != block_.positions.end()) {
            code_.output.positions = positions_variable(found->second);
        }
        if (layers_.size() > 1 && layers_.contains("")) {
            reject("its weights are not named as those of PyTorch's layers are");
        }
        if (!parameters_.empty()) {
            if (!layers_.empty()) {
                reject("it has both layers and weights of its own");
            }
            code_.layer = dictionary("nn.ParameterDict", parameters_);
        } else if (layers_.contains("")) {
            code_.layer = layers_.at("");
        } else if (!layers_.empty()) {
            code_.layer = dictionary("nn.ModuleDict", layers_);
        }
        return std::move(code_);
    }

private:
    /// An adapter and a tied weight are left to the layer that write_linear() makes.
    static LoneBlock lower_with(Node node, const std::vector<Variable>& sources) {
        std::vector<LoneSource> given;
        for (const Variable& source : sources) {
            using enum LoneSource::Kind;
            const auto kind = source.positions.empty() ? values : padded;
            given.push_back({source.shape, source.holds_tokens ? tokens : kind});
        }
        node.properties.erase("lora");
        node.properties.erase(std::string(tied_key));
        LoneBlock block = lower_alone(std::move(node), given);
        inline_composites(block.program, PyTorchOps::contains);
        return block;
    }

    const Shape& shape(ValueId value) const { return block_.program.shape(value); }
    const Shape& input_shape(const Instruction& at) const { return shape(at.inputs[0]); }
    std::size_t spatial_axes(const Instruction& at) const { return input_shape(at).size() - 2; }

    /// A value with several readers becomes a variable, so that no layer runs twice.
    std::string expression(ValueId value) {
        if (const auto found = variables_.find(value); found != variables_.end()) {
            return found->second;
        }
        const Instruction* writer = flow_.writer(value);
        if (writer == nullptr || writer->outputs.front() != value) {
            reject("it uses a weight or a statistic in a way that no layer of PyTorch does");
        }
        auto text = PyTorchOps::visit<std::string>(
            writer->op, [&](const auto& op) { return write(op, *writer); });
        if (value == block_.output || flow_.reader_count(value) < 2) {
            return text;
        }
        const std::string& name = variables_[value] =
            locals_.take(variable_name(node_.id + "_inner"));
        code_.statements.push_back(name + " = " + text);
        return name;
    }

    std::string positions_variable(ValueId value) {
        if (!variables_.contains(value)) {
            const std::string text = expression(value);
            code_.statements.push_back((variables_[value] = locals_.take("positions")) + " = " +
                                       text);
        }
        return variables_[value];
    }

    std::string helper(std::string_view function, std::vector<std::string> arguments) {
        code_.helpers.insert("sequences.py");
        return call(function, std::move(arguments));
    }

    /// What `apply` makes of the first input, with its channels last.
    template <class Apply>
    std::string on_channels(const Instruction& at, const Apply& apply) {
        return spatial_axes(at) == 0
                   ? apply(input(at))
                   : apply(atom(at.inputs[0]) + ".movedim(1, -1)") + ".movedim(-1, 1)";
    }

    std::string input(const Instruction& at) { return expression(at.inputs[0]); }

    /// As an operand that binds tightly.
    std::string atom(ValueId value) {
        const std::string text = expression(value);
        const bool is_loose =
            !variables_.contains(value) && (flow_.writer_if<ops::Arithmetic>(value) != nullptr ||
                                            flow_.writer_if<ops::Rescale>(value) != nullptr);
        return is_loose ? "(" + text + ")" : text;
    }

    /// Calls the layer that holds this weight: the block's own for "weight", and one of several for
    /// "rows.weight".
    std::string apply_layer(ValueId weight, std::string layer, const std::string& x) {
        const std::string& name = block_.program.values[weight].name;
        const std::size_t dot = name.find('.');
        const std::string key = dot == std::string::npos ? "" : name.substr(0, dot);
        if (!std::string_view(name).substr(dot + 1).starts_with("weight")) {
            reject("its weights are not named as those of PyTorch's layers are");
        }
        layers_[key] = std::move(layer);
        return fmt::format("{}{}({})", child_named(node_.id),
                           key.empty() ? "" : "[" + string_literal(key) + "]", x);
    }

    /// A weight that no layer holds, shaped to spread over the positions of the first input.
    std::string per_channel(const Instruction& at) {
        const Value& weight = block_.program.values[at.inputs[1]];
        if (weight.role != Role::parameter ||
            weight.initializer.kind != Initializer::Kind::constant) {
            reject("it uses a weight or a statistic in a way that no layer of PyTorch does");
        }
        parameters_[weight.name] = fmt::format("nn.Parameter(torch.full([{}], {:#}))",
                                               weight.type.elements(), weight.initializer.scale);
        Shape spread(input_shape(at).size() - 1, 1);
        spread.front() = -1;
        return fmt::format("{}[{}]{}", child_named(node_.id), string_literal(weight.name),
                           spread.size() > 1 ? ".view" + tuple_of(spread) : "");
    }

    std::string convolution_layer(std::string_view kind, const Instruction& at,
                                  std::vector<std::string> arguments) const {
        arguments.insert(arguments.begin(), {std::to_string(input_shape(at)[1]),
                                             std::to_string(shape(at.outputs[0])[1])});
        return call(fmt::format("nn.{}{}d", kind, spatial_axes(at)), std::move(arguments));
    }

    std::string write(const ops::Conv& op, const Instruction& at) {
        std::string x = input(at);
        Shape padding = sizes_of(op.window, &WindowAxis::pad_before);
        if (!is_even(op.window)) {
            x = call("F.pad", {x, ends_of(op.window)});
            padding.clear();
        }
        return apply_layer(
            at.inputs[1],
            convolution_layer("Conv", at,
                              convolution_arguments(op, padding, {}, at.inputs.size() == 3)),
            x);
    }

    /// `last` is the transposed convolution itself, or the zeros or the bias that are added to it.
    std::string write_transposed(const Instruction& last) {
        const bool has_bias = last.op.is<ops::AddBias>();
        ValueId value = has_bias ? last.inputs[0] : last.outputs[0];
        while (const Instruction* zeros = flow_.writer_if<ops::Pad>(value)) {
            value = zeros->inputs[0];
        }
        const Instruction* at = flow_.writer_if<ops::ConvInputGrad>(value);
        if (at == nullptr) {
            reject("PyTorch has its op '{}' only as part of a transposed convolution",
                   last.op.name());
        }
        const ops::Conv& conv = at->op.get<ops::ConvInputGrad>().conv;
        const auto [padding, output_padding, slice] =
            find_trimming(conv.window, input_shape(*at), shape(last.outputs[0]));
        return apply_layer(at->inputs[1],
                           convolution_layer(
                               "ConvTranspose", *at,
                               convolution_arguments(conv, padding, output_padding, has_bias)),
                           input(*at)) +
               slice;
    }
    std::string write(const ops::ConvInputGrad& /*op*/, const Instruction& at) {
        return write_transposed(at);
    }
    std::string write(const ops::Pad& op, const Instruction& at) {
        if (node_.type == "conv_transpose") {
            return write_transposed(at);
        }
        Window ends(input_shape(at).size() - op.slice.axis);
        ends.front().pad_before = op.slice.begin;
        ends.front().pad_after = op.size - op.slice.begin - op.slice.count;
        return call("F.pad", {input(at), ends_of(ends)});
    }
    std::string write(const ops::AddBias& /*op*/, const Instruction& at) {
        if (flow_.writer_if<ops::ConvInputGrad>(at.inputs[0]) != nullptr ||
            flow_.writer_if<ops::Pad>(at.inputs[0]) != nullptr) {
            return write_transposed(at);
        }
        return call("torch.add", {input(at), per_channel(at)});
    }

    std::string write(const ops::ChannelScale& /*op*/, const Instruction& at) {
        return call("torch.mul", {input(at), per_channel(at)});
    }

    std::string write(const ops::MatMul& op, const Instruction& at) {
        if (op != ops::MatMul{.transpose_b = true}) {
            reject("its matrix product is not that of PyTorch's Linear");
        }
        return on_channels(at, [&](const std::string& x) { return write_linear(at, x); });
    }

    std::string write_linear(const Instruction& at, const std::string& x) {
        const Shape& weight = shape(at.inputs[1]);
        const bool has_bias = at.inputs.size() == 3;
        const PropertyView stated(find_block(node_.type)->properties, node_.properties);
        const std::optional<std::int64_t> rank = stated.get("lora", &PropertyValue::integer);
        if (const std::string owner = node_.reference(); !owner.empty()) {
            if (rank) {
                reject("a tied weight with an adapter has no form in PyTorch");
            }
            if (has_bias) {
                parameters_["bias"] = fmt::format("nn.Parameter(torch.zeros({}))", weight[0]);
            }
            return call("F.linear", {x, child_named(owner) + ".weight",
                                     has_bias ? child_named(node_.id) + R"(["bias"])" : ""});
        }
        std::vector<std::string> arguments{std::to_string(weight[1]), std::to_string(weight[0]),
                                           has_bias ? "" : "bias=False"};
        if (rank) {
            code_.helpers.insert("lora.py");
            const double alpha = stated.get("lora_alpha", &PropertyValue::number)
                                     .value_or(static_cast<double>(*rank));
            arguments.push_back(fmt::format("rank={}, alpha={}", *rank, alpha));
        }
        return apply_layer(at.inputs[1], call(rank ? "LoraLinear" : "nn.Linear", arguments), x);
    }

    std::string write(const ops::LayerNorm& op, const Instruction& at) {
        const std::string layer =
            call(op.rms ? "nn.RMSNorm" : "nn.LayerNorm",
                 {std::to_string(input_shape(at)[1]),
                  op.rms ? fmt::format("eps={}", op.eps) : eps_argument(op.eps)});
        return on_channels(
            at, [&](const std::string& x) { return apply_layer(at.inputs[1], layer, x); });
    }

    std::string write(const ops::Positions& op, const Instruction& at) {
        return helper("positions_of",
                      {input(at), keyword("first", {op.first}, 0), keyword("step", {op.step}, 1)});
    }

    std::string write(const ops::PositionMask& op, const Instruction& at) {
        using enum ops::PositionMask::Kind;
        return helper("position_mask", {input(at), op.kind == mean ? "mean=True" : "",
                                        op.kind == one ? fmt::format("at={}", op.position) : ""});
    }

    std::string write(const ops::Embedding& /*op*/, const Instruction& at) {
        const Shape& table = shape(at.inputs[1]);
        return apply_layer(
            at.inputs[1],
            helper("PaddedEmbedding", {std::to_string(table[0]), std::to_string(table[1])}),
            input(at));
    }

    std::string write(const ops::RoPE& op, const Instruction& at) {
        const auto [shortest, longest] = op.wavelengths;
        return helper("rotated",
                      {input(at), expression(at.inputs[1]), std::to_string(op.head_size),
                       fmt::format("base={}", op.base),
                       op.factor == 1 ? "" : fmt::format("factor={}", op.factor),
                       longest == 0 ? "" : fmt::format("wavelengths=({}, {})", shortest, longest)});
    }

    std::string write(const ops::Attention& op, const Instruction& at) {
        const std::vector<ValueId>& in = at.inputs;
        std::vector<std::string> arguments{expression(in[0]), expression(in[1]), expression(in[2]),
                                           fmt::format("heads={}", op.heads),
                                           op.causal ? "causal=True" : ""};
        if (op.dropout.rate > 0) {
            arguments.push_back(fmt::format("dropout={} * self.training", op.dropout.rate));
        }
        if (!flow_.are_unpadded(in[3]) || !flow_.are_unpadded(in[4])) {
            arguments.push_back(
                fmt::format("positions=({}, {})", expression(in[3]), expression(in[4])));
        }
        return helper("attended", arguments);
    }

    std::string write(const ops::BatchNorm& op, const Instruction& at) {
        std::string momentum;
        for (const Instruction& other : block_.program.instructions) {
            if (const auto* average = other.op.get_if<ops::MovingAverage>();
                average != nullptr && other.inputs[1] == at.outputs[1] &&
                average->momentum != 0.1f) {
                momentum = fmt::format("momentum={}", average->momentum);
            }
        }
        const std::string kind =
            fmt::format("nn.BatchNorm{}d", std::max<std::size_t>(spatial_axes(at), 1));
        return apply_layer(
            at.inputs[1],
            call(kind, {std::to_string(input_shape(at)[1]), eps_argument(op.eps), momentum}),
            input(at));
    }

    std::string write(const ops::GroupNorm& op, const Instruction& at) {
        if (flow_.writer_if<ops::Fill>(at.inputs[1]) != nullptr) {
            return call("F.group_norm",
                        {input(at), std::to_string(op.groups), eps_argument(op.eps)});
        }
        return apply_layer(
            at.inputs[1],
            call("nn.GroupNorm", {std::to_string(op.groups), std::to_string(input_shape(at)[1]),
                                  eps_argument(op.eps)}),
            input(at));
    }

    std::string write_scan(const Instruction& at, bool bidirectional) {
        const LstmOperands lstm = flow_.lstm_operands(at);
        code_.helpers.insert("scan.py");
        return apply_layer(
            lstm.recurrent_weight,
            call("Scan", {std::to_string(shape(lstm.input)[1]),
                          std::to_string(shape(lstm.recurrent_weight)[1]),
                          fmt::format("axis={}", at.op.get<ops::LstmScan>().axis),
                          bidirectional ? "bidirectional=True" : ""}),
            expression(lstm.input) + (lstm.mask ? ", " + expression(*lstm.mask) : ""));
    }

    std::string write(const ops::LstmScan& op, const Instruction& at) {
        if (op.reverse) {
            reject("PyTorch's LSTM runs backwards only beside one that runs forwards");
        }
        return write_scan(at, false);
    }

    std::string write(const ops::Concat& /*op*/, const Instruction& at) {
        const Instruction* first = flow_.writer_if<ops::LstmScan>(at.inputs.front());
        const Instruction* last = flow_.writer_if<ops::LstmScan>(at.inputs.back());
        if (at.inputs.size() == 2 && first != nullptr && last != nullptr &&
            last->op.get<ops::LstmScan>().reverse) {
            return write_scan(*first, true);
        }
        return fmt::format("torch.cat([{}], dim=1)",
                           joined(at.inputs, ", ", [&](ValueId part) { return expression(part); }));
    }

    /// PyTorch's pools pad both ends alike, so an uneven window gets `filling` beforehand.
    static std::string write_pool(std::string_view kind, const Window& window, const std::string& x,
                                  const std::string& filling = "", const std::string& option = "") {
        const Shape kernel = sizes_of(window, &WindowAxis::kernel);
        const Shape stride = sizes_of(window, &WindowAxis::stride);
        return call(
            fmt::format("F.{}_pool{}d", kind, window.size()),
            {is_even(window) ? x : call("F.pad", {x, ends_of(window), filling}), per_axis(kernel),
             stride == kernel ? "" : "stride=" + per_axis(stride),
             is_even(window) ? keyword("padding", sizes_of(window, &WindowAxis::pad_before), 0)
                             : "",
             option});
    }
    std::string write(const ops::MaxPool& op, const Instruction& at) {
        return write_pool("max", op.window, input(at), "value=-torch.inf");
    }
    std::string write(const ops::AvgPool& op, const Instruction& at) {
        const std::string x = input(at);
        if (op.counts_padding || is_even(op.window)) {
            return write_pool("avg", op.window, x, "",
                              op.counts_padding ? "" : "count_include_pad=False");
        }
        return call("torch.div", {write_pool("avg", op.window, x),
                                  write_pool("avg", op.window, call("torch.ones_like", {x}))});
    }

    std::string write(const ops::SpatialMean& /*op*/, const Instruction& at) {
        Shape axes{2, 3, 4};
        axes.resize(spatial_axes(at));
        return fmt::format("{}.mean(dim={})", atom(at.inputs[0]), per_axis(axes));
    }

    std::string write(const ops::Upsample& op, const Instruction& at) {
        constexpr std::array linear_modes{"linear", "bilinear", "trilinear"};
        return call(
            "F.interpolate",
            {input(at), "scale_factor=" + per_axis(op.scale),
             op.linear ? "mode=" + string_literal(linear_modes.at(op.scale.size() - 1)) : ""});
    }

    std::string write(const ops::Activate& op, const Instruction& at) {
        constexpr std::array functions{
            "F.relu",    "F.relu6",    "F.leaky_relu", "F.gelu", "F.silu",      "torch.sigmoid",
            "torch.exp", "torch.tanh", "torch.rsqrt",  "F.gelu", "F.hardswish", "F.hardsigmoid"};
        return call(
            functions.at(static_cast<std::size_t>(op.function)),
            {input(at), op.function == ops::Function::gelu_tanh ? R"(approximate="tanh")" : ""});
    }

    std::string write(const ops::Arithmetic& op, const Instruction& at) {
        constexpr std::string_view signs = "+-*/";
        const auto [a, b] = flow_.unstretched_operands(at);
        const Instruction* left = flow_.writer_if<ops::Arithmetic>(a);
        const bool continues = left != nullptr && left->op.get<ops::Arithmetic>() == op;
        const std::string first = continues ? expression(a) : atom(a);
        return fmt::format("{} {} {}", first, signs.at(static_cast<std::size_t>(op.operation)),
                           atom(b));
    }

    std::string write(const ops::Rescale& op, const Instruction& at) {
        return fmt::format("{} * {} + {}", op.factor, atom(at.inputs[0]), op.offset);
    }

    std::string write(const ops::Dropout& op, const Instruction& at) {
        return fmt::format("F.dropout({}, {}, self.training)", input(at), op.rate);
    }

    std::string write(const ops::Reshape& op, const Instruction& at) {
        if (const Instruction* slice = flow_.writer_if<ops::Slice>(at.inputs[0]);
            slice != nullptr && flow_.drops_last_axis(at) && flow_.takes_last(*slice) &&
            slice->op.get<ops::Slice>().axis == op.shape.size()) {
            return atom(slice->inputs[0]) + "[..., -1]";
        }
        return atom(at.inputs[0]) +
               (op.shape.size() == 2
                    ? ".flatten(1)"
                    : ".reshape" + tuple_of(with_batch(-1, without_batch(op.shape))));
    }

    std::string write(const ops::Slice& op, const Instruction& at) {
        const std::vector<std::string_view> whole_axes(op.axis, ":");
        return fmt::format("{}[{}, {}:{}:{}]", atom(at.inputs[0]), joined(whole_axes, ", "),
                           op.begin, op.begin + op.count * op.step, op.step);
    }

    std::string write(const ops::Broadcast& op, const Instruction& at) {
        return atom(at.inputs[0]) + ".expand" + tuple_of(with_batch(-1, without_batch(op.shape)));
    }

    std::string write_reduction(std::string_view method, const Instruction& at) {
        const Shape axes = flow_.reduced_axes(at);
        const std::string x = atom(at.inputs[0]);
        return axes.empty() ? x
                            : fmt::format("{}.{}(dim={}, keepdim=True)", x, method, tuple_of(axes));
    }

    std::string write(const ops::ReduceSum& /*op*/, const Instruction& at) {
        return write_reduction("sum", at);
    }

    std::string write(const ops::ReduceMax& /*op*/, const Instruction& at) {
        return write_reduction("amax", at);
    }

    /// PyTorch's own function is for two axes only.
    std::string write_shuffle(std::string_view own, std::string_view general, std::int64_t factor,
                              const Instruction& at) {
        if (spatial_axes(at) != 2) {
            code_.helpers.insert("shuffles.py");
        }
        return call(spatial_axes(at) == 2 ? own : general, {input(at), std::to_string(factor)});
    }
    std::string write(const ops::SpaceToDepth& op, const Instruction& at) {
        return write_shuffle("F.pixel_unshuffle", "space_to_depth", op.factor, at);
    }
    std::string write(const ops::DepthToSpace& op, const Instruction& at) {
        return write_shuffle("F.pixel_shuffle", "depth_to_space", op.factor, at);
    }

    /// The ops of the backward pass, the losses and the updates.
    template <class Other>
    std::string write(const Other& /*op*/, const Instruction& /*at*/) {
        reject("its op '{}' has no form in PyTorch", Other::name);
    }

    const Node& node_;
    UniqueNames& locals_;
    LoneBlock block_;
    Dataflow flow_;
    std::map<ValueId, std::string> variables_;
    /// By what their weights' names begin with.
    std::map<std::string, std::string> layers_;
    /// By their names.
    std::map<std::string, std::string> parameters_;
    BlockCode code_;
};

}  // namespace

BlockCode code_of_block(const Node& node, const std::vector<Variable>& sources,
                        UniqueNames& locals) {
    return BlockWriter(node, sources, locals).write();
}

}  // namespace tidemark::interop
