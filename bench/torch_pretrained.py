"""PyTorch's side of a fine-tune: transformers in float32 with fused AdamW, and no dropout."""

import argparse
import json

import peft  # type: ignore[import-not-found, unused-ignore]
import torch  # type: ignore[import-not-found, unused-ignore]
import transformers  # type: ignore[import-not-found, unused-ignore]
from torch_step import Step, median_milliseconds, peak_bytes


def make_step(name: str, shape: list[int], classes: int, lora: int) -> Step:
    """`shape` has the batch first. Without classes, it is a language model."""
    torch.manual_seed(0)
    takes_text = len(shape) == 2
    kind = "SequenceClassification" if takes_text else "ImageClassification"
    head = {"num_labels": classes, "ignore_mismatched_sizes": True} if classes else {}
    model = getattr(transformers, f"AutoModelFor{kind if classes else 'CausalLM'}").from_pretrained(
        name, dtype=torch.float32, **head
    )
    model.config.use_cache = False
    x = torch.randint(model.config.vocab_size, shape) if takes_text else torch.randn(shape)
    labels = torch.randint(classes, shape[:1]) if classes else x
    if lora:
        model = peft.get_peft_model(model, peft.LoraConfig(r=lora, target_modules="all-linear"))
    model.eval()  # these have no batch norm, so this only turns dropout off
    trained = [weight for weight in model.parameters() if weight.requires_grad]
    optimizer = torch.optim.AdamW(trained, lr=1e-5, fused=True)

    def step() -> None:
        optimizer.zero_grad()
        model(x, labels=labels).loss.backward()
        optimizer.step()

    return step


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name")
    parser.add_argument("--shape", type=int, nargs="+", required=True)
    parser.add_argument("--classes", type=int, default=0)
    parser.add_argument("--lora", type=int, default=0)
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    parser.add_argument("--steps", type=int, default=3)
    parser.add_argument("--peak", action="store_true", help="measures the peak too")
    arguments = parser.parse_args()
    torch.set_num_threads(arguments.threads)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()

    def make() -> Step:
        return make_step(arguments.name, arguments.shape, arguments.classes, arguments.lora)

    report = {"version": torch.__version__, "step_ms": median_milliseconds(make(), arguments.steps)}
    if arguments.peak:
        report["peak_bytes"] = peak_bytes(make, "cpu")
    print(json.dumps(report))


if __name__ == "__main__":
    main()
