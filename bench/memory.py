"""Measures the workloads' memory, and what a budget costs in time. Prints Markdown tables."""

import argparse
import json
import statistics
from typing import Any

from harness import MIB, WORKLOADS, Run, header, row, run, spread

BUDGETS = {"resnet-110": "128MiB", "mobilenet": "192MiB"}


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
        header("workload", "planned, bytes", "MiB", "gaps", "process grew, MiB")
        for model in sorted(WORKLOADS.glob("*.json")):
            plan, _ = self.verb("plan", model.stem)
            _, process = self.verb("bench", model.stem, "--steps", 3)
            peak = plan["peak_bytes"]
            row(
                f"`{model.stem}`",
                f"{peak:,}",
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
                spread(ratios),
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
