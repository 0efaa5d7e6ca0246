"""Graphs built node by node: what Keras's converters write, odd layouts, and attention's forms."""

import json
import math
import random

import numpy as np
import onnx
import pytest
import torch
from exports import complaint, predict, run_onnx
from harness import assert_close, tidemark
from onnx import helper, numpy_helper

FIRST, LAST = [0, 3, 1, 2], [0, 2, 3, 1]


class Graph:
    """`graph.Add(x, 3.0)` adds a node. An operand that is no tensor's name becomes a constant."""

    def __init__(self, shape, opset=17, batch="n"):
        self.shape, self.opset, self.batch = shape, opset, batch
        self.nodes, self.constants = [], []
        self.random = np.random.default_rng(0)

    def __getattr__(self, op):
        def add(*operands, outputs=1, **attributes):
            names = [f"t{len(self.nodes)}_{index}" for index in range(outputs)]
            inputs = [x if isinstance(x, str) else self.constant(x) for x in operands]
            name = f"{op}_{len(self.nodes)}"
            self.nodes.append(helper.make_node(op, inputs, names, name, **attributes))
            return names if outputs > 1 else names[0]

        return add

    def constant(self, values):
        values = np.asarray(values)
        values = values.astype("f4") if values.dtype.kind == "f" else values
        self.constants.append(numpy_helper.from_array(values, f"c{len(self.constants)}"))
        return self.constants[-1].name

    def noise(self, *shape):
        return self.random.standard_normal(shape)

    def dense(self, x, inputs, features):
        weight = self.noise(inputs, features) / inputs**0.5
        return self.Add(self.MatMul(x, weight), self.noise(features))

    def conv(self, x, inputs, channels, **attributes):
        """Between transpositions, as converters from Keras write it."""
        weight = self.noise(channels, inputs, 3, 3) / (3 * inputs**0.5)
        y = self.Conv(self.Transpose(x, perm=FIRST), weight, **attributes)
        return self.Transpose(y, perm=LAST)

    def save(self, file, y):
        ports = [
            [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, axes)]
            for name, axes in (("x", (self.batch, *self.shape)), (y, None))
        ]
        graph = helper.make_graph(self.nodes, "graph", *ports, self.constants)
        opsets = [helper.make_opsetid("", self.opset)]
        onnx.save(helper.make_model(graph, ir_version=8, opset_imports=opsets), file)
        return file

    def check(self, folder, y):
        """The imported model's cards, once its outputs are found to be ONNX Runtime's."""
        file = self.save(folder / "m.onnx", y)
        tidemark("import", file, "--out", folder / "run")
        x = torch.from_numpy(self.noise(6, *self.shape)).float()
        parts = x.split(6 if self.batch == "n" else self.batch)
        expected = torch.cat([run_onnx(file, part) for part in parts])
        assert_close(predict(folder, x, folder / "run"), expected)
        return json.loads((folder / "run/source.json").read_text())["nodes"]

    def refusal(self, folder, y):
        return complaint("import", self.save(folder / "m.onnx", y), "--out", folder / "run")


def kinds(cards):
    return " ".join(
        card["type"] + (f"+{card['activation']}" if "activation" in card else "")
        for card in cards[1:-1]
    )


def test_an_inverted_residual_network_from_keras(tmp_path):
    g = Graph((9, 8, 3))

    def hard_sigmoid(x):
        return g.Mul(g.Clip(g.Add(x, 3.0), 0.0, 6.0), 1 / 6)

    y = g.conv(g.Pad("x", [0, 0, 0, 0, 0, 1, 1, 0]), 3, 6, strides=[2, 2])
    for _ in range(3):
        z = g.Add(g.Mul(g.conv(y, 6, 6, auto_pad="SAME_UPPER"), g.noise(6)), g.noise(6))
        z = g.Mul(z, hard_sigmoid(z))
        gate = g.Reshape(g.ReduceMean(z, axes=[1, 2], keepdims=0), [-1, 6, 1, 1])
        gate = hard_sigmoid(g.Conv(gate, g.noise(6, 6, 1, 1), g.noise(6)))
        y = g.Add(y, g.Mul(z, g.Reshape(gate, [-1, 1, 1, 6])))
    y = g.Conv(g.Pad(g.Transpose(y, perm=FIRST), [0, 0, 0, 1, 0, 0, 1, 0]), g.noise(4, 6, 2, 2) / 9)
    y = g.ReduceMax(g.Transpose(y, perm=LAST), axes=[1, 2], keepdims=0)
    cards = g.check(tmp_path, g.Softmax(g.dense(y, 4, 5)))
    assert kinds(cards) == "permute pad conv group conv max_pool flatten dense"
    assert cards[4]["repeat"] == 3
    inner = kinds([{}, *cards[4]["nodes"], {}])
    assert inner == "conv+hardswish global_avg_pool dense+hardsigmoid multiply add"
    assert cards[-1]["probabilities"]


