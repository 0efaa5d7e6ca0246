"""What the comparison of single blocks leaves out: padding, fused heads, dropout, generation."""

import json

import numpy as np
import pytest
import torch
from cases import SEQUENCE_BLOCKS, VOCABULARY, after_embedding, node, per_position
from exports import Exported, import_module, run_onnx, write_model
from harness import BATCH, Pair, assert_close, tidemark
from lab import report
from torch.nn import functional as F

LENGTH = 40
LENGTHS = [40, 7, 23, 5, 9, 16, 4, 12, 40, 33]
POOL = node("global_avg_pool")

POOLED = {name: [node("group", nodes=nodes), POOL] for name, nodes in SEQUENCE_BLOCKS.items()} | {
    "last token": [node("attention", heads=2), node("select", position=-1)],
    "class token": [
        node("class_token"),
        node("position_embedding"),
        node("attention", heads=2),
        node("select"),
    ],
    "reversible": [node("reversible", f=[node("attention", heads=3, rope=50)], repeat=2), POOL],
    "convolution": [node("conv", channels=5, kernel=3, padding="same", activation="tanh"), POOL],
    "strided convolution": [node("conv", channels=5, kernel=3, stride=2), POOL],
    "max pool": [node("max_pool", kernel=2), POOL],
    "lstm": [node("lstm1", hidden=5), POOL],
    "last state": [node("lstm1to0", hidden=5)],
}


def pad(ids, on_the_left=False):
    """Cuts each row to its one of LENGTHS."""
    padded = torch.full_like(ids, -1)
    for row, length in zip(range(len(ids)), LENGTHS, strict=False):
        start = LENGTH - length if on_the_left else 0
        padded[row, start : start + length] = ids[row, :length]
    return padded


def one_by_one(twin):
    """PyTorch sees each sample alone, and no padding."""
    return lambda batch: torch.cat([twin(row[row >= 0][None]) for row in batch])


def gpt(**attention):
    layer = [
        node("layer_norm"),
        node("attention", heads=2, causal=True, **attention),
        node("add", sources=["in", "attention"]),
    ]
    positions = [] if "rope" in attention else [node("position_embedding")]
    head = per_position(features=VOCABULARY)
    return after_embedding(*positions, node("group", nodes=layer, repeat=2), head)


@pytest.mark.parametrize("name", POOLED)
def test_padding_changes_no_result(name, tmp_path):
    pair = Pair(tmp_path, (LENGTH,), after_embedding(*POOLED[name]))
    pair.x = pad(pair.x)
    pair.save()
    assert_close(pair.predict(pair.x), one_by_one(pair.twin.eval())(pair.x))
    pair.check_gradients(one_by_one(pair.twin.train()))


@pytest.mark.parametrize("name", [*SEQUENCE_BLOCKS, "last token", "class token", "reversible"])
def test_padding_may_be_on_the_left(name, tmp_path):
    pair = Pair(tmp_path, (LENGTH,), after_embedding(*POOLED[name]))
    x = pad(pair.x, on_the_left=True)
    assert_close(pair.predict(x), one_by_one(pair.twin.eval())(x))


@pytest.mark.parametrize("name", POOLED)
def test_exports_leave_padding_out(name, tmp_path):
    model = write_model(tmp_path / "m.json", (LENGTH,), after_embedding(*POOLED[name]))
    exported = Exported(tmp_path, model)
    exported.run_on(pad(exported.x))
    exported.check_onnx()
    exported.check_pytorch()


@pytest.mark.parametrize("head", [{}, {"bias": False, "tied": "embedding"}, {"lora": 2}])
def test_a_wide_head_and_its_loss(head, tmp_path):
    nodes = after_embedding(node("attention", heads=2), per_position(features=VOCABULARY, **head))
    pair = Pair(tmp_path, (LENGTH,), nodes, "cross_entropy")
    pair.y[:, ::3] = -100
    pair.save()
    expected = F.cross_entropy(pair.twin.eval()(pair.x), pair.y).item()
    assert report("eval", *pair.arguments())["loss"] == pytest.approx(expected, rel=1e-5)
    pair.check_all()


