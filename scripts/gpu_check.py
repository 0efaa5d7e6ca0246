"""Checks the CUDA back end on a machine with only a GPU, CUDA, cuDNN, CMake and PyTorch.

`pack`, on a machine that builds Tidemark, adds the two header libraries that the other lacks.
`run`, there, builds the engine, and runs the op table, training parity, the workloads beside
PyTorch and compute-sanitizer. It ends within 8 minutes, with status 0 only if all of that passed.
"""

import argparse
import contextlib
import importlib.util
import json
import os
import shutil
import signal
import subprocess
import sys
import tarfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
HEADERS = ROOT / "build-headers"
BUILD = ROOT / "build-gpu"
PROGRAM = BUILD / "bin/tidemark-gpu-check"
SMALL_MODELS = sorted((ROOT / "tests/cuda/models").glob("*.json"))
WORKLOADS = sorted((ROOT / "resources/workloads").glob("*.json"))
MAX_PACKED_BYTES = 60_000_000
MAX_SECONDS = 470
STATUS_WITHOUT_GPU = 77
MIB = 2**20

Command = Sequence[str | Path]
Result = dict[str, Any]


class CheckFailed(Exception):
    """With what the user should read."""


class NoGpu(Exception):
    """With what the machine lacks."""


def pack(include: Path, archive: Path | None) -> None:
    for library in ("fmt", "nlohmann"):
        if not (include / library).is_dir():
            sys.exit(f"{include / library} is not there; scripts/test installs it")
        shutil.copytree(include / library, HEADERS / library, dirs_exist_ok=True)
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    names = subprocess.run(listing, cwd=ROOT, check=True, capture_output=True, text=True).stdout
    paths = [*(ROOT / name for name in names.split("\0")), *HEADERS.rglob("*")]
    files = [path for path in paths if path.is_file()]
    size = sum(file.stat().st_size for file in files)
    if size > MAX_PACKED_BYTES:
        sys.exit(f"the tree and {HEADERS.name}/ are {size / 1e6:.0f} MB, over the limit of 60")
    if archive:
        with tarfile.open(archive, "w:gz") as packed:
            for file in files:
                packed.add(file, "tidemark" / file.relative_to(ROOT))
    print(f"Copy {archive or f'the tree with {HEADERS.name}/'}: {size / 1e6:.1f} MB of files.")


def nvidia_packages() -> list[str]:
    """The folders of the libraries that came with PyTorch, which may hold the only cuDNN."""
    spec = importlib.util.find_spec("nvidia")
    roots = (spec.submodule_search_locations or []) if spec else []
    return [str(lib.parent) for root in roots for lib in sorted(Path(root).glob("*/lib"))]


def find_sanitizer() -> str:
    folders = [os.environ.get("PATH", ""), "/usr/local/cuda/bin"]
    if program := shutil.which("compute-sanitizer", path=os.pathsep.join(folders)):
        return program
    raise CheckFailed("compute-sanitizer is not on the PATH")


