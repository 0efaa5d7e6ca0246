"""Text, as users keep it, becomes the same tokens."""

import base64
import hashlib
import json

import numpy as np
import pandas as pd
import pytest
from cases import node, per_position
from exports import write_model
from lab import Lab, complaint, report, run_tidemark

TEXTS = [f'{"Größe" if n % 2 else "tide"}, "no. {n}" {"🌊" * (n % 3)}x' for n in range(40)]
LABELS = ["land" if n % 2 else "sea" for n in range(40)]
FRAME = pd.DataFrame({"review": TEXTS, "label": LABELS})
EMBEDDING = node("embedding", features=16)
CLASSIFIER = [EMBEDDING, node("global_avg_pool"), node("dense", features="auto")]
WRITER = [
    EMBEDDING,
    node("attention", heads=2, causal=True, rope=100),
    node("add", sources=["embedding", "attention"]),
    per_position(features="auto"),
]


def model_of(folder, nodes, shape=None, **data):
    training = {"batch": 8, "lr": 0.03, "epochs": 15}
    return write_model(
        folder / "m.json", shape, nodes, "cross_entropy", data=data, training=training
    )


def as_folders(path):
    for number, (text, label) in enumerate(zip(TEXTS, LABELS, strict=True)):
        (path / label).mkdir(parents=True, exist_ok=True)
        (path / label / f"{number}.txt").write_text(text)


def as_class_files(path):
    path.mkdir()
    for label, rows in FRAME.groupby("label"):
        (path / f"{label}.txt").write_text("\r\n".join(rows["review"]), "utf-8-sig")


FORMS = {
    "d.csv": lambda path: FRAME.to_csv(path, index=False),
    "d.tsv": lambda path: FRAME.to_csv(path, index=False, sep="\t", encoding="utf-16"),
    "d.jsonl": lambda path: FRAME.to_json(path, orient="records", lines=True),
    "folders": as_folders,
    "files": as_class_files,
}


@pytest.mark.parametrize("form", FORMS)
def test_a_classifier_trains_on_each_form_and_sees_the_bytes(form, tmp_path):
    FORMS[form](tmp_path / form)
    lab = Lab(tmp_path)
    run, result = lab.train(model_of(tmp_path, CLASSIFIER), tmp_path / form)
    assert result["validation"]["accuracy"] == 1

    (tmp_path / "lines.txt").write_text("\n".join(TEXTS) + "\n")
    assert lab.labels(run, tmp_path / "lines.txt")["label"].tolist() == LABELS
    ids = np.full((40, 32), -1)
    for row, text in zip(ids, TEXTS, strict=True):
        row[: len(text.encode())] = list(text.encode())
    np.save(tmp_path / "ids.npy", ids)
    expected = lab.outputs(run, tmp_path / "ids.npy")
    assert lab.outputs(run, tmp_path / "lines.txt") == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("form", ["book.txt", "book.jsonl"])
def test_a_language_model_learns_a_text_and_goes_on_with_it(form, tmp_path):
    text = "".join(f"{n:03} abcdéfg\n" for n in range(300))
    lines = "".join(
        json.dumps({"text": text[n : n + 120]}) + "\n" for n in range(0, len(text), 120)
    )
    (tmp_path / form).write_text(text if form.endswith("txt") else lines)
    run, _ = Lab(tmp_path).train(model_of(tmp_path, WRITER, [24]), tmp_path / form)
    generated = report("generate", run, "--prompt", "017 a", "--tokens", 8, "--temperature", 0)
    assert generated["text"] == "bcdéfg\n"
    assert generated["prompt_ids"] == list(b"017 a")


@pytest.mark.parametrize("nodes", [CLASSIFIER, WRITER])
def test_runs_know_samples_of_bytes_by_the_hashes_of_their_text(nodes, tmp_path):
    FORMS["d.jsonl"](tmp_path / "d.jsonl")
    model = model_of(tmp_path, nodes, [16], validation=0)
    run, _ = Lab(tmp_path).train(model, tmp_path / "d.jsonl", "--steps", 1)
    stored = base64.b64decode(json.loads((run / "samples.json").read_text())["trained"])
    texts = [text.encode() for text in TEXTS]
    if nodes is WRITER:
        parts = [text[at : at + 17] for text in texts for at in range(0, len(text) - 1, 16)]
    else:
        parts = texts + [text[:16] for text in texts]
    hashes = {hashlib.md5(part).digest()[:8] for part in parts}
    assert {stored[at : at + 8] for at in range(0, len(stored), 8)} == hashes


def test_what_is_cut_off_or_empty_is_counted(tmp_path):
    rows = FRAME.to_json(orient="records", lines=True) + '{"label": " sea "}'
    (tmp_path / "d.jsonl").write_text(rows)
    notes = run_tidemark("plan", model_of(tmp_path, CLASSIFIER, [20], path="d.jsonl")).stderr
    cut = sum(len(text.encode()) > 20 for text in TEXTS)
    assert f"Cut off at that length: {cut} texts." in notes
    assert "Empty, and so all padding: 1 text." in notes
    assert "Classes: land, sea." in notes


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("d.txt", "words\n", "is plain text, and so has no classes"),
        ("d.jsonl", '{"text": "a", "label": 1}\n{"text": \n', "line 2"),
        ("d.jsonl", "[1, 2]\n", "line 1"),
    ],
)
def test_bad_text_is_refused_with_its_cause(name, content, message, tmp_path):
    (tmp_path / name).write_text(content)
    assert message in complaint("plan", model_of(tmp_path, CLASSIFIER, path=name))