def test_gelu_and_upsampling_from_keras(tmp_path):
    g = Graph((6, 7, 3))
    x = g.Conv(g.Transpose("x", perm=FIRST), g.noise(4, 3, 3, 3) / 4)
    cube = g.Transpose(g.Mul(0.044715, g.Pow(g.Transpose(x, perm=LAST), 3.0)), perm=FIRST)
    gate = g.Add(1.0, g.Tanh(g.Mul((2 / math.pi) ** 0.5, g.Add(x, cube))))
    y = g.Mul(g.Transpose(g.Mul(0.5, x), perm=LAST), g.Transpose(gate, perm=LAST))
    y = g.Reshape(g.Tile(g.Unsqueeze(y, [2]), [1, 1, 2, 1, 1]), [0, 8, 5, 4])
    y = g.Reshape(g.Tile(g.Unsqueeze(y, [3]), [1, 1, 1, 3, 1]), [0, 8, 15, 4])
    rows = g.Unsqueeze(g.ReduceProd(g.Gather(g.Shape(y), [0, 1, 2]), keepdims=0), [0])
    y = g.dense(g.Reshape(y, g.Concat(rows, [4], axis=0)), 4, 3)
    cards = g.check(tmp_path, g.Reshape(y, [-1, 8, 15, 3]))
    assert kinds(cards) == "permute conv+gelu_tanh upsample upsample dense"
    assert cards[-1]["channels_last"]


def written_norm(g, x, form, mean_axis=3):
    def mean_of(y, axis=3):
        return g.ReduceMean(y, axes=[axis])

    def gain(variance):
        return g.Mul(g.Reciprocal(g.Sqrt(g.Add(variance, 1e-3))), g.noise(4))

    if form == "rms":
        return g.Mul(g.Div(x, g.Sqrt(g.Add(mean_of(g.Pow(x, 2.0)), 1e-2))), g.noise(4))
    mean = mean_of(x, mean_axis)
    centred = g.Sub(x, mean)
    variance = mean_of(g.Mul(centred, centred))
    if form == "corrected":
        residue = mean_of(centred)
        variance = g.Max(g.Sub(variance, g.Mul(residue, residue)), 0.0)
        return g.Add(g.Mul(centred, gain(variance)), g.noise(4))
    factor = gain(variance)
    if form == "subtracted":
        return g.Add(g.Mul(x, factor), g.Sub(g.noise(4), g.Mul(mean, factor)))
    return g.Add(g.Mul(x, factor), g.Add(g.Mul(g.Neg(mean), factor), g.noise(4)))


@pytest.mark.parametrize("form", ["corrected", "subtracted", "negated", "rms"])
def test_norms_that_are_written_out(form, tmp_path):
    g = Graph((6, 7, 3))
    cards = g.check(tmp_path, written_norm(g, g.conv("x", 3, 4), form))
    assert kinds(cards) == f"permute conv {'rms' if form == 'rms' else 'layer'}_norm"


@pytest.mark.parametrize("shape", [[-1, 1, 4, 4], [-1, 4, 1, 4]])
def test_a_norm_may_reshape_its_means_only_to_their_own_shape(shape, tmp_path):
    g = Graph((4, 4, 4))
    mean = g.ReduceMean("x", axes=[1])
    centred = g.Sub("x", g.Reshape(mean, shape))
    variance = g.ReduceMean(g.Mul(centred, centred), axes=[1])
    residue = g.ReduceMean(centred, axes=[1])
    rest = g.Reshape(g.Transpose(g.Mul(residue, residue), perm=LAST), shape)
    root = g.Sqrt(g.Add(g.Max(g.Sub(variance, rest), 0.0), 1e-3))
    y = g.Mul(g.Sub("x", mean), g.Mul(g.Reciprocal(root), g.noise(1, 4, 1, 1)))
    if shape[1] == 1:
        assert kinds(g.check(tmp_path, y)) == "layer_norm"
    else:
        assert "another shape" in g.refusal(tmp_path, y)


