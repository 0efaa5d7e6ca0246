"""Published models in, fine-tuned, and out again, against transformers, timm and PEFT."""

import json
import subprocess

import numpy as np
import peft
import pytest
import timm
import torch
import torch.nn.functional as F
import transformers as tf
from exports import ALONE, complaint, predict, run_onnx
from harness import ROOT, assert_all_close, assert_close, tidemark
from PIL import Image
from published import (
    TIMM,
    TRANSFORMERS,
    edit_json,
    logits_of,
    random_samples,
    reopened,
    save,
    save_timm,
    save_transformers,
)
from safetensors.torch import load_file, save_file

tf.utils.logging.disable_progress_bar()
PLAIN_SGD = {"optimizer": "sgd", "schedule": "constant", "warmup": 0, "weight_decay": 0}


def settings(**training):
    return [f"--set=training.{key}={json.dumps(value)}" for key, value in training.items()]


def imported(folder, shape, *flags):
    """The run, and what the import had to say."""
    run = folder.with_name(folder.name + "-run")
    sizes = ["--shape", ",".join(map(str, shape))] if shape else []
    command = [ROOT / "build/bin/tidemark", "import", folder, "--out", run, *sizes, *flags]
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return run, done.stderr


def trained(run, x, y, *flags, steps=1, lr=0.1):
    np.savez(run.parent / "data.npz", x=x.numpy(), **({} if y is None else {"y": y.numpy()}))
    out = run.with_name(run.name + "-trained")
    tidemark(
        *("train", run, "--data", run.parent / "data.npz", "--out", out, "--epochs", steps),
        *settings(**PLAIN_SGD, lr=lr, batch=len(x), shuffle=False),
        *("--set=data.validation=0", *ALONE, *flags),
    )
    return out


def exported(run, form="huggingface"):
    out = run.with_name(f"{run.name}-{form}")
    tidemark("export", run, "--format", form, "--out", out, *ALONE)
    return out


def padded(x):
    if not x.is_floating_point():
        x[1, 7:] = -1
    return x


def assert_same_logits(folder, run, model, x):
    with torch.no_grad():
        expected = logits_of(model, x)
    found = predict(folder, x, run)
    if expected.dim() == 3 and not x.is_floating_point():
        found, expected = (y * (x >= 0)[:, None] for y in (found, expected))
    assert_close(found, expected)


@pytest.mark.parametrize("name", [*TRANSFORMERS, *TIMM])
def test_a_family_predicts_trains_and_goes_back(name, tmp_path):
    model, shape = save(tmp_path / "m", name)
    run, _ = imported(tmp_path / "m", shape)
    assert len(json.loads((run / "model.json").read_text())["nodes"]) <= 15
    x = padded(random_samples(shape, 5))
    assert_same_logits(tmp_path, run, model, x)

    model.double().train()
    logits = logits_of(model, x.double() if x.is_floating_point() else x)
    y = torch.arange(5) if logits.dim() == 2 else (x % logits.shape[1]).where(x >= 0, -1)
    is_causal = name in ("gpt2", "llama", "llama 3")
    if is_causal:
        y = F.pad(x[:, 1:], (0, 1), value=-1)
    F.cross_entropy(logits, y, ignore_index=-1).backward()
    torch.optim.SGD(model.parameters(), lr=0.003).step()
    back = reopened(exported(trained(run, x, None if is_causal else y, lr=0.003)), model)
    ours, theirs = (
        {key: w.double() for key, w in m.state_dict().items() if "num_batches" not in key}
        for m in (back, model)
    )
    assert_all_close(ours, theirs)


@pytest.mark.parametrize("name", ["bert", "distilbert", "gpt2", "llama", "dinov2", "resnet"])
@pytest.mark.parametrize("classes", ["3", "auto"])
def test_a_backbone_gets_the_head_of_transformers_class(name, classes, tmp_path):
    backbone = TRANSFORMERS[name][0].split("For")[0].replace("LMHeadModel", "") + "Model"
    model, shape = save_transformers(tmp_path / "m", name, kind=backbone, pad_token_id=0)
    run, _ = imported(tmp_path / "m", shape, "--classes", classes)
    x = padded(random_samples(shape, 6))
    run = trained(run, x, torch.arange(6) % 3)
    back = reopened(exported(run), model)
    assert "Classification" in type(back).__name__
    assert back.config.num_labels == 3
    assert_same_logits(tmp_path, run, back, x)