def test_next_token_training_in_buckets(tmp_path):
    pair = Pair(tmp_path, (LENGTH,), gpt(rope=100), "cross_entropy")
    pair.x = pad(pair.x)
    np.savez(tmp_path / "data.npz", x=pair.x.numpy())
    rows = [row[row >= 0] for row in pair.x]

    def logits_and_targets(rows):
        logits = torch.cat([pair.twin(row[None])[0].T[:-1] for row in rows])
        return logits, torch.cat([row[1:] for row in rows])

    pair.data = {"target": "next"}
    logits, targets = logits_and_targets(rows)
    scores = report("eval", *pair.arguments())
    assert scores["loss"] == pytest.approx(F.cross_entropy(logits, targets).item(), rel=1e-5)
    assert scores["accuracy"] == pytest.approx((logits.argmax(1) == targets).double().mean())
    assert scores["perplexity"] == pytest.approx(np.exp(scores["loss"]))

    # The second batch has only short samples.
    pair.twin_loss = lambda start: F.cross_entropy(*logits_and_targets(rows[start : start + BATCH]))
    pair.check_training(torch.optim.SGD(pair.twin.parameters(), lr=0.1), lr=0.1)


def test_attention_dropout_keeps_its_share_and_the_mean(tmp_path):
    # Keys of zero weigh all positions alike, and values of one make each output its kept share.
    pair = Pair(tmp_path, (1, 300), [node("attention", heads=1, dropout=0.25)])
    for name, tensor in pair.twin.state_dict().items():
        tensor.fill_(name in ("attention.v.bias", "attention.out.weight"))
    pair.y.fill_(1)
    pair.save()
    assert_close(pair.predict(pair.x), pair.y)
    variance = 0.25 / 0.75 / 300
    assert pair.gradients()[0] == pytest.approx(variance, rel=0.15)


@pytest.mark.parametrize("attention", [{}, {"rope": 100, "kv_heads": 1}])
@pytest.mark.parametrize("prompt_length", [1, 70])
def test_generation_is_pytorchs_greedy_decoding(attention, prompt_length, tmp_path):
    length = 80
    pair = Pair(tmp_path, (length,), gpt(**attention), "cross_entropy")
    ids = pair.x[0, :prompt_length].tolist()
    flags = "--prompt-ids", ",".join(map(str, ids)), "--tokens", 30, "--temperature", 0
    generated = report("generate", *pair.arguments(), *flags)
    assert generated["prompt_ids"] == ids
    for _ in range(30):
        ids.append(pair.twin.eval()(torch.tensor([ids[-length:]]))[0, :, -1].argmax().item())
    assert generated["ids"] == ids[prompt_length:]


def test_sampling_follows_the_softmax_at_its_temperature(tmp_path):
    nodes = after_embedding(per_position(features=VOCABULARY))
    pair = Pair(tmp_path, (4,), nodes, "cross_entropy")
    with torch.no_grad():
        pair.twin.dense.weight.zero_()
        pair.twin.dense.bias.fill_(-100)[:3] = torch.tensor([0, 1, 2])
    pair.save()
    flags = "--prompt-ids", 0, "--tokens", 4000, "--temperature", 2
    ids = report("generate", *pair.arguments(), *flags)["ids"]
    assert np.bincount(ids) / 4000 == pytest.approx(torch.tensor([0, 0.5, 1]).softmax(0), abs=0.03)
    assert report("generate", *pair.arguments(), *flags)["ids"] == ids
    assert report("generate", *pair.arguments(), *flags, "--seed", 1)["ids"] != ids


def test_an_exported_language_model_takes_any_length(tmp_path):
    exported = Exported(tmp_path, write_model(tmp_path / "m.json", (LENGTH,), gpt(rope=100)))
    short, expected = exported.x[:, :9], exported.expected[:, :, :9]
    assert_close(run_onnx(exported.to("onnx", "m.onnx"), short), expected)
    network = import_module(exported.to("pytorch", "m") / "model.py").load()
    assert_close(network(short).detach(), expected)


def test_attentions_memory_is_linear_in_the_length(tmp_path):
    def peak(length):
        model = write_model(tmp_path / "m.json", (length,), gpt(dropout=0.1), "cross_entropy")
        return json.loads(tidemark("plan", model, "--json"))["peak_bytes"]

    assert peak(16384) < 4.1 * peak(4096)
