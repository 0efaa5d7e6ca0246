"""A tokenizer.json gives the ids that `tokenizers` gives, and travels with its runs."""

import json
import shutil
import time
from pathlib import Path

import numpy as np
import pytest
from cases import node
from exports import write_model
from huggingface_hub import hf_hub_download
from lab import Lab, complaint, report, run_tidemark
from tiny_tokenizers import (
    FORTUNES,
    WRITER,
    ids_of,
    llama_3,
    random_texts,
    save,
    trained,
    write_rows,
)
from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, processors
from tokenizers import normalizers as norm
from tokenizers import pre_tokenizers as pre

CLASSIFIER = [
    node("embedding", features=16),
    node("global_avg_pool"),
    node("dense", features="auto"),
]
ADDED = [
    AddedToken("<left>", lstrip=True, normalized=False),
    AddedToken("<right>", rstrip=True, normalized=False),
    AddedToken("<right>most", lstrip=True, rstrip=True, normalized=False),
    AddedToken("Lone", single_word=True, normalized=False),
    AddedToken("Éclair", normalized=True),
]


def bert(**normalizer):
    return trained(
        models.WordPiece(unk_token="[UNK]", max_input_chars_per_word=20),
        ["[CLS]", "[SEP]", "[UNK]"],
        normalizer=norm.BertNormalizer(**normalizer),
        pre_tokenizer=pre.BertPreTokenizer(),
        post_processor=processors.BertProcessing(("[SEP]", 1), ("[CLS]", 0)),
        decoder=decoders.WordPiece(),
    )


def byte_level(*steps, prefix_space=False, **parts):
    last = pre.ByteLevel(add_prefix_space=prefix_space, use_regex=len(steps) < 2)
    return trained(
        models.BPE(),
        ["<s>", "</s>"],
        pre_tokenizer=pre.Sequence([*steps, last]),
        decoder=decoders.ByteLevel(),
        **parts,
    )


def without_last_merges():
    """The vocabulary still has their results, which only `ignore_merges` reaches."""
    file = json.loads(llama_3().to_str())
    file["model"]["merges"] = file["model"]["merges"][:300]
    return Tokenizer.from_str(json.dumps(file))


def splitting(behavior, invert):
    first = pre.Split(Regex(r"[aeiou\d]|\W\w"), behavior, invert)
    return lambda: byte_level(first, pre.Punctuation(behavior))


BEHAVIORS = ["removed", "isolated", "merged_with_previous", "merged_with_next", "contiguous"]
KINDS = {
    "bert": bert,
    "bert_cased": lambda: bert(lowercase=False),
    "bert_with_accents": lambda: bert(strip_accents=False, handle_chinese_chars=False),
    "gpt2": byte_level,
    "roberta": lambda: byte_level(
        prefix_space=True, post_processor=processors.RobertaProcessing(("</s>", 1), ("<s>", 0))
    ),
    "smollm": lambda: byte_level(pre.Digits(individual_digits=True)),
    "llama_3": without_last_merges,
    "nfc": lambda: byte_level(pre.Digits(), pre.WhitespaceSplit(), normalizer=norm.NFC()),
    "nfkc": lambda: byte_level(
        pre.CharDelimiterSplit("e"),
        pre.Split(".", "isolated"),
        normalizer=norm.Sequence([norm.NFKC(), norm.Replace(Regex(r"\s+"), " "), norm.Strip()]),
    ),
    "nfkd": lambda: byte_level(
        normalizer=norm.Sequence(
            [norm.NFKD(), norm.StripAccents(), norm.Lowercase(), norm.Prepend("_")]
        )
    ),
    "characters": lambda: trained(
        models.BPE(unk_token="<unk>", fuse_unk=True), ["<unk>"], pre_tokenizer=pre.Whitespace()
    ),
    **{name: splitting(name, invert=False) for name in BEHAVIORS},
    **{f"{name}_inverted": splitting(name, invert=True) for name in BEHAVIORS},
}


def check_ids(folder, tokenizer, file, texts, length=400):
    tokenizer.no_padding()
    tokenizer.enable_truncation(length)
    for text, ids in zip(texts, ids_of(folder, file, texts, length), strict=True):
        assert ids == tokenizer.encode(text).ids, ascii(text)