def test_a_backbone_alone_gives_its_features(tmp_path):
    model, shape = save_transformers(tmp_path / "m", "bert", kind="BertModel")
    run, said = imported(tmp_path / "m", shape)
    assert "pooler.dense.weight" in said
    assert "--classes" in said
    assert_same_logits(tmp_path, run, model, padded(random_samples(shape)))


@pytest.mark.parametrize(
    "name", ["bert", "distilbert", "gpt2", "llama", "vit", "gated dinov2", "vit_tiny_patch16_224"]
)
def test_lora_goes_out_merged_and_as_an_adapter(name, tmp_path):
    model, shape = save(tmp_path / "m", name)
    writes = name in ("gpt2", "llama")
    run, _ = imported(tmp_path / "m", shape, "--lora", 2, *([] if writes else ["--classes", 5]))
    x = padded(random_samples(shape, 5))
    before = predict(tmp_path, x, run)
    run = trained(run, x, None if writes else torch.arange(5), steps=3, lr=0.5)
    assert (predict(tmp_path, x, run) - before).abs().max() > 0.01
    heads = ("head.", "hidden.")
    assert all(
        "lora_" in key or key.startswith(heads) for key in load_file(run / "checkpoint.safetensors")
    )

    assert_same_logits(tmp_path, run, reopened(exported(run), model), x)
    adapter = exported(run, "peft")
    adapted = peft.PeftModel.from_pretrained(model, adapter).eval()
    assert_same_logits(tmp_path, run, adapted, x)
    if "dinov2" not in name and name not in TIMM:
        assert_same_logits(tmp_path, imported(adapter, shape)[0], adapted, x)


def test_an_adapter_needs_its_base_unchanged(tmp_path):
    _, shape = save(tmp_path / "m", "llama")
    run, _ = imported(tmp_path / "m", shape, "--lora", 2)
    run = trained(run, random_samples(shape), None, "--set=nodes.norm.frozen=false")
    assert "'norm'" in complaint("export", run, "--format", "peft", "--out", tmp_path / "out")


def test_lora_on_a_tied_head_is_merged_apart_from_the_embedding(tmp_path):
    model, shape = save(tmp_path / "m", "llama")
    run, _ = imported(tmp_path / "m", shape, "--lora", 2)
    x = random_samples(shape)
    adapt = "--set=nodes.head.lora=2", "--set=nodes.head.frozen=false", "--partial-weights"
    run = trained(run, x, None, *adapt, steps=3, lr=0.5)
    back = reopened(exported(run), model)
    assert not torch.equal(back.lm_head.weight, back.model.embed_tokens.weight)
    assert_same_logits(tmp_path, run, back, x)


def test_a_published_adapter_is_merged_with_its_scale(tmp_path):
    _, shape = save(tmp_path / "m", "gpt2")
    config = peft.LoraConfig(r=4, lora_alpha=6, use_rslora=True, init_lora_weights=False)
    config.target_modules, config.fan_in_fan_out = {"c_attn", "c_fc"}, True
    model = peft.get_peft_model(tf.GPT2LMHeadModel.from_pretrained(tmp_path / "m"), config).eval()
    model.save_pretrained(tmp_path / "a")
    assert_same_logits(tmp_path, imported(tmp_path / "a", shape)[0], model, random_samples(shape))
    edit_json(tmp_path / "a/adapter_config.json", lambda config: config.update(use_dora=True))
    assert "'use_dora'" in complaint("import", tmp_path / "a", "--out", tmp_path / "dora")


