"""Builds the PyTorch twin of a model file from torch.nn's own layers.

Every module is made when its first input arrives, so the twin infers its sizes for itself. The
benchmarks time it too, so it does no work that a hand-written model would not.
"""

import functools

import torch
from torch import nn
from torch.nn import functional as F

FUNCTIONS = {
    "none": lambda x: x,
    "relu": F.relu,
    "relu6": F.relu6,
    "leaky_relu": F.leaky_relu,
    "gelu": F.gelu,
    "gelu_tanh": functools.partial(F.gelu, approximate="tanh"),
    "hardswish": F.hardswish,
    "hardsigmoid": F.hardsigmoid,
    "silu": F.silu,
    "sigmoid": torch.sigmoid,
    "tanh": torch.tanh,
}


def activate(name, y):
    """For a tensor that a block has just made, and so may change in place."""
    return FUNCTIONS[name](y, inplace=True) if "relu" in name else FUNCTIONS[name](y)


def per_axis(value, rank):
    return list(value) if isinstance(value, list) else [value] * rank


def paddings(node, rank):
    """(before, after) for each axis."""
    if node.get("padding") != "same":
        return [per_axis(axis, 2) for axis in per_axis(node.get("padding", 0), rank)]
    defaults = {"kernel": None, "dilation": 1, "stride": 1, "output_padding": 0}
    columns = (per_axis(node.get(name, default), rank) for name, default in defaults.items())
    pairs = []
    for kernel, dilation, stride, extra in zip(*columns, strict=True):
        total = dilation * (kernel - 1)
        if node["type"] == "conv_transpose":
            total += 1 - stride + extra
        pairs.append([total // 2, total - total // 2])
    return pairs


def padded(x, pairs, sign=1):
    ends = [sign * end for pair in reversed(pairs) for end in pair]
    return F.pad(x, ends) if any(ends) else x


def pooled(node, x):
    """Uneven padding is taken only where it is left out, which a partial window does too."""
    rank = x.dim() - 2
    pairs = paddings(node, rank)
    options = {} if node.get("count_padding", True) else {"count_include_pad": False}
    return getattr(F, f"{node['type']}{rank}d")(
        x,
        node["kernel"],
        node.get("stride"),
        [before for before, _ in pairs],
        ceil_mode=node.get("ceil_mode", any(before < after for before, after in pairs)),
        **options,
    )


def scan(lstm, x, axis):
    """Runs an LSTM along one axis of [N, C, ...]."""
    lines = x.movedim((axis, 1), (-2, -1))
    states, _ = lstm(lines.reshape(-1, *lines.shape[-2:]))
    return states.reshape(*lines.shape[:-1], -1).movedim((-2, -1), (axis, 1))


def fold_order(rank):
    """Takes [N, C, size, factor, size, factor, ...] to [N, C, factors..., sizes...]."""
    return [0, 1, *range(3, 2 * rank + 2, 2), *range(2, 2 * rank + 2, 2)]


def space_to_depth(x, factor):
    if x.dim() == 4:
        return F.pixel_unshuffle(x, factor)
    sizes = [size // factor for size in x.shape[2:]]
    split = x.reshape(*x.shape[:2], *(part for size in sizes for part in (size, factor)))
    return split.permute(fold_order(len(sizes))).reshape(len(x), -1, *sizes)


def depth_to_space(x, factor):
    if x.dim() == 4:
        return F.pixel_shuffle(x, factor)
    sizes = x.shape[2:]
    split = x.reshape(len(x), -1, *[factor] * len(sizes), *sizes)
    order = torch.tensor(fold_order(len(sizes))).argsort().tolist()
    return split.permute(order).reshape(len(x), -1, *(size * factor for size in sizes))


def scale_and_shift(node, h):
    if node.get("coupling", "additive") == "additive":
        return None, h
    match node.get("adapter", "sigmoid"):
        case "sigmoid":
            return torch.sigmoid(h[:, 1::2] + 2), h[:, 0::2]
        case "naive":
            return h.exp(), h
        case _:
            return h.chunk(2, 1)


def coupled(node, x, h):
    scale, shift = scale_and_shift(node, h)
    return x + shift if scale is None else scale * x + shift


def uncoupled(node, y, h):
    scale, shift = scale_and_shift(node, h)
    return y - shift if scale is None else (y - shift) / scale


def as_rows(x):
    """[N, C, ...] as [N, positions, C]."""
    return x.flatten(2).transpose(1, 2)


def has_rows(x):
    """Whether a sequence lies in memory as [N, L, C], as a hand-written transformer's does."""
    return x.dim() == 3 and x.stride(1) == 1


def joined(sources):
    if has_rows(sources[0]):
        return torch.cat([as_rows(x) for x in sources], 2).transpose(1, 2)
    return torch.cat(sources, 1)


def spread(sources):
    rank = max(x.dim() for x in sources)
    return [x if x.dim() == rank else x.reshape(*x.shape, *[1] * (rank - 2)) for x in sources]


def bordered(node, sources):
    """Pads or crops. Of an odd number, the one more is at the far end."""
    x, grows = sources[0], node["type"] == "pad"
    sign, multiple = 1 if grows else -1, node.get("multiple", 1)
    stated = paddings({"padding": node.get("padding" if grows else "cropping", 0)}, x.dim() - 2)
    pairs = []
    for size, other, pair in zip(x.shape[2:], sources[-1].shape[2:], stated, strict=True):
        size += sign * sum(pair)
        more = abs(other - size) if len(sources) > 1 else -sign * size % multiple
        pairs.append([pair[0] + more // 2, pair[1] + more - more // 2])
    return padded(x, pairs, sign)


def rotated(x, base):
    """Rotary positions for [N, heads, L, size], as Llama has them."""
    length, size = x.shape[2:]
    angles = torch.outer(torch.arange(length), base ** -(torch.arange(0, size, 2).double() / size))
    turned = torch.complex(*x.chunk(2, -1)) * torch.polar(torch.ones_like(angles), angles)
    return torch.cat([turned.real, turned.imag], -1).to(x.dtype)


def learned(tensor):
    return nn.ParameterDict({"weight": tensor})


class Linear(nn.Linear):
    """With the adapter that a node asks for, named as in PEFT."""

    def __init__(self, node, inputs, features):
        super().__init__(inputs, features, node.get("bias", True))
        self.rank = node.get("lora")
        if self.rank:
            self.requires_grad_(False)
            self.lora_A = nn.Linear(inputs, self.rank, False)
            self.lora_B = nn.Linear(self.rank, features, False)
            self.gain = node.get("lora_alpha", self.rank) / self.rank

    def forward(self, x, tied=None):
        y = F.linear(x, self.weight if tied is None else tied.weight, self.bias)
        return y + self.gain * self.lora_B(self.lora_A(x)) if self.rank else y


def loss_of(name, prediction, target):
    if name == "cross_entropy" and has_rows(prediction):
        return F.cross_entropy(as_rows(prediction).flatten(0, 1), target.flatten())
    if name == "dice_cross_entropy":
        p = prediction.softmax(1).movedim(1, -1).flatten(0, -2)
        y = F.one_hot(target.flatten(), p.shape[1])
        scores = (2 * (p * y).sum(0) + 1e-5) / (p.sum(0) + y.sum(0) + 1e-5)
        return F.cross_entropy(prediction, target) + 1 - scores.mean()
    return {
        "cross_entropy": F.cross_entropy,
        "binary_cross_entropy": F.binary_cross_entropy_with_logits,
        "mse": F.mse_loss,
        "l1": F.l1_loss,
    }[name](prediction, target)


class Twin(nn.Module):
    """One list of nodes. Its children are named so that `state_dict` has Tidemark's names."""

    def __init__(self, nodes, result=None):
        super().__init__()
        self.nodes = nodes
        self.result = result

    def forward(self, x):
        values = {"in": x}
        last = "in"
        for node in self.nodes:
            if sources := [values[source] for source in node.get("from", [last])]:
                y = self.run(node, sources)
                values[node["id"]] = activate(node.get("activation", "none"), y)
            last = node["id"]
        return values[self.result or last]

    def child(self, node, make):
        if node["id"] not in self._modules:
            self.add_module(node["id"], make().train(self.training))
        return self._modules[node["id"]]

    def run(self, node, sources):
        x = sources[0]
        rank = x.dim() - 2
        match node["type"]:
            case "input" | "output":
                return x
            case "dense":
                layer = self.child(node, lambda: Linear(node, x.shape[1], node["features"]))
                tied = self._modules.get(node.get("tied"))
                if tied is not None:
                    layer.weight = None
                return layer(x.movedim(1, -1), tied).movedim(-1, 1)
            case "attention":
                return self.attention_of(node, x, sources[-1])
            case "embedding":
                sizes = node["vocabulary"], node["features"]
                return self.child(node, lambda: nn.Embedding(*sizes))(x).transpose(1, 2)
            case "position_embedding":
                rows = as_rows(x).contiguous()
                sizes = node.get("positions", rows.shape[1]), x.shape[1]
                table = self.child(node, lambda: nn.Embedding(*sizes)).weight
                return (rows + table[: rows.shape[1]]).transpose(1, 2).reshape(x.shape)
            case "class_token":
                token = self.child(node, lambda: learned(torch.zeros(x.shape[1])))["weight"]
                return torch.cat([token.expand(len(x), 1, -1), as_rows(x)], 1).transpose(1, 2)
            case "select":
                return x.flatten(2)[:, :, node.get("position", 0)]
            case "bias":
                shift = self.child(node, lambda: learned(torch.zeros(x.shape[1])))["weight"]
                return (x.movedim(1, -1) + shift).movedim(-1, 1)
            case "scale":
                start = torch.full([x.shape[1]], float(node.get("initial", 1)))
                factors = self.child(node, lambda: learned(start))["weight"]
                return (x.movedim(1, -1) * factors).movedim(-1, 1)
            case "pad" | "crop":
                return bordered(node, sources)
            case "conv" | "depthwise_conv":
                pairs = paddings(node, rank)
                layer = self.convolution(node, x, f"Conv{rank}d", padding=list(map(min, pairs)))
                return layer(padded(x, [[end - min(pair) for end in pair] for pair in pairs]))
            case "conv_transpose":
                extra = {"output_padding": node.get("output_padding", 0)}
                layer = self.convolution(node, x, f"ConvTranspose{rank}d", **extra)
                return padded(layer(x), paddings(node, rank), -1)
            case "batch_norm":
                kind = getattr(nn, f"BatchNorm{max(rank, 1)}d")
                options = node.get("eps", 1e-5), node.get("momentum", 0.1)
                return self.child(node, lambda: kind(x.shape[1], *options))(x)
            case "group_norm":
                options = node["groups"], x.shape[1], node.get("eps", 1e-5)
                return self.child(node, lambda: nn.GroupNorm(*options))(x)
            case "layer_norm":
                layer = self.child(node, lambda: nn.LayerNorm(x.shape[1], node.get("eps", 1e-5)))
                return layer(x.movedim(1, -1)).movedim(-1, 1)
            case "rms_norm":
                layer = self.child(node, lambda: nn.RMSNorm(x.shape[1], node.get("eps", 1e-6)))
                return layer(x.movedim(1, -1)).movedim(-1, 1)
            case "instance_norm":
                kind = getattr(nn, f"InstanceNorm{rank}d")
                options = {"eps": node.get("eps", 1e-5), "affine": node.get("affine", False)}
                return self.child(node, lambda: kind(x.shape[1], **options))(x)
            case "lstm1" | "lstm1to0" | "lstm2" | "lstm2to1":
                return self.recurrent(node, x)
            case "activation":
                return FUNCTIONS[node["function"]](x)
            case "softmax":
                return x.softmax(1)
            case "max_pool" | "avg_pool":
                return pooled(node, x)
            case "global_avg_pool" if has_rows(x):
                return as_rows(x).mean(1)
            case "global_avg_pool":
                return getattr(F, f"adaptive_avg_pool{rank}d")(x, 1).flatten(1)
            case "flatten":
                return x.flatten(1)
            case "reshape":
                return x.reshape(len(x), *node["shape"])
            case "permute":
                return x.permute(0, *(axis + 1 for axis in node["order"]))
            case "slice":
                return x[:, node.get("start", 0) :][:, : node.get("count")]
            case "channel_shuffle":
                return x.unflatten(1, (node["groups"], -1)).transpose(1, 2).flatten(1, 2)
            case "upsample":
                linear = ["linear", "bilinear", "trilinear"][rank - 1]
                mode = linear if node.get("mode") == "linear" else "nearest"
                return F.interpolate(x, scale_factor=node.get("scale", 2), mode=mode)
            case "space_to_depth":
                return space_to_depth(x, node.get("factor", 2))
            case "depth_to_space":
                return depth_to_space(x, node.get("factor", 2))
            case "dropout":
                return F.dropout(x, node.get("rate", 0.5), self.training)
            case "add":
                return functools.reduce(torch.add, spread(sources))
            case "multiply":
                return functools.reduce(torch.mul, spread(sources))
            case "concat":
                return joined(sources)
            case "group":
                repeats = range(node.get("repeat", 1))
                lists = (Twin(node["nodes"], node.get("result")) for _ in repeats)
                return self.child(node, lambda: nn.Sequential(*lists))(x)
            case "reversible":
                return self.couple(node, x)
            case "inverse":
                return self.uncouple(next(n for n in self.nodes if n["id"] == node["of"]), x)
        raise NotImplementedError(node["type"])

    def attention_of(self, node, x, source):
        channels, heads = x.shape[1], node["heads"]
        size = node.get("head_size", channels // heads)
        inner = node | {"bias": node.get("qkv_bias", node.get("bias", True))}
        keys = inner, source.shape[1], size * node.get("kv_heads", heads)
        sizes = {"q": (inner, channels, heads * size), "k": keys, "v": keys}
        sizes["out"] = node, heads * size, channels
        layers = self.child(
            node, lambda: nn.ModuleDict({name: Linear(*sizes[name]) for name in sizes})
        )
        q, k, v = (
            layers[name](as_rows(given)).unflatten(2, (-1, size)).transpose(1, 2)
            for name, given in zip("qkv", (x, source, source), strict=True)
        )
        if "rope" in node:
            q, k = rotated(q, node["rope"]), rotated(k, node["rope"])
        y = F.scaled_dot_product_attention(
            q,
            k,
            v,
            dropout_p=node.get("dropout", 0) * self.training,
            is_causal=node.get("causal", False),
            enable_gqa=k.shape[1] != heads,
        )
        return layers["out"](y.transpose(1, 2).flatten(2)).transpose(1, 2).reshape(x.shape)

    def convolution(self, node, x, kind, **extra):
        inputs = x.shape[1]
        depthwise = node["type"] == "depthwise_conv"
        return self.child(
            node,
            lambda: getattr(nn, kind)(
                inputs,
                inputs * node.get("multiplier", 1) if depthwise else node["channels"],
                node["kernel"],
                stride=node.get("stride", 1),
                dilation=node.get("dilation", 1),
                groups=inputs if depthwise else node.get("groups", 1),
                bias=node.get("bias", True),
                **extra,
            ),
        )

    def recurrent(self, node, x):
        keeps_last = "to" in node["type"]
        both = not keeps_last and node.get("bidirectional", True)
        hidden = node["hidden"]

        def lstm(inputs):
            return nn.LSTM(inputs, hidden, batch_first=True, bidirectional=both)

        if node["type"] == "lstm2":
            sizes = {"rows": x.shape[1], "columns": hidden * (2 if both else 1)}
            pair = self.child(node, lambda: nn.ModuleDict({k: lstm(n) for k, n in sizes.items()}))
            return scan(pair["columns"], scan(pair["rows"], x, 3), 2)
        states = scan(self.child(node, lambda: lstm(x.shape[1])), x, x.dim() - 1)
        return states[..., -1] if keeps_last else states

    def units(self, node):
        def branch(key):
            key = key if key in node else "f"
            return Twin(node[key], node.get(f"{key}_result"))

        repeats = range(node.get("repeat", 1))
        pairs = (nn.ModuleDict({"f": branch("f"), "g": branch("g")}) for _ in repeats)
        return self.child(node, lambda: nn.ModuleList(pairs))

    def couple(self, node, x):
        first, second = x.chunk(2, 1)
        for unit in self.units(node):
            first = coupled(node, first, unit["f"](second))
            second = coupled(node, second, unit["g"](first))
        return joined([first, second])

    def uncouple(self, node, y):
        first, second = y.chunk(2, 1)
        for unit in reversed(self.units(node)):
            second = uncoupled(node, second, unit["g"](first))
            first = uncoupled(node, first, unit["f"](second))
        return joined([first, second])
