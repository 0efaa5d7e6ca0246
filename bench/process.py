"""Fine-tunes published models under memory limits. Prints Markdown tables."""

import argparse
import json
import tempfile
from pathlib import Path

from fine_tunes import import_fine_tune
from harness import MIB, header, row, run, spread

# In MiB.
LIMITS = {
    "HuggingFaceTB/SmolLM2-135M-Instruct": [1024, 512, 256, 160, 112],
    "facebook/dinov2-small": [600, 416, 256, 128],
    "sentence-transformers/all-MiniLM-L6-v2": [448],
    "distilbert/distilgpt2": [1280],
}


def measure(model: Path, limits: list[int], threads: int, rounds: int) -> None:
    flags = ("--json", "--threads", threads, "--memory-limit")
    sizes = ["auto", *(f"{limit}MiB" for limit in limits)]
    # The first step touches its memory, so the median of three leaves that one out.
    runs = [
        [run("bench", model, "--steps", 3, *flags, size) for size in sizes] for _ in range(rounds)
    ]
    times = [[json.loads(done.output)["step_ms"] for done in each] for each in runs]
    for place, size in enumerate(sizes):
        plan = json.loads(run("plan", model, *flags, size).output)
        row(
            model.stem if place == 0 else "",
            size.removesuffix("MiB"),
            f"{plan['process_peak_bytes'] / MIB:.0f}",
            f"{max(each[place].resident_bytes for each in runs) / MIB:.0f}",
            plan["micro_batch"],
            f"{plan['offloaded_bytes'] / MIB:.0f}",
            f"{plan['relative_time']:.2f}x",
            spread([each[place] / each[0] for each in times]) if place > 0 else "",
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3, help="interleaved runs for each ratio")
    arguments = parser.parse_args()
    titles = ["model", "limit, MiB", "bound", "measured", "samples at a time", "on disk, MiB"]
    header(*titles, "step time, predicted", "measured")
    for name, limits in LIMITS.items():
        with tempfile.TemporaryDirectory() as folder:
            model = import_fine_tune(name, Path(folder))
            measure(model, limits, arguments.threads, arguments.rounds)


if __name__ == "__main__":
    main()