def test_head_only_leaves_the_backbone_and_its_statistics(tmp_path):
    model, shape = save(tmp_path / "m", "resnet")
    run, _ = imported(tmp_path / "m", shape, "--classes", "auto", "--head-only")
    back = reopened(exported(trained(run, random_samples(shape), torch.arange(4) % 2)), model)
    for key, weight in back.resnet.state_dict().items():
        assert "num_batches" in key or torch.equal(weight, model.resnet.state_dict()[key])


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_narrow_shards(dtype, tmp_path):
    model, shape = save(tmp_path / "whole", "llama")
    model.to(dtype).save_pretrained(tmp_path / "m", max_shard_size="8KB")
    assert len(list((tmp_path / "m").glob("*.safetensors"))) > 2
    model = tf.LlamaForCausalLM.from_pretrained(tmp_path / "m", dtype=torch.float32)
    run, _ = imported(tmp_path / "m", shape)
    assert_same_logits(tmp_path, run, model, random_samples(shape))
    assert reopened(exported(run), model).dtype == torch.float32


def test_old_berts_names_and_strays(tmp_path):
    model, shape = save(tmp_path / "m", "bert")
    weights = {
        key.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta"): weight
        for key, weight in load_file(tmp_path / "m/model.safetensors").items()
    }
    strays = {"bert.embeddings.position_ids": torch.arange(40), "extra.weight": torch.ones(2)}
    save_file(weights | strays, tmp_path / "m/model.safetensors")
    run, said = imported(tmp_path / "m", shape)
    assert all(name in said for name in strays)
    assert_same_logits(tmp_path, run, model, random_samples(shape))


def test_a_head_that_differs_from_its_embedding_is_not_tied(tmp_path):
    model, shape = save(tmp_path / "m", "llama 3")
    edit_json(tmp_path / "m/config.json", lambda config: config.update(tie_word_embeddings=True))
    assert_same_logits(tmp_path, imported(tmp_path / "m", shape)[0], model, random_samples(shape))


def test_rope_as_older_configs_state_it(tmp_path):
    rope = {"rope_type": "linear", "factor": 3.0, "rope_theta": 77.0}
    model, shape = save_transformers(tmp_path / "m", "llama", rope_parameters=rope)
    older = {
        "rope_parameters": None,
        "rope_theta": 77,
        "rope_scaling": {"type": "linear", "factor": 3},
    }
    edit_json(tmp_path / "m/config.json", lambda config: config.update(older))
    assert_same_logits(tmp_path, imported(tmp_path / "m", shape)[0], model, random_samples(shape))


@pytest.mark.parametrize("size", [16, 48])
def test_positions_follow_the_input(size, tmp_path):
    model, _ = save(tmp_path / "m", "dinov2")
    run, said = imported(tmp_path / "m", (3, size, size))
    assert "resampled" in said
    x = random_samples((3, size, size))
    assert_same_logits(tmp_path, run, model, x)
    assert_same_logits(tmp_path, run, reopened(exported(run), model), x)

    model, _ = save_timm(tmp_path / "t", "vit_tiny_patch16_224")
    run, _ = imported(tmp_path / "t", (3, size, size))
    model.set_input_size((size, size))
    assert_same_logits(tmp_path, run, model, x)
    assert_same_logits(tmp_path, run, reopened(exported(run), model), x)


@pytest.mark.parametrize("name", ["llama 3", "bert", "gated dinov2", "mobilenetv3_small_050"])
def test_onnx_and_pytorch_take_them(name, tmp_path):
    extra = {"drop_path_rate": 0.2} if "dinov2" in name else {}
    model, shape = (save_timm if name in TIMM else save_transformers)(tmp_path / "m", name, **extra)
    run, _ = imported(tmp_path / "m", shape)
    x = random_samples(shape)
    with torch.no_grad():
        expected = logits_of(model, x)
        assert_close(run_onnx(exported(run, "onnx"), x), expected)
        source = exported(run, "pytorch") / "model.py"
        module = {"__file__": str(source)}
        exec(source.read_text(), module)
        assert_close(module["load"]()(x), expected)


