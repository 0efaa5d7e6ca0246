"""The whole process's peak resident memory, as the kernel counts it, under each verb."""

import json
import re
import subprocess
import sys

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from harness import ROOT
from lab import MLP, SEGMENTER, report, run_tidemark
from PIL import Image
from safetensors.numpy import load_file

MIB = 2**20
RANDOM = np.random.default_rng(0)
# A child starts with its parent's peak, so a small process stands between it and PyTorch.
WATCHER = """
import os, sys
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(usage.ru_maxrss * 1024, file=sys.stderr)
sys.exit(os.waitstatus_to_exitcode(status))
"""
# 70 MiB of weights.
LANGUAGE_MODEL = [
    {"id": "x", "type": "input", "tokens": True, "shape": [32]},
    {"id": "embed", "type": "embedding", "vocabulary": 20000, "features": 512, "std": 0.02},
    {
        "id": "layers",
        "type": "group",
        "repeat": 8,
        "nodes": [
            {"id": "attend", "type": "attention", "heads": 4, "causal": True, "lora": 4},
            {"id": "sum", "type": "add", "from": ["in", "attend"]},
        ],
    },
    {"id": "head", "type": "dense", "features": 20000, "per_position": True, "tied": "embed"},
    {"id": "out", "type": "output", "loss": "cross_entropy"},
]


def measured(*arguments):
    """The verb's report, and its peak."""
    program = [ROOT / "build/bin/tidemark", *map(str, arguments), "--json"]
    command = [sys.executable, "-S", "-c", WATCHER, *program]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout), int(done.stderr.splitlines()[-1])


def within(mebibytes, *arguments):
    result, peak = measured(*arguments, "--memory-limit", f"{mebibytes}MiB")
    assert peak <= mebibytes * MIB, f"{arguments[0]} took {peak / MIB:.1f} MiB"
    return result


def trained_within(mebibytes, model, run, *flags):
    """Also checks that the plan's bound holds, and is close."""
    flags = (*flags, "--memory-limit", f"{mebibytes}MiB")
    bound = report("plan", model, *flags)["process_peak_bytes"]
    result, peak = measured("train", model, "--out", run, "--steps", 2, *flags)
    assert peak <= bound <= mebibytes * MIB
    assert bound - peak <= max(0.15 * peak, 40 * MIB)
    return result


def assert_same_run(limited, model, folder, *flags):
    """Where the data lies changes nothing."""
    free = report("train", model, "--out", folder, "--steps", 2, *flags)
    for own, other in ((limited, free), (limited["validation"], free["validation"])):
        assert own["loss"] == pytest.approx(other["loss"], rel=1e-6)


def test_every_verb_runs_a_model_in_less_than_its_weights(tmp_path):
    (tmp_path / "text.txt").write_bytes(bytes(RANDOM.integers(97, 123, 700, dtype="u1")))
    nodes = [
        node | {"frozen": True} if node["id"] in ("embed", "head") else node
        for node in LANGUAGE_MODEL
    ]
    model = tmp_path / "model.json"
    settings = {"data": {"path": "text.txt"}, "training": {"batch": 2}}
    model.write_text(
        json.dumps({"format": "tidemark-model", "version": 1, "nodes": nodes} | settings)
    )
    run, free = tmp_path / "run", tmp_path / "free"
    limited = trained_within(68, model, run)
    roomy, peak = measured("train", model, "--out", free, "--steps", 2)
    assert peak > 100 * MIB
    assert limited["loss"] == pytest.approx(roomy["loss"], rel=1e-5)

    within(68, "bench", model, "--steps", 1)
    within(68, "train", run, "--resume", "--steps", 3)
    assert within(68, "eval", free)["loss"] == report("eval", free)["loss"]
    prompt = ("generate", free, "--prompt", "abc", "--tokens", 3, "--temperature", 0)
    assert within(72, *prompt) == report(*prompt)
    (tmp_path / "line.txt").write_text("some words")
    predict = ("predict", free, "--data", tmp_path / "line.txt", "--out")
    within(90, *predict, tmp_path / "a.npy")
    report(*predict, tmp_path / "b.npy")
    assert np.array_equal(np.load(tmp_path / "a.npy"), np.load(tmp_path / "b.npy"))

    _, peak = measured("export", free, "--format", "frozen", "--out", tmp_path / "frozen.json")
    assert peak < 128 * MIB
    ours, theirs = (
        load_file(file) for file in (tmp_path / "frozen.safetensors", free / "weights.safetensors")
    )
    assert all(np.array_equal(ours[name], theirs[name]) for name in theirs)


