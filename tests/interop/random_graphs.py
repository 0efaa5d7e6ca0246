"""Seeded random networks, in which any block may change the channels and the sizes."""

import random

from cases import node

FUNCTIONS = ["none", "relu6", "leaky_relu", "gelu", "silu", "tanh"]


class Maker:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.rank = self.random.randint(1, 3)

    def pick(self, *choices):
        return self.random.choice(choices)

    def by_axis(self, *choices):
        return [self.pick(*choices) for _ in range(self.rank)]

    def same_size(self, channels):
        kind = self.pick("conv", "conv", "conv_transpose")
        window = {"kernel": self.by_axis(1, 2, 3), "dilation": self.pick(1, 1, 2)}
        extras = {"bias": self.pick(True, False), "activation": self.pick(*FUNCTIONS)}
        return node(kind, channels=channels, padding="same", **window, **extras)

    def reversible(self, channels, depth):
        adapter = self.pick(None, None, "sigmoid", "naive")
        half = channels // 2
        head = node("conv", "head", channels=channels if adapter == "sigmoid" else half, kernel=1)
        block = node("reversible", repeat=self.pick(1, 2))
        for branch in self.pick("f", "fg"):
            block[branch] = [*self.steady_list(half, "in", depth), head | {"activation": "tanh"}]
        return block | ({"coupling": "affine", "adapter": adapter} if adapter else {})

    def steady_node(self, channels, earlier, depth):
        """One that keeps its input's shape."""
        two = [earlier[-1], self.pick(*earlier)]
        plain = [
            self.same_size(channels),
            self.same_size(channels),
            node("depthwise_conv", kernel=self.by_axis(1, 2, 3), padding="same"),
            node("batch_norm", activation=self.pick(*FUNCTIONS)),
            node("group_norm", groups=self.pick(1, channels)),
            node(self.pick("max_pool", "avg_pool"), kernel=3, stride=1, padding=1),
            node("dropout"),
            node("add", sources=two, activation=self.pick(*FUNCTIONS)),
            node("multiply", sources=two),
        ]
        if depth == 0 or self.pick(True, False):
            return self.pick(*plain)
        if channels % 2 == 0 and self.pick(True, False):
            return self.reversible(channels, depth - 1)
        inner = self.steady_list(channels, "in", depth - 1)
        return node("group", nodes=inner, repeat=self.pick(1, 2, 3))

    def steady_list(self, channels, source, depth):
        nodes, earlier = [], [source]
        for number in range(self.random.randint(1, 3)):
            made = self.steady_node(channels, earlier, depth)
            nodes.append(made | {"id": f"{source}{number}"})
            if made["type"] == "reversible" and self.pick(True, False):
                nodes.append(self.same_size(channels) | {"id": f"{source}{number}-between"})
                nodes.append(node("inverse", f"{source}{number}-back", of=f"{source}{number}"))
            earlier.append(nodes[-1]["id"])
        return nodes

    def resizer(self):
        pads = [[self.pick(0, 1), self.pick(0, 1)] for _ in range(self.rank)]
        strided = {"channels": 4, "kernel": 3, "stride": self.by_axis(1, 2), "padding": pads}
        return self.pick(
            node("conv", **strided | {"padding": 1}),
            node("conv_transpose", **strided),
            node("upsample", scale=self.by_axis(1, 2), mode=self.pick("nearest", "linear")),
            node("group", nodes=[node("conv", channels=3, kernel=1)], repeat=3),
            node(
                "group", nodes=[node("concat", sources=["in", "in"]), node("batch_norm")], repeat=2
            ),
        )


def random_graph(seed):
    """(input shape, nodes)."""
    maker = Maker(seed)
    nodes = []
    for stage in ("a", "b"):
        channels = maker.pick(3, 4, 8)
        nodes.append(node("conv", stage, channels=channels, kernel=1))
        nodes += maker.steady_list(channels, stage, depth=2)
        nodes.append(maker.resizer() | {"id": f"resize-{stage}"})
    head = maker.pick(None, "flatten", "global_avg_pool")
    nodes += [node(head), node("dense", features=3)] if head else []
    return [maker.pick(1, 3), *maker.by_axis(6, 7, 8)], nodes