def test_drop_path_drops_whole_samples(tmp_path):
    nodes = [
        {"id": "x", "type": "input"},
        {"id": "scale", "type": "scale"},
        {"id": "drop", "type": "drop_path", "rate": 0.25},
        {"id": "out", "type": "output", "loss": "l1"},
    ]
    model = {"format": "tidemark-model", "version": 1, "nodes": nodes}
    (tmp_path / "m.json").write_text(json.dumps(model | {"data": {"normalize": "none"}}))
    # Each sample has a channel of its own, whose factor then shows what became of it.
    x = torch.eye(400)[:, :, None].repeat(1, 1, 3)
    run = trained(tmp_path / "m.json", x, -torch.ones_like(x), lr=400 * 400)
    moved = 1 - load_file(run / "weights.safetensors")["scale.weight"]
    assert_close(moved, (moved > 0.1) / 0.75)
    assert 0.18 < (moved == 0).float().mean() < 0.32


PROCESSORS = {
    "vit": lambda: tf.ViTImageProcessor(size={"height": 32, "width": 32}),
    "resnet": lambda: tf.ConvNextImageProcessor(size={"shortest_edge": 32}, crop_pct=0.9),
    "dinov2": lambda: tf.BitImageProcessor(size={"shortest_edge": 37}, crop_size=32),
    "convnext": lambda: tf.DeiTImageProcessor(size=41, crop_size=32, do_rescale=False),
    "efficientnet": lambda: tf.EfficientNetImageProcessor(
        size=32,
        resample=0,
        rescale_offset=True,
        rescale_factor=1 / 127.5,
        image_std=[0.4, 0.5, 0.6],
    ),
}


def photos(folder):
    """Noisy, so that a pixel's shift shows; and one large enough to be decoded at a lower size."""
    folder.mkdir()
    random = np.random.default_rng(0)
    for number, size in enumerate([(121, 163), (174, 91), (23, 20), (531, 410)]):
        Image.fromarray(random.integers(256, size=(*size, 3), dtype=np.uint8)).save(
            folder / f"{number}.jpg"
        )
    return [Image.open(file) for file in sorted(folder.iterdir())]


def predict_photos(run, folder):
    tidemark("predict", run, "--data", folder, "--out", folder.with_suffix(".npy"), *ALONE)
    return torch.from_numpy(np.load(folder.with_suffix(".npy")))


@pytest.mark.parametrize("name", PROCESSORS)
@torch.no_grad()
def test_photos_are_prepared_as_transformers_does(name, tmp_path):
    model, _ = save(tmp_path / "m", name)
    PROCESSORS[name]().save_pretrained(tmp_path / "m")
    images = photos(tmp_path / "photos")
    run, _ = imported(tmp_path / "m", None)
    found = predict_photos(run, tmp_path / "photos")
    for folder in (tmp_path / "m", exported(run)):
        pixels = tf.AutoImageProcessor.from_pretrained(folder)(images, return_tensors="pt")
        assert_close(found, model(**pixels).logits)


@torch.no_grad()
def test_a_changed_preparation_is_exported(tmp_path):
    model, _ = save(tmp_path / "m", "resnet")
    PROCESSORS["resnet"]().save_pretrained(tmp_path / "m")
    images = photos(tmp_path / "photos")
    run, _ = imported(tmp_path / "m", (3, 48, 48))
    pixels = tf.AutoImageProcessor.from_pretrained(exported(run))(images, return_tensors="pt")
    assert_close(predict_photos(run, tmp_path / "photos"), model(**pixels).logits)


@pytest.mark.parametrize("mode", ["center", "squash"])
@torch.no_grad()
def test_photos_are_prepared_as_timm_does(mode, tmp_path):
    model, _ = save(tmp_path / "m", "resnet18")
    own = {"crop_pct": 0.93, "crop_mode": mode, "mean": [0.4, 0.5, 0.6], "std": [0.2, 0.3, 0.25]}
    edit_json(tmp_path / "m/config.json", lambda config: config["pretrained_cfg"].update(own))
    edit_json(tmp_path / "m/config.json", lambda config: config.update(label_names=list("abcde")))
    images = photos(tmp_path / "photos")
    run, _ = imported(tmp_path / "m", None)
    found = predict_photos(run, tmp_path / "photos")
    for folder in (tmp_path / "m", exported(run)):
        model = reopened(folder, model)
        prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
        assert_close(found, model(torch.stack([prepare(image) for image in images])))
        assert model.pretrained_cfg["label_names"] == list("abcde")


