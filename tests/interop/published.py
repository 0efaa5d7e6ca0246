"""Tiny random models of each published family, saved as their libraries save them."""

import json

import timm
import torch
import transformers as tf

VISION = {"image_size": 32, "patch_size": 8, "hidden_size": 24, "num_hidden_layers": 2}
VISION |= {"num_attention_heads": 3}
TEXT = {"vocab_size": 150, "hidden_size": 24, "num_hidden_layers": 2, "num_attention_heads": 4}
TEXT |= {"intermediate_size": 40, "max_position_embeddings": 40}
BERT = TEXT | {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0}
DISTILBERT = {"vocab_size": 150, "dim": 24, "n_layers": 2, "n_heads": 4, "hidden_dim": 40}
DISTILBERT |= {"dropout": 0.0, "attention_dropout": 0.0, "seq_classif_dropout": 0.0}
GPT2 = {"vocab_size": 150, "n_embd": 24, "n_layer": 2, "n_head": 4, "n_positions": 40}
GPT2 |= {"resid_pdrop": 0.0, "embd_pdrop": 0.0, "attn_pdrop": 0.0}
GPT2 |= {"bos_token_id": 1, "eos_token_id": 2}
LLAMA3 = {"rope_type": "llama3", "rope_theta": 50.0, "factor": 8.0, "low_freq_factor": 1.0}
LLAMA3 |= {"high_freq_factor": 4.0, "original_max_position_embeddings": 32}
RESNET = {"embedding_size": 8, "hidden_sizes": [8, 24], "depths": [2, 3]}
MOBILE = {"depth_multiplier": 0.25, "classifier_dropout_prob": 0.0, "hidden_act": "gelu"}
EFFICIENT = {"width_coefficient": 0.25, "depth_coefficient": 1.1, "hidden_dim": 320}
EFFICIENT |= {"dropout_rate": 0.0, "drop_connect_rate": 0.0}
EFFICIENT |= {"kernel_sizes": [3, 5, 3], "in_channels": [32, 16, 48], "strides": [1, 2, 2]}
EFFICIENT |= {"out_channels": [16, 48, 80], "num_block_repeats": [1, 2, 1]}
EFFICIENT |= {"expand_ratios": [1, 6, 4]}

# By name: the class, its config and one sample's shape.
TRANSFORMERS = {
    "resnet": ("ResNetForImageClassification", RESNET, (3, 33, 32)),
    "basic resnet": (
        "ResNetForImageClassification",
        RESNET | {"layer_type": "basic", "hidden_act": "silu", "downsample_in_first_stage": True},
        (3, 32, 32),
    ),
    "resnet of grey images": (
        "ResNetForImageClassification",
        RESNET | {"downsample_in_bottleneck": True, "num_channels": 1},
        (1, 32, 32),
    ),
    "convnext": (
        "ConvNextForImageClassification",
        {"num_stages": 2, "hidden_sizes": [8, 12], "depths": [2, 2], "patch_size": 2},
        (3, 18, 16),
    ),
    "mobilenet v1": ("MobileNetV1ForImageClassification", MOBILE, (3, 97, 96)),
    "mobilenet v2": ("MobileNetV2ForImageClassification", MOBILE, (3, 97, 96)),
    "dilated mobilenet v2": (
        "MobileNetV2ForImageClassification",
        MOBILE | {"output_stride": 8, "tf_padding": False, "first_layer_is_expansion": False},
        (3, 32, 32),
    ),
    "efficientnet": ("EfficientNetForImageClassification", EFFICIENT, (3, 35, 32)),
    "efficientnet with max": (
        "EfficientNetForImageClassification",
        EFFICIENT | {"pooling_type": "max", "depthwise_padding": [2]},
        (3, 32, 32),
    ),
    "vit": ("ViTForImageClassification", VISION | {"intermediate_size": 40}, (3, 32, 32)),
    "vit without biases": (
        "ViTForImageClassification",
        VISION | {"intermediate_size": 40, "qkv_bias": False, "image_size": [16, 32]},
        (3, 16, 32),
    ),
    "dinov2": ("Dinov2ForImageClassification", VISION, (3, 32, 32)),
    "gated dinov2": (
        "Dinov2ForImageClassification",
        VISION | {"use_swiglu_ffn": True},
        (3, 32, 32),
    ),
    "bert": ("BertForSequenceClassification", BERT | {"type_vocab_size": 3}, (12,)),
    "bert for tokens": ("BertForTokenClassification", BERT | {"hidden_act": "relu"}, (12,)),
    "masked bert": ("BertForMaskedLM", BERT, (12,)),
    "distilbert": ("DistilBertForSequenceClassification", DISTILBERT, (12,)),
    "masked distilbert": ("DistilBertForMaskedLM", DISTILBERT, (12,)),
    "gpt2": ("GPT2LMHeadModel", GPT2 | {"n_inner": 50}, (12,)),
    "gpt2 for classes": ("GPT2ForSequenceClassification", GPT2 | {"pad_token_id": 0}, (12,)),
    "llama": (
        "LlamaForCausalLM",
        TEXT | {"num_key_value_heads": 2, "tie_word_embeddings": True},
        (12,),
    ),
    "llama 3": (
        "LlamaForCausalLM",
        TEXT
        | {"rope_parameters": LLAMA3, "head_dim": 16, "attention_bias": True, "mlp_bias": True},
        (12,),
    ),
}

