"""Tokenizers that `tokenizers` trains in a moment, and the ids that Tidemark gives with one."""

import json
import random
import unicodedata
from pathlib import Path

import numpy as np
from cases import node, per_position
from exports import write_model
from harness import tidemark
from safetensors.numpy import save_file
from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers, processors, trainers

FORTUNES = Path("/usr/share/games/fortunes/science").read_text().split("\n%\n")
LLAMA_3_WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)
SNIPPETS = [
    *("the", " and", "It's", "WE'LL", "don't", "12345", "3.14", "...", "?!", "$", "_", "-", "--"),
    *(" ", " ", "  ", "\n", "\n\n", "\r\n", "\t", "\xa0", "\u2003", "\x85", "\x1c", "\u200d"),
    *("Größe", "İstanbul", "ΟΔΟΣ", "café", "cafe\u0301", "a\u0301\u0323", "ﬁ", "½", "²", "٣٤"),
    *("한국어", "\u1100\u1161\u11a8", "中文", "ｶﾞ", "हिन्दी", "👩‍🔬", "\ufffd", "\ufeff", "\xad"),
    # Characters on which versions of Unicode disagree.
    *"\u166d\u1734\u1885\u1cf2\ua7dc\u0897\U000111c9\U00010d50\U00011bf0\U0002ebf0\U0002b820",
]
WRITER = [
    node("embedding", features=32),
    node("attention", heads=2, causal=True, rope=100),
    node("add", sources=["embedding", "attention"]),
    per_position(features="auto"),
]


def random_texts(count, extras=(), seed=0):
    generator = random.Random(seed)

    def part():
        if generator.random() < 0.7:
            return generator.choice([*SNIPPETS, *extras, *extras])
        character = chr(generator.randrange(1, generator.choice([0x80, 0x3000, 0x20000, 0x110000])))
        return "?" if unicodedata.category(character) == "Cs" else character

    return ["".join(part() for _ in range(generator.randrange(1, 30))) for _ in range(count)]


def trained(model, special=(), **parts):
    tokenizer = Tokenizer(model)
    for name, part in parts.items():
        setattr(tokenizer, name, part)
    options = {"vocab_size": 1500, "special_tokens": list(special), "show_progress": False}
    if isinstance(model, models.WordPiece):
        trainer = trainers.WordPieceTrainer(**options, limit_alphabet=500)
    else:
        alphabet = pre_tokenizers.ByteLevel.alphabet()
        trainer = trainers.BpeTrainer(**options, initial_alphabet=alphabet, limit_alphabet=500)
    tokenizer.train_from_iterator(FORTUNES[:200] + random_texts(300, seed=1), trainer)
    return tokenizer


def llama_3(*special):
    """It adds <s>, whose id is 0; </s> is 1."""
    split = pre_tokenizers.Split(Regex(LLAMA_3_WORDS), "isolated")
    spell = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    start = processors.TemplateProcessing(single="<s> $A", special_tokens=[("<s>", 0)])
    return trained(
        models.BPE(ignore_merges=True),
        ["<s>", "</s>", *special],
        pre_tokenizer=pre_tokenizers.Sequence([split, spell]),
        post_processor=processors.Sequence([processors.ByteLevel(), start]),
        decoder=decoders.ByteLevel(),
    )


def save(tokenizer, folder, **config):
    folder.mkdir(exist_ok=True)
    tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
    return folder


def write_rows(file, rows):
    file.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return file


def ids_of(folder, tokenizer, texts, length):
    """What a model gets of each text. Its one weight for a token is the token's id, plus 1."""
    size = 60_000
    nodes = [node("embedding", features=1, vocabulary=size), node("scale")]
    model = write_model(folder / "ids.json", [length], nodes, data={"tokenizer": str(tokenizer)})
    table = np.arange(1, size + 1, dtype=np.float32)[:, None]
    save_file({"embedding.weight": table, "scale.weight": table[0]}, folder / "ids.safetensors")
    rows = write_rows(folder / "texts.jsonl", [{"text": text} for text in texts])
    flags = ["--weights", folder / "ids.safetensors", "--data", rows]
    tidemark("predict", model, *flags, "--out", folder / "ids.npy")
    return [[int(id) - 1 for id in row[0] if id > 0] for row in np.load(folder / "ids.npy")]
