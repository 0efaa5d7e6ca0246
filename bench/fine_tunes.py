"""The published models whose fine-tuning is timed."""

import json
from pathlib import Path
from typing import Any

from harness import run

# By name: the input with its batch, and the flags that both sides take.
FINE_TUNES = {
    "sentence-transformers/all-MiniLM-L6-v2": ([16, 128], ["--classes", 4]),
    "distilbert/distilgpt2": ([4, 256], []),
    "HuggingFaceTB/SmolLM2-135M-Instruct": ([2, 512], ["--lora", 8]),
    "facebook/dinov2-small": ([8, 3, 224, 224], ["--classes", 4]),
}


def without_dropout(nodes: list[dict[str, Any]]) -> None:
    for node in nodes:
        node.pop("dropout", None)
        if node["type"] == "dropout":
            node["rate"] = 0
        without_dropout(node.get("nodes", []))


def import_fine_tune(name: str, scratch: Path) -> Path:
    """Returns its model file."""
    (batch, *sample), flags = FINE_TUNES[name]
    folder = scratch / name
    run("import", f"hf:{name}", "--out", folder, "--shape", ",".join(map(str, sample)), *flags)
    model = json.loads((folder / "source.json").read_text())
    without_dropout(model["nodes"])
    model["training"].update(batch=batch, lr=1e-5)
    file = folder / f"{folder.name}.json"
    file.write_text(json.dumps(model | {"weights": "weights.safetensors"}))
    return file