TINY_VIT = {"embed_dim": 24, "depth": 2, "num_heads": 3, "img_size": 32, "patch_size": 8}
TINY_RESNET = {"layers": [1, 2, 1, 1], "channels": [8, 8, 16, 16]}
TINY_CONVNEXT = {"dims": [8, 8, 12, 16], "depths": [1, 2, 2, 1]}

# By architecture: its arguments and one sample's shape.
TIMM = {
    "resnet18": (TINY_RESNET, (3, 64, 64)),
    "resnet50d": (TINY_RESNET, (3, 67, 64)),
    "resnext50_32x4d": (TINY_RESNET | {"cardinality": 2, "base_width": 32}, (3, 64, 64)),
    "convnext_tiny": (TINY_CONVNEXT, (3, 64, 64)),
    "convnext_atto": (TINY_CONVNEXT, (3, 64, 64)),
    "vit_tiny_patch16_224": (TINY_VIT, (3, 32, 32)),
    "vit_small_patch14_dinov2": (TINY_VIT, (3, 32, 32)),
    "deit3_small_patch16_224": (TINY_VIT | {"global_pool": "avg"}, (3, 32, 32)),
    "mobilenetv2_050": ({}, (3, 64, 64)),
    "mobilenetv3_small_050": ({}, (3, 64, 64)),
    "tf_mobilenetv3_large_075": ({}, (3, 65, 64)),
    "efficientnet_b1": ({}, (3, 64, 64)),
}


def shaken(model, example):
    """Weights far from the initial ones, whose zeros and ones would hide a mix-up."""
    with torch.no_grad():
        for name, weight in model.named_parameters():
            if weight.dim() == 1:
                is_bias = name.endswith("bias")
                weight.uniform_(*((-0.2, 0.2) if is_bias else (0.6, 1.2)))
            else:
                weight.normal_(std=weight[0].numel() ** -0.5)
        norms = [m for m in model.modules() if isinstance(m, torch.nn.BatchNorm2d)]
        momenta = [norm.momentum for norm in norms]
        for norm in norms:
            norm.momentum = 1
        model.train()(example)
        for norm, momentum in zip(norms, momenta, strict=True):
            norm.momentum = momentum
    return model.eval()


def random_samples(shape, count=4):
    return torch.randint(3, 150, (count, *shape)) if len(shape) == 1 else torch.rand(count, *shape)


def save_transformers(folder, name, **changes):
    """The model, and one sample's shape."""
    torch.manual_seed(0)
    kind, settings, shape = TRANSFORMERS[name]
    kind = getattr(tf, changes.pop("kind", kind))
    config = kind.config_class(**settings | {"num_labels": 5} | changes)
    model = shaken(kind(config), random_samples(shape, 8))
    model.save_pretrained(folder)
    return model, shape


def save_timm(folder, name, **changes):
    torch.manual_seed(0)
    arguments, shape = TIMM[name]
    arguments = arguments | changes
    model = shaken(timm.create_model(name, num_classes=5, **arguments), random_samples(shape, 8))
    timm.models.save_for_hf(model, folder, model_args=arguments, safe_serialization=True)
    plain = {"input_size": shape, "mean": [0] * 3, "std": [1] * 3}
    edit_json(folder / "config.json", lambda config: config["pretrained_cfg"].update(plain))
    return model, shape


def save(folder, name):
    return (save_timm if name in TIMM else save_transformers)(folder, name)


def reopened(folder, like):
    """What the library of `like` makes of a folder, which must hold every weight and no other."""
    if not isinstance(like, tf.PreTrainedModel):
        return timm.create_model(f"local-dir:{folder}", pretrained=True).eval()
    [kind] = json.loads((folder / "config.json").read_text())["architectures"]
    model, report = getattr(tf, kind).from_pretrained(folder, output_loading_info=True)
    assert not any(report.values()), report
    return model.eval()


def edit_json(file, change):
    content = json.loads(file.read_text())
    change(content)
    file.write_text(json.dumps(content))


def logits_of(model, x):
    """Channels first. In ids, -1 is padding."""
    y = model(x) if x.is_floating_point() else model(x.clamp(min=0), attention_mask=x >= 0)
    y = y if isinstance(y, torch.Tensor) else y[0]
    return y.movedim(-1, 1)