@pytest.mark.parametrize("kind", KINDS)
def test_the_ids_are_those_of_tokenizers(kind, tmp_path):
    tokenizer = KINDS[kind]()
    tokenizer.add_tokens(ADDED)
    extras = [*(token.content for token in ADDED), "éCLAIR", "<s>", "[SEP]", "<righ"]
    texts = FORTUNES[200:300] + random_texts(600, extras)
    check_ids(tmp_path, tokenizer, save(tokenizer, tmp_path / "t"), texts)


def test_a_published_tokenizer_is_not_held_to_its_own_length(tmp_path):
    file = hf_hub_download("sentence-transformers/all-MiniLM-L6-v2", "tokenizer.json")
    check_ids(tmp_path, Tokenizer.from_file(file), Path(file), FORTUNES + random_texts(1000), 200)


def test_an_old_file_has_merges_as_strings_and_no_type(tmp_path):
    tokenizer = byte_level()
    file = json.loads(tokenizer.to_str())
    file["model"]["merges"] = [" ".join(pair) for pair in file["model"]["merges"]]
    del file["model"]["type"]
    (tmp_path / "old.json").write_text(json.dumps(file))
    check_ids(tmp_path, tokenizer, tmp_path / "old.json", FORTUNES[:50])


@pytest.mark.parametrize("side", ["left", "right"])
def test_cut_texts_keep_their_special_tokens_and_are_counted(side, tmp_path):
    tokenizer = bert()
    folder = save(tokenizer, tmp_path / "t", truncation_side=side)
    texts = FORTUNES[:60]
    cut = sum(len(tokenizer.encode(text)) > 24 for text in texts)
    tokenizer.enable_truncation(24, direction=side)
    assert ids_of(tmp_path, folder, texts, 24) == [tokenizer.encode(text).ids for text in texts]

    write_rows(tmp_path / "d.jsonl", [{"text": t, "label": n % 2} for n, t in enumerate(texts)])
    data = {"path": "d.jsonl", "tokenizer": "t"}
    model = write_model(tmp_path / "m.json", [24], CLASSIFIER, "cross_entropy", data=data)
    assert f"Cut off at that length: {cut} texts." in run_tidemark("plan", model).stderr


@pytest.mark.parametrize("kind", ["gpt2", "llama_3", "nfc", "bert"])
def test_a_megabyte_of_one_word_takes_seconds(kind, tmp_path):
    folder = save(KINDS[kind](), tmp_path / "t")
    texts = ["the" * 350_000, "a" + " " * 1_000_000 + "b", "a" + "\u0301\u0323" * 250_000]
    start = time.monotonic()
    assert all(ids_of(tmp_path, folder, texts, 8))
    assert time.monotonic() - start < 60  # it would take hours in quadratic time


@pytest.mark.parametrize(
    ("part", "change", "message"),
    [
        ("model", {"type": "Unigram"}, "the model 'Unigram' is not supported"),
        ("model", {"byte_fallback": True}, "'byte_fallback' is not supported"),
        ("model", {"dropout": 0.1}, "'dropout' is not supported"),
        ("model", {"merges": [["t", "zzz"]]}, "lacks 'zzz'"),
        ("model", {"vocab": {"a": -1}}, "-1 is not"),
        ("normalizer", {"type": "Precompiled"}, "the normalizer 'Precompiled'"),
        ("pre_tokenizer", {"type": "Metaspace"}, "the pre-tokenizer 'Metaspace'"),
        ("pre_tokenizer", {"type": "Split", "pattern": {"Regex": "("}}, "cannot be read"),
        ("pre_tokenizer", {"type": "Split", "pattern": {"Regex": r"\d{1,3}+"}}, "'{1,3}+'"),
        ("pre_tokenizer", {"type": "Split", "pattern": {"Regex": "(a+)+b"}}, "takes too long"),
        ("post_processor", {"type": "Other"}, "the post-processor 'Other'"),
        ("decoder", {"type": "CTC"}, "the decoder 'CTC'"),
    ],
)
def test_what_is_not_supported_is_named(part, change, message, tmp_path):
    file = {"model": {"type": "BPE", "vocab": {"a": 0, "t": 1}, "merges": []}}
    file[part] = {**file.get(part, {}), **change}
    (tmp_path / "tokenizer.json").write_text(json.dumps(file))
    (tmp_path / "d.txt").write_text("a" * 100)
    data = {"path": "d.txt", "tokenizer": "."}
    assert message in complaint(
        "plan", write_model(tmp_path / "m.json", [8], WRITER, "cross_entropy", data=data)
    )


