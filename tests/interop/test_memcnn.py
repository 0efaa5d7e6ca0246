import memcnn
import pytest
import torch
from cases import SHAPES, after_stem, reversible
from harness import Pair, assert_close

ADAPTERS = {"sigmoid": memcnn.AffineAdapterSigmoid, "naive": memcnn.AffineAdapterNaive}


class Halves(torch.nn.Module):
    """Without an adapter, MemCNN wants the scale and the shift from the branch itself."""

    def __init__(self, branch):
        super().__init__()
        self.branch = branch

    def forward(self, x):
        return self.branch(x).chunk(2, 1)


def coupling(unit, adapter):
    if adapter is None:
        return memcnn.AdditiveCoupling(unit["f"], unit["g"])
    if adapter == "none":
        return memcnn.AffineCoupling(Halves(unit["f"]), Halves(unit["g"]))
    return memcnn.AffineCoupling(unit["f"], unit["g"], adapter=ADAPTERS[adapter])


@pytest.mark.parametrize("rank", SHAPES)
@pytest.mark.parametrize("adapter", [None, "sigmoid", "naive", "none"])
def test_forward_inverse_and_gradients(adapter, rank, tmp_path):
    pair = Pair(tmp_path, SHAPES[rank], after_stem(reversible(adapter, repeat=2), channels=6))
    couplings = [coupling(unit, adapter) for unit in pair.twin.body]

    with torch.no_grad():
        y = torch.nn.Sequential(pair.twin.stem, *couplings).eval()(pair.x)
        assert_close(pair.predict(pair.x), y, "forward")
        assert_close(
            pair.predict(pair.y, "--inverse", "body"),
            couplings[0].inverse(couplings[1].inverse(pair.y)),
            "inverse",
        )

    dropping = [memcnn.InvertibleModuleWrapper(unit, keep_input=False) for unit in couplings]
    pair.check_gradients(torch.nn.Sequential(pair.twin.stem, *dropping).train())