@pytest.mark.parametrize(
    ("name", "change", "named"),
    [
        ("bert", {"position_embedding_type": "relative_key"}, "position_embedding_type"),
        ("bert", {"is_decoder": True}, "is_decoder"),
        ("bert", {"hidden_act": "mish"}, "hidden_act"),
        ("bert", {"model_type": "t5"}, "model_type"),
        ("bert", {"auto_map": {"AutoModel": "code.Model"}}, "auto_map"),
        ("bert", {"num_hidden_layers": 10**9}, "num_hidden_layers"),
        ("bert", {"num_hidden_layers": 3}, "encoder.layer.2"),
        ("bert", {"intermediate_size": 41}, "intermediate.dense"),
        ("gpt2", {"scale_attn_by_inverse_layer_idx": True}, "scale_attn_by_inverse_layer_idx"),
        ("llama", {"rope_parameters": {"rope_type": "yarn"}}, "rope_type"),
        ("llama", {"quantization_config": {"bits": 4}}, "quantization_config"),
        ("resnet18", {"model_args": {"output_stride": 8}}, "output_stride"),
        ("resnet18", {"architecture": "seresnet18"}, "architecture"),
    ],
)
def test_what_cannot_be_honoured_is_named(name, change, named, tmp_path):
    save(tmp_path / "m", name)
    edit_json(tmp_path / "m/config.json", lambda config: config.update(change))
    assert named in complaint("import", tmp_path / "m", "--out", tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_pickle_is_refused_with_the_way_out(tmp_path):
    save(tmp_path / "m", "bert")
    (tmp_path / "m/model.safetensors").rename(tmp_path / "m/pytorch_model.bin")
    assert "save_pretrained" in complaint("import", tmp_path / "m", "--out", tmp_path / "run")


def test_an_export_replaces_only_an_export_and_only_of_the_published_network(tmp_path):
    _, shape = save(tmp_path / "m", "bert")
    run, _ = imported(tmp_path / "m", shape)
    export = "export", run, "--format", "huggingface", "--out"
    assert "no export wrote" in complaint(*export, tmp_path / "m")
    assert exported(run) == exported(run)
    changed = "--set=nodes.layers.up.activation=relu"
    assert "'layers.up'" in complaint(*export, tmp_path / "out", changed)


def test_a_regression_goes_out_in_its_own_units(tmp_path):
    model, shape = save(tmp_path / "m", "vit")
    PROCESSORS["vit"]().save_pretrained(tmp_path / "m")
    run, _ = imported(tmp_path / "m", None, "--classes", "auto")
    x = random_samples(shape, 8)
    run = trained(run, x, 5000 + 300 * torch.randn(8, 2), "--set=nodes.out.loss=mse", lr=0.01)
    back = reopened(exported(run), model)
    assert back.config.problem_type == "regression"
    with torch.no_grad():
        expected = back(2 * x - 1).logits
    assert expected.min() > 2000
    assert_close(predict(tmp_path, x, run), expected)


@pytest.mark.parametrize(
    "flags", [["--classes", "auto"], ["--classes", 3, "--lora", 2], ["--classes", 3, "--head-only"]]
)
def test_an_onnx_file_is_fine_tuned_too(flags, tmp_path):
    model, shape = save(tmp_path / "m", "vit_tiny_patch16_224")
    x = random_samples(shape, 6)
    torch.onnx.export(model, (x,), tmp_path / "m.onnx", dynamo=False)
    run, _ = imported(tmp_path / "m.onnx", None, *flags)
    run = trained(run, x, torch.arange(6) % 3)
    assert predict(tmp_path, x, run).shape == (6, 3)
    trains = load_file(run / "checkpoint.safetensors")
    assert any("lora_A" in name for name in trains) == ("--lora" in flags)
    assert (len(trains) == 2) == ("--head-only" in flags)
