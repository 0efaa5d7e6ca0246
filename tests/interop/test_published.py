"""Real checkpoints from the Hub, on raw photos and text, against transformers and timm.

One small model is checked by default. With TIDEMARK_PUBLISHED=all, all are: that downloads 1.6 GB.
"""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import timm
import torch
import transformers as tf
from harness import assert_close, tidemark
from PIL import Image
from sklearn.datasets import load_sample_images

TEXTS = ["A naïve café owner's 2nd résumé: 東京, São Paulo… 🙂", "Short.", "word " * 300]
PROMPT = "The three most useful things to know about the sea are"
in_full = pytest.mark.skipif(
    os.environ.get("TIDEMARK_PUBLISHED") != "all", reason="large downloads"
)


def imported(name, folder, *flags):
    tidemark("import", f"hf:{name}", "--out", folder / "run", *flags)
    return folder / "run"


def predicted(run, data):
    tidemark("predict", run, "--data", data, "--out", run.parent / "y.npy")
    return torch.from_numpy(np.load(run.parent / "y.npy"))


def with_the_same_head(kind, name, run):
    """The published backbone, as transformers loads it, under the head that the import drew."""
    tidemark("export", run, "--format", "huggingface", "--out", run.parent / "out")
    ours = kind.from_pretrained(run.parent / "out").state_dict()
    model = kind.from_pretrained(name, num_labels=3)
    model.load_state_dict({key: ours[key] for key in ours if "classifier" in key}, strict=False)
    return model.eval()


@pytest.mark.parametrize(
    "name",
    [
        "sentence-transformers/all-MiniLM-L6-v2",
        pytest.param("distilbert/distilbert-base-uncased", marks=in_full),
    ],
)
@torch.no_grad()
def test_a_text_classifier(name, tmp_path):
    run = imported(name, tmp_path, "--classes", 3)
    (tmp_path / "x.txt").write_text("\n".join(TEXTS))
    model = with_the_same_head(tf.AutoModelForSequenceClassification, name, run)
    for source in (name, tmp_path / "out"):
        tokenizer = tf.AutoTokenizer.from_pretrained(source)
        ids = tokenizer(TEXTS, padding=True, truncation=True, max_length=128, return_tensors="pt")
        assert_close(predicted(run, tmp_path / "x.txt"), model(**ids).logits)


def test_an_export_takes_its_tokenizer_along(tmp_path):
    run = imported("sentence-transformers/all-MiniLM-L6-v2", tmp_path, "--classes", 3)
    (tmp_path / "x.txt").write_text("\n".join(TEXTS))
    expected = predicted(run, tmp_path / "x.txt")
    for _ in range(2):
        tidemark("export", run, "--format", "frozen", "--out", tmp_path / "net.json")
    shutil.rmtree(run)
    assert torch.equal(predicted(tmp_path / "net.json", tmp_path / "x.txt"), expected)


@in_full
@pytest.mark.parametrize(
    "name",
    [
        "timm/resnet18.a1_in1k",
        "microsoft/resnet-50",
        "google/vit-base-patch16-224",
        "facebook/dinov2-small",
    ],
)
@torch.no_grad()
def test_an_image_classifier(name, tmp_path):
    files = sorted(map(Path, load_sample_images().filenames))
    (tmp_path / "photos").mkdir()
    for file in files:
        (tmp_path / "photos" / file.name).write_bytes(file.read_bytes())
    images = [Image.open(file) for file in files]
    run = imported(name, tmp_path, *(["--classes", 3] if "dinov2" in name else []))
    if name.startswith("timm/"):
        model = timm.create_model(f"hf-hub:{name}", pretrained=True).eval()
        prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
        expected = model(torch.stack([prepare(image) for image in images]))
    else:
        kind = tf.AutoModelForImageClassification
        model = (
            with_the_same_head(kind, name, run) if "dinov2" in name else kind.from_pretrained(name)
        )
        pixels = tf.AutoImageProcessor.from_pretrained(name)(images, return_tensors="pt")
        expected = model(**pixels).logits
    assert_close(predicted(run, tmp_path / "photos"), expected)


@in_full
@pytest.mark.parametrize("name", ["distilbert/distilgpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"])
@torch.no_grad()
def test_a_language_model(name, tmp_path):
    run = imported(name, tmp_path, "--shape", 96)
    model = tf.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    tokenizer = tf.AutoTokenizer.from_pretrained(name)
    ids = tokenizer(PROMPT, return_tensors="pt").input_ids
    (tmp_path / "x.txt").write_text(PROMPT)
    assert_close(predicted(run, tmp_path / "x.txt")[:, :, : ids.shape[1]], model(ids).logits.mT)
    prompts = {(): ids}
    if tokenizer.chat_template:
        chat = [{"role": "user", "content": PROMPT}]
        wrapped = tokenizer.apply_chat_template(
            chat, add_generation_prompt=True, return_tensors="pt"
        )
        prompts["--chat",] = wrapped["input_ids"]
    for flags, start in prompts.items():
        greedy = "--tokens", 40, "--temperature", 0, "--json"
        found = json.loads(tidemark("generate", run, "--prompt", PROMPT, *greedy, *flags))
        [expected] = model.generate(start, max_new_tokens=40, do_sample=False).tolist()
        assert found["prompt_ids"] + found["ids"] == expected