def test_what_only_looks_like_a_norm_is_refused(tmp_path):
    g = Graph((6, 6, 3))
    assert "(Sqrt)" in g.refusal(tmp_path, written_norm(g, g.conv("x", 3, 4), "negated", 2))


def heads(g, x, count, size, inputs=12):
    y = g.Reshape(g.dense(x, inputs, count * size), [0, -1, count, size])
    return g.Transpose(y, perm=[0, 2, 1, 3])


def attend(g, q, k, v, weigh=None, axis=-1):
    scores = g.MatMul(q, g.Transpose(k, perm=[0, 1, 3, 2]))
    y = g.MatMul(g.Softmax(weigh(scores) if weigh else scores, axis=axis), v)
    return g.Reshape(g.Transpose(y, perm=[0, 2, 1, 3]), [0, 0, -1])


ATTENTIONS = {
    "unscaled": lambda g: attend(g, *(heads(g, "x", 3, 4) for _ in "qkv")),
    "divided": lambda g: attend(g, *(heads(g, "x", 2, 6) for _ in "qkv"), lambda s: g.Div(s, 1.7)),
    "one key head": lambda g: attend(
        g, heads(g, "x", 3, 4), heads(g, "x", 1, 4), heads(g, "x", 1, 4), lambda s: g.Mul(-0.3, s)
    ),
    "to other keys": lambda g: attend(
        g, heads(g, "x", 3, 4), *[heads(g, g.Relu(g.dense("x", 12, 7)), 3, 4, 7)] * 2
    ),
    "the operator": lambda g: g.Attention(
        *g.Split(g.dense("x", 12, 24), [12, 6, 6], axis=-1, outputs=3),
        q_num_heads=4,
        kv_num_heads=2,
        is_causal=1,
        scale=0.4,
    ),
}


@pytest.mark.parametrize("features", [12, 7])
@pytest.mark.parametrize("name", ATTENTIONS)
def test_attention_becomes_one_block(name, features, tmp_path):
    g = Graph((5, 12), opset=23)
    blocks = kinds(g.check(tmp_path, g.dense(ATTENTIONS[name](g), 12, features))).split()
    # Only a square layer can be the block's own last one.
    assert blocks[blocks.index("attention") :] == ["attention", "dense"][: 1 + (features != 12)]


def usual_heads(g):
    return [heads(g, "x", 3, 4) for _ in "qkv"]


def interleaved(g):
    return g.Transpose(g.Reshape(g.dense("x", 12, 12), [0, 5, 4, 3]), perm=[0, 3, 1, 2])


