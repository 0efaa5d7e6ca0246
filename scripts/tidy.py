"""Runs clang-tidy on each source file that has not passed it in its present state.

A pass is remembered under a hash of all that could change the verdict: the tool, its settings,
the compile command, and the content of the file and of every header that it includes.
"""

import argparse
import functools
import hashlib
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# The compiler reports deprecations itself, and Clang finds some inside GCC's standard library.
TIDY = [
    "clang-tidy-19",
    "--quiet",
    "--extra-arg=-Wno-unknown-warning-option",
    "--extra-arg=-Wno-deprecated-declarations",
]


def output_of(*command: str) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@functools.cache
def digest_of(file: Path) -> bytes:
    return hashlib.sha256(file.read_bytes()).digest()


def read_dependencies(build: Path) -> dict[Path, list[Path]]:
    """Maps each source file to itself and its headers, as the last build recorded them."""
    resolve = functools.cache(lambda name: (build / name.strip()).resolve())
    dependencies = {}
    for record in output_of("ninja", "-C", str(build), "-t", "deps").split("\n\n"):
        if files := [resolve(line) for line in record.splitlines()[1:]]:
            dependencies[files[0]] = files
    return dependencies


def fingerprint(command: str, files: list[Path], version: str) -> str:
    # Without the checkout's own path, clones share their passes.
    state = hashlib.sha256(f"{TIDY} {version} {command}".replace(str(ROOT), "").encode())
    for file in [ROOT / ".clang-tidy", ROOT / "tests/.clang-tidy", *files]:
        state.update(digest_of(file))
    return state.hexdigest()


def check(source: Path, build: Path, receipt: Path) -> bool:
    run = subprocess.run(
        [*TIDY, "-p", str(build), str(source)], check=False, capture_output=True, text=True
    )
    if run.returncode == 0:
        receipt.touch()
    else:
        print(run.stdout or run.stderr, flush=True)
    return run.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help="an up-to-date Ninja build")
    parser.add_argument("--cache", type=Path, required=True, help="where passes are remembered")
    arguments = parser.parse_args()
    build: Path = arguments.build.resolve()
    cache: Path = arguments.cache
    cache.mkdir(parents=True, exist_ok=True)

    version = output_of(TIDY[0], "--version")
    dependencies = read_dependencies(build)
    receipts = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        source = Path(entry["file"]).resolve()
        if not source.is_relative_to(build):
            receipts[source] = cache / fingerprint(entry["command"], dependencies[source], version)

    due = [source for source, receipt in receipts.items() if not receipt.exists()]
    print(f"clang-tidy: {len(due)} of {len(receipts)} files are new or changed", flush=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        verdicts = list(pool.map(lambda source: check(source, build, receipts[source]), due))
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