@pytest.fixture
def writer(tmp_path):
    """A model file that learns three sentences, with a tokenizer that pads with its end token."""
    save(llama_3("<stop>"), tmp_path / "t", eos_token="</s>", pad_token="</s>")
    texts = ["The tide 🦑 is in", "Größe zählt", "Go<stop> on"] * 8
    write_rows(tmp_path / "d.jsonl", [{"text": text} for text in texts])
    data = {"path": "d.jsonl", "tokenizer": "t", "validation": 0}
    training = {"batch": 8, "lr": 0.03, "epochs": 25}
    return write_model(
        tmp_path / "m.json", [24], WRITER, "cross_entropy", data=data, training=training
    )


def test_a_run_learns_to_end_and_has_its_own_tokenizer(writer, tmp_path):
    tokenizer = Tokenizer.from_file(str(tmp_path / "t/tokenizer.json"))
    (tmp_path / "t/generation_config.json").write_text('{"eos_token_id": [77777, 2]}')
    first, _ = Lab(tmp_path).train(writer, tmp_path / "d.jsonl")
    shutil.rmtree(tmp_path / "t")
    report("train", first, "--out", tmp_path / "second", "--epochs", 1, "--set=training.lr=1e-5")
    shutil.rmtree(first)
    run = (tmp_path / "second").rename(tmp_path / "moved")
    assert json.loads((run / "model.json").read_text())["data"]["tokenizer"] == "tokenizer"

    greedy = ["generate", run, "--temperature", 0, "--prompt"]
    written = report(*greedy, "The")
    assert written["prompt_ids"] == tokenizer.encode("The").ids
    assert written["prompt_ids"] + written["ids"] == tokenizer.encode("The tide 🦑 is in</s>").ids
    assert written["text"] == " tide 🦑 is in"
    assert run_tidemark(*greedy, "The").stdout == "The tide 🦑 is in\n"
    assert report(*greedy, "Go")["ids"] == [2]


def test_windows_run_from_the_start_token_to_the_end_token(writer, tmp_path):
    tokenizer = Tokenizer.from_file(str(tmp_path / "t/tokenizer.json"))
    (tmp_path / "book.txt").write_text(FORTUNES[0] * 3)
    ids = [*tokenizer.encode(FORTUNES[0] * 3).ids, 1]
    windows = [ids[first : first + 25] for first in range(0, len(ids) - 1, 24)]
    x, y = np.full((2, len(windows), 24), -1)
    for row, window in enumerate(windows):
        x[row, : len(window) - 1], y[row, : len(window) - 1] = window[:-1], window[1:]
    lab = Lab(tmp_path)
    run, _ = lab.train(writer, tmp_path / "d.jsonl", "--epochs", 2)
    np.save(tmp_path / "x.npy", x)
    logits = lab.outputs(run, tmp_path / "x.npy").transpose(0, 2, 1)[y >= 0].astype(np.float64)
    losses = np.log(np.exp(logits).sum(1)) - logits[np.arange(len(logits)), y[y >= 0]]
    scored = report("eval", run, "--data", tmp_path / "book.txt")
    assert scored["loss"] == pytest.approx(losses.mean(), rel=1e-5)


def test_a_resumed_run_keeps_its_tokenizer(writer, tmp_path):
    call = ["train", writer, "--out", tmp_path / "run", "--resume", "--set", "data.tokenizer=t"]
    report(*call, "--steps", 2)
    assert report(*call, "--steps", 4)["steps"] == 4
    (tmp_path / "t/generation_config.json").write_text('{"eos_token_id": 2}')
    other = f"data.tokenizer={tmp_path / 't'}"
    assert "tokenizer cannot change" in complaint(*call, "--set", other)


def test_each_run_of_a_sweep_has_the_tokenizer(writer, tmp_path):
    call = ["sweep", writer, "--out", tmp_path / "s", "--vary", "training.lr=0.1,0.2", "--epochs=1"]
    runs = report(*call)["runs"]
    assert [run["status"] for run in runs] == ["finished"] * 2
    assert all((Path(run["path"]) / "tokenizer/tokenizer.json").exists() for run in runs)


def test_the_embedding_may_have_more_rows_but_not_fewer(writer, tmp_path):
    assert report("plan", writer, "--set", "nodes.embedding.vocabulary=2000")["parameters"] > 0
    assert "has 1,500 ids, but the model's embedding has only 1,499 rows" in complaint(
        "plan", writer, "--set", "nodes.embedding.vocabulary=1499"
    )
    (tmp_path / "t/tokenizer.json").unlink()
    assert "has no tokenizer.json" in complaint("plan", writer)