@dataclass
class Checker:
    on_fake: bool
    deadline: float
    results: dict[str, Result] = field(default_factory=dict)

    def execute(self, command: Command, seconds: float, uses_gpu: bool = False) -> str:
        """The standard output of a command that succeeds within its time and the script's."""
        seconds = min(seconds, self.deadline - time.monotonic())
        if seconds <= 0:
            raise CheckFailed("there was no time left")
        environment = os.environ | {"XDG_CACHE_HOME": str(BUILD / "cache")} if uses_gpu else None
        if environment and self.on_fake:
            environment["LD_PRELOAD"] = str(BUILD / "tests/cuda/libfake_cuda.so")
        pipes: Any = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, env=environment, start_new_session=True, **pipes) as child:
            try:
                out, err = child.communicate(timeout=seconds)
            except subprocess.TimeoutExpired:
                raise CheckFailed(f"it did not end within {seconds:.0f} s") from None
            finally:
                # With its own children: compilers, or the program under the sanitizer.
                if child.returncode is None:
                    with contextlib.suppress(ProcessLookupError):
                        os.killpg(child.pid, signal.SIGKILL)
        if child.returncode == STATUS_WITHOUT_GPU:
            raise NoGpu(err.strip())
        if child.returncode != 0:
            raise CheckFailed(f"status {child.returncode}\n{out}{err}")
        return str(out)

    def attempt(self, name: str, check: Callable[[], Result]) -> bool:
        start = time.monotonic()
        try:
            result = check()
        except (CheckFailed, OSError) as error:
            result = {"error": str(error)}
        self.results[name] = result | {"seconds": round(time.monotonic() - start, 1)}
        passed = "error" not in result
        detail = json.dumps(self.results[name]) if passed else result["error"][-3000:]
        print(f"{name}: {'passed' if passed else 'FAILED'} {detail}", flush=True)
        return passed

    def build(self) -> Result:
        options = ["-DTIDEMARK_GPU_ONLY=ON", f"-DCuda_PACKAGES={';'.join(nvidia_packages())}"]
        if HEADERS.is_dir():
            options.append(f"-DTIDEMARK_HEADERS={HEADERS}")
        if shutil.which("ninja"):
            options.append("-GNinja")
        self.execute(["cmake", "-S", ROOT, "-B", BUILD, *options], 60)
        targets = ["tidemark-gpu-check", *(["fake_cuda"] if self.on_fake else [])]
        jobs = str(len(os.sched_getaffinity(0)))
        self.execute(["cmake", "--build", BUILD, "-j", jobs, "--target", *targets], float("inf"))
        return {}

    def on_gpu(self, *words: str | Path) -> Result:
        return dict(json.loads(self.execute([PROGRAM, *words], 90, uses_gpu=True)))

    def compare(self, model: Path) -> Result:
        steps, device = ("4", "cpu") if self.on_fake else ("50", "cuda")
        ours = self.on_gpu("bench", model, steps)
        script = ROOT / "bench/torch_step.py"
        peer = [sys.executable, "-B", str(script), str(model), "--device", device, "--steps", steps]
        theirs = json.loads(self.execute(peer, 60).splitlines()[-1])
        del ours["gpu"], ours["failures"]
        return {"tidemark": ours, "pytorch": theirs}

    def sanitize(self, tool: str, *words: str | Path) -> Result:
        # cuDNN and cuBLAS try calls that fail by design, and races in them are not ours to find.
        options = ["--tool", tool, "--error-exitcode", "1", "--report-api-errors", "no"]
        if tool == "racecheck":
            options += ["--kernel-name", "kns=run_block"]
        self.execute([find_sanitizer(), *options, PROGRAM, *words], 90, uses_gpu=True)
        return {}

    def check_all(self) -> None:
        if not self.attempt("build", self.build):
            return
        self.attempt("op table", partial(self.on_gpu, "ops"))
        self.attempt("training parity", partial(self.on_gpu, "parity", *SMALL_MODELS))
        for model in SMALL_MODELS[:1] if self.on_fake else WORKLOADS:
            self.attempt(model.stem, partial(self.compare, model))
        if self.on_fake:
            print("compute-sanitizer: left out, as it needs a GPU")
            return
        self.attempt("memcheck, ops", partial(self.sanitize, "memcheck", "short-ops"))
        self.attempt("memcheck, steps", partial(self.sanitize, "memcheck", "parity", *SMALL_MODELS))
        self.attempt("racecheck, ops", partial(self.sanitize, "racecheck", "short-ops"))


def print_comparison(results: dict[str, Result]) -> None:
    print("\n| workload | step, ms | PyTorch's | speed | peak, MiB | PyTorch's | driver, MiB |")
    print("|---|---|---|---|---|---|---|")
    for name, result in results.items():
        if "pytorch" in result:
            ours, theirs = result["tidemark"], result["pytorch"]
            print(
                f"| {name} | {ours['step_ms']:.2f} | {theirs['step_ms']:.2f} "
                f"| {theirs['step_ms'] / ours['step_ms']:.2f}x | {ours['peak_bytes'] / MIB:.1f} "
                f"| {theirs['peak_bytes'] / MIB:.1f} | {ours['driver_bytes'] / MIB:.0f} |"
            )


def run(on_fake: bool, seconds: float, out: Path | None) -> int:
    checker = Checker(on_fake, time.monotonic() + seconds)
    try:
        checker.check_all()
    except NoGpu as error:
        print(f"skipped: {error}")
        return STATUS_WITHOUT_GPU
    print_comparison(checker.results)
    if on_fake:
        print("\nThis was a run on fake CUDA libraries. Its figures say nothing of any GPU.")
    if out:
        out.write_text(json.dumps({"double": on_fake, "checks": checker.results}, indent=2))
    if failed := [name for name, result in checker.results.items() if "error" in result]:
        print(f"\nFailed: {'; '.join(failed)}")
    return 1 if failed else 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    verbs = parser.add_subparsers(dest="verb", required=True)
    packing = verbs.add_parser("pack", help=f"copy the headers to {HEADERS.name}/")
    packing.add_argument("--include", type=Path, default=Path("/usr/include"), help="from here")
    packing.add_argument("--archive", type=Path, help="also put all to be copied in this .tar.gz")
    running = verbs.add_parser("run", help="build and check")
    running.add_argument("--double", action="store_true", help="run on the fake CUDA libraries")
    running.add_argument("--seconds", type=float, default=MAX_SECONDS, help="the limit for all")
    running.add_argument("--out", type=Path, help="also write the results to this JSON file")
    arguments = parser.parse_args()
    if arguments.verb == "pack":
        pack(arguments.include, arguments.archive)
        return 0
    return run(arguments.double, arguments.seconds, arguments.out)


if __name__ == "__main__":
    sys.exit(main())