REFUSED = {
    "without a mask or a bias": lambda g: attend(
        g, *usual_heads(g), lambda s: g.Add(s, g.noise(5, 5))
    ),
    "softmax over the keys": lambda g: attend(g, *usual_heads(g), axis=2),
    "neighbouring channels": lambda g: attend(g, interleaved(g), *usual_heads(g)[1:]),
    "straight from dense layers": lambda g: attend(g, *map(g.Tanh, usual_heads(g))),
    "'softcap'": lambda g: g.Attention(*usual_heads(g), softcap=5.0),
    "no mask": lambda g: g.Attention(*usual_heads(g), g.noise(5, 5)),
    "several axes": lambda g: g.LayerNormalization("x", g.noise(5, 12), axis=1),
    "next to each other": lambda g: g.Slice("x", [0], [5], [1], [2]),
    "follow each other": lambda g: g.Gather("x", [2, 0], axis=1),
    "part of the batch": lambda g: g.Slice("x", [0], [1], [0]),
    "along the batch": lambda g: g.Softmax("x", axis=0),
    "do not add up": lambda g: g.Split("x", [2, 2], axis=1, outputs=2)[1],
    "only adds such a one": lambda g: g.Mul("x", g.noise(5, 12)),
    "class tokens": lambda g: g.Concat(g.noise(1, 17, 12), "x", axis=1),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_what_no_block_does_is_refused_with_the_cause(cause, tmp_path):
    g = Graph((5, 12), opset=23)
    assert cause in g.refusal(tmp_path, REFUSED[cause](g))


def test_tokens_that_differ_between_samples_are_refused(tmp_path):
    g = Graph((5, 12), batch=2)
    assert "from sample to sample" in g.refusal(tmp_path, g.Concat(g.noise(2, 1, 12), "x", axis=1))


def test_a_tensor_with_two_writers_is_refused(tmp_path):
    g = Graph((4,))
    y = g.Relu("x")
    g.nodes.append(helper.make_node("Tanh", [y], [y]))
    assert "already has a value" in g.refusal(tmp_path, y)


def test_endless_work_on_a_wide_input_is_refused(tmp_path):
    g, y = Graph((2**24,)), "x"
    for _ in range(3000):
        y = g.Mul(y, 1.0)
    assert "many times the size of the file" in g.refusal(tmp_path, y)


def test_a_long_refusal_names_every_operator(tmp_path):
    g, y = Graph((4,)), "x"
    for _ in range(60):
        y = g.Softplus(y)
    assert "these operators: Cos (1), Softplus (60)" in g.refusal(tmp_path, g.Cos(y))


def test_arithmetic_on_constants_is_folded(tmp_path):
    g = Graph((4, 6))
    table = g.Concat(
        g.Tile(g.noise(2, 2), [2, 1]), g.Gather(g.noise(4, 5), [4, 0, -2, 1], axis=1), axis=1
    )
    row = g.Split(g.Abs(g.noise(2, 6)), axis=0, outputs=2)[1]
    row = g.Max(g.Pow(g.Sqrt(row), 3.0), g.Reciprocal(g.Ceil(g.Add(row, 2.0))))
    sizes = g.Mod(g.Neg(g.Slice(g.Shape("x"), [1], [3])), [7, 7])
    factor = g.Cast(g.Where(g.Equal(sizes, 1), 5, g.Min(sizes, 9)), to=1)
    factor = g.Reshape(g.Tile(g.Floor(g.Div(factor, 1.5)), [3]), [1, 6])
    g.check(tmp_path, g.Add("x", g.Mul(g.Add(table, row), factor)))


def random_step(g, chance, y, shape):
    """One more node on a tensor of that shape, whose first axis is the batch."""
    axis = chance.randrange(1, len(shape))
    size, other = shape[axis], list(shape)
    match chance.choice(["turn"] * 3 + ["reshape"] * 2 + ["slice", "dense", "add", "join", "sum"]):
        case "turn":
            order = [0, *chance.sample(range(1, len(shape)), len(shape) - 1)]
            return g.Transpose(y, perm=order), [shape[place] for place in order]
        case "reshape":
            left, other = math.prod(shape[1:]), [0]
            for _ in range(chance.randrange(3)):
                other.append(chance.choice([n for n in (1, 2, 3, 4, 6) if left % n == 0]))
                left //= other[-1]
            return g.Reshape(y, [*other, left]), [*other, left]
        case "slice":
            start = chance.randrange(size)
            other[axis] = chance.randint(1, size - start)
            return g.Slice(y, [start], [start + other[axis]], [axis]), other
        case "dense":
            return g.Tanh(g.dense(y, shape[-1], 6)), [*shape[:-1], 6]
        case "add":
            return g.Add(y, g.noise(*(chance.choice([1, n]) for n in shape[1:]))), shape
        case "join":
            other[axis] *= 2
            return g.Concat(y, g.Softmax(y, axis=axis), axis=axis), other
        case _:
            return g.Sum(y, g.Mul(y, g.Softmax(y, axis=axis)), y), shape


@pytest.mark.parametrize("seed", range(30))
def test_any_series_of_layouts(seed, tmp_path):
    chance = random.Random(seed)
    g = Graph((4, 6, 2), batch=chance.choice(["n", 1, 2]))
    y, shape = "x", [0, *g.shape]
    for _ in range(8):
        y, shape = random_step(g, chance, y, shape)
    g.check(tmp_path, y)
