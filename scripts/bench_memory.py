"""Measures the workloads' memory, and what a budget costs in time. Prints Markdown tables."""

import argparse
import json
import os
import statistics
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
WORKLOADS = ROOT / "resources/workloads"
MIB = 2**20
BUDGETS = {"resnet-110": "128MiB", "mobilenet": "192MiB", "unet-3d": "96MiB"}


@dataclass
class Run:
    output: str
    resident_bytes: int
    seconds: float


def run(*arguments: object) -> Run:
    command = [str(word) for word in (ROOT / "build/bin/tidemark", *arguments)]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert process.stdout is not None
        output = process.stdout.read().decode()
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise SystemExit(f"failed: {' '.join(command)}")
    return Run(output, usage.ru_maxrss * 1024, time.perf_counter() - start)


class Bench:
    def __init__(self, threads: int, rounds: int) -> None:
        self.threads = threads
        self.rounds = rounds

    def verb(self, verb: str, workload: str, *flags: object) -> tuple[dict[str, Any], Run]:
        model = WORKLOADS / f"{workload}.json"
        done = run(verb, model, "--json", "--threads", self.threads, *flags)
        return json.loads(done.output), done

    def peaks(self) -> None:
        idle = run("--version").resident_bytes
        header("workload", "planned, bytes", "measured, bytes", "MiB", "gaps", "process grew, MiB")
        for model in sorted(WORKLOADS.glob("*.json")):
            plan, _ = self.verb("plan", model.stem)
            report, process = self.verb("bench", model.stem, "--steps", 3)
            peak = plan["peak_bytes"]
            row(
                f"`{model.stem}`",
                f"{peak:,}",
                f"{report['measured_peak_bytes']:,}",
                f"{peak / MIB:.1f}",
                f"{1 - plan['live_peak_bytes'] / peak:.1%}",
                f"{(process.resident_bytes - idle) / MIB:.1f}",
            )

    def budgets(self) -> None:
        header("workload", "budget", "peak, MiB", "step time, predicted", "measured", "planning")
        for workload, budget in BUDGETS.items():
            ratios, planning = [], []
            for _ in range(self.rounds):
                free, _ = self.verb("bench", workload, "--steps", 3)
                tight, _ = self.verb("bench", workload, "--steps", 3, "--budget", budget)
                ratios.append(tight["step_ms"] / free["step_ms"])
                plan, process = self.verb("plan", workload, "--budget", budget)
                planning.append(process.seconds)
            row(
                f"`{workload}`",
                budget,
                f"{tight['measured_peak_bytes'] / MIB:.1f}",
                f"{plan['relative_time']:.2f}x",
                f"{statistics.median(ratios):.2f}x ({min(ratios):.2f} to {max(ratios):.2f})",
                f"{1000 * statistics.median(planning):.0f} ms",
            )

    def buffers(self) -> None:
        header("`small-cnn`", "peak, MiB", "allocations a step", "step time")
        reports: dict[str, list[dict[str, Any]]] = {"shared": [], "cached": [], "fresh": []}
        for _ in range(self.rounds):
            for mode, done in reports.items():
                done.append(self.verb("bench", "small-cnn", "--buffers", mode)[0])
        for mode, done in reports.items():
            pairs = zip(done, reports["shared"], strict=True)
            ratio = statistics.median(own["step_ms"] / shared["step_ms"] for own, shared in pairs)
            row(
                f"`{mode}`",
                f"{done[0]['measured_peak_bytes'] / MIB:.1f}",
                done[0]["allocations_per_step"],
                f"{ratio:.2f}x",
            )


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*titles: str) -> None:
    print()
    row(*titles)
    print("|---" * len(titles) + "|")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=5, help="interleaved runs for each ratio")
    arguments = parser.parse_args()
    bench = Bench(arguments.threads, arguments.rounds)
    bench.peaks()
    bench.budgets()
    bench.buffers()


if __name__ == "__main__":
    main()