def test_the_least_limit_and_each_advice_are_accepted_when_typed_back():
    model = (ROOT / "resources/workloads/unet-3d.json", "--set", "nodes.x.shape=[1,32,32,32]")
    model += ("--batch", 4)
    refusal = run_tidemark("bench", *model, "--memory-limit", "1MiB")
    assert refusal.returncode == 2
    least = re.search(r"needs at least ([\d.]+) MiB \(tensors", refusal.stderr)[1]
    within(float(least), "bench", *model, "--steps", 1)

    limit = round(float(least)) - 8
    refusal = run_tidemark("plan", *model, "--memory-limit", f"{limit}MiB", "--json")
    advice = json.loads(refusal.stdout)["advice"]
    times = [way["relative_time"] for way in advice]
    assert refusal.returncode == 2
    assert len(advice) >= 2
    assert times == sorted(times)
    for way in advice:
        flags = [word for setting in way["settings"] for word in ("--set", setting)]
        within(limit, "bench", *model, *flags, "--steps", 1)


def test_volumes_pass_through_the_disk(lab, tmp_path):
    truth = (
        RANDOM.integers(0, 14, (10, 10, 5), dtype="u1").repeat(12, 0).repeat(12, 1).repeat(12, 2)
    )
    for index in range(10):  # 66 MiB once they are decoded
        for folder, values in (("images", truth * 9 + np.uint8(index)), ("labels", truth)):
            (tmp_path / "task" / folder).mkdir(parents=True, exist_ok=True)
            nib.save(nib.Nifti1Image(values, np.eye(4)), tmp_path / f"task/{folder}/{index}.nii.gz")
    model = lab.model(SEGMENTER, shape=[1, 32, 32, 32], training={"batch": 4}, path="task")
    limited = trained_within(96, model, tmp_path / "run")
    assert_same_run(limited, model, tmp_path / "free")

    # Its logits take 46 MiB.
    predict = ("predict", tmp_path / "run", "--data", tmp_path / "task/images/0.nii.gz", "--out")
    within(84, *predict, tmp_path / "mask.nii.gz")
    within(84, *predict, tmp_path / "logits.npy")
    mask = np.asarray(nib.load(tmp_path / "mask.nii.gz").dataobj)
    assert np.array_equal(mask.T, np.load(tmp_path / "logits.npy")[0].argmax(0))
    assert within(104, "eval", tmp_path / "run")["dice"] == limited["validation"]["dice"]

    refusal = run_tidemark(
        "plan",
        model,
        "--batch",
        1,
        "--set",
        "nodes.x.shape=[1,48,96,96]",
        "--memory-limit",
        "100MiB",
    )
    assert "patches of" in refusal.stderr


def test_large_photos_are_decoded_within_the_limit(lab, tmp_path):
    for index in range(6):
        (folder := tmp_path / "photos" / str(index % 2)).mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (1600, 1200), (index, 40 * index, 0)).save(folder / f"{index}.png")
    nodes = [{"id": "pool", "type": "global_avg_pool"}, *MLP]
    trained_within(140, lab.model(nodes, path="photos", validation=0.3), tmp_path / "run")


def test_a_compressed_array_passes_through_the_disk(lab, tmp_path):
    x = np.zeros((3000, 5000), "f4")  # 57 MiB
    x[:, :2] = RANDOM.normal(size=(3000, 2))
    np.savez_compressed(tmp_path / "data.npz", x=x, y=(x[:, 0] > 0).astype(int))
    model = lab.model(MLP, path="data.npz")
    assert_same_run(trained_within(68, model, tmp_path / "run"), model, tmp_path / "free")


def write_rows(file, count):
    x = RANDOM.normal(size=(count, 2)).round(5)
    y = (x[:, 0] > 0).astype(int)
    frame = pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "label": np.array(["no", "yes"])[y]})
    if file.suffix == ".npz":
        np.savez_compressed(file, x=x, y=y)
    elif file.suffix == ".csv":  # patients come twice, and some rows cannot be used
        frame.insert(0, "patient_id", [f"P{row // 2}" for row in range(count)])
        frame.loc[::20, "label"] = None
        frame.to_csv(file, index=False)
    else:
        frame = frame[["label"]].assign(text=frame["a"].astype(str))
        frame.to_json(file, orient="records", lines=True)


@pytest.mark.parametrize("form", ["npz", "csv", "jsonl"])
def test_memory_does_not_grow_with_the_samples(form, lab, tmp_path):
    words = [{"id": "embed", "type": "embedding", "features": 2}, {"id": "f", "type": "flatten"}]
    nodes, flags = (
        ([*words, *MLP], ["--set", "nodes.x.tokens=true"]) if form == "jsonl" else (MLP, [])
    )
    data = tmp_path / f"data.{form}"
    write_rows(data, 250_000)
    model = lab.model(nodes, training={"batch": 256}, path=data.name, skip_unreadable=True)
    limited = trained_within(68, model, tmp_path / "run", *flags)
    assert_same_run(limited, model, tmp_path / "free", *flags)
    ledgers = [(tmp_path / run / "samples.json").read_text() for run in ("run", "free")]
    assert ledgers[0] == ledgers[1]
    if form == "csv":
        scoring = ("eval", tmp_path / "run", "--split", "all", "--bootstrap", 5)
        assert within(68, *scoring) == report(*scoring)


def test_onnx_weights_pass_through_memory_one_at_a_time(lab, tmp_path):
    layer = {"id": "fc", "type": "dense", "features": 1024, "activation": "tanh"}
    layers = {"id": "layers", "type": "group", "repeat": 32, "nodes": [layer]}  # 128 MiB
    model = lab.model([layers], "mse", shape=[1024], normalize="none")
    file = tmp_path / "deep.onnx"
    flags = ("--format", "onnx", "--allow-untrained", "--out", file)
    assert measured("export", model, *flags)[1] < 100 * MIB
    assert measured("import", file, "--out", tmp_path / "run")[1] < 100 * MIB
    np.save(tmp_path / "x.npy", RANDOM.normal(size=(2, 1024)).astype("f4"))
    expected = lab.outputs(model, tmp_path / "x.npy", "--allow-untrained")
    assert np.array_equal(lab.outputs(tmp_path / "run", tmp_path / "x.npy"), expected)


def test_a_table_passes_through_the_disk(lab, tmp_path):
    frame = pd.DataFrame(RANDOM.integers(0, 10**6, (8000, 400))).add_prefix("c")  # 21 + 24 MiB
    frame["label"] = np.where(frame["c0"] > 500_000, "high", "low")
    model = lab.model(MLP, path=str(lab.table(frame)), target="label")
    assert_same_run(trained_within(72, model, tmp_path / "run"), model, tmp_path / "free")


@pytest.mark.parametrize("form", ["txt", "jsonl"])
def test_text_passes_through_the_disk(form, lab, tmp_path):
    lines = [bytes(row).decode() for row in RANDOM.integers(97, 123, (500, 65536), dtype="u1")]
    data = tmp_path / f"corpus.{form}"  # 31 MiB
    data.write_text(
        "\n".join(line if form == "txt" else json.dumps({"text": line}) for line in lines)
    )
    nodes = [
        {"id": "embed", "type": "embedding", "features": 4},
        {"id": "head", "type": "dense", "features": "auto", "per_position": True},
    ]
    model = lab.model(nodes, shape=[2048], training={"batch": 1}, path=data.name, validation=0.001)
    tokens = ("--set", "nodes.x.tokens=true")
    limited = trained_within(68, model, tmp_path / "run", *tokens)
    assert_same_run(limited, model, tmp_path / "free", *tokens)
