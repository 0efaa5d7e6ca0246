"""Runs clang-tidy on each source file that has not passed it in its present state.

A pass is remembered under a hash of all that could change the verdict: the tool, its settings,
the compile command, and the content of the file and of every header that it includes.

Much of clang-tidy's time goes into parsing headers, so the files of one library are checked as one
translation unit. Files whose private names clash are parted, which only costs time.
"""

import argparse
import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TIDY = "clang-tidy-22"  # the first that spends no time matching system headers
CONFIGS = [ROOT / "tests/.clang-tidy", ROOT / ".clang-tidy"]
FLAGS = [
    "-w",  # warnings are the compiler's job
    "-DHWY_COMPILE_ONLY_STATIC",  # or each SIMD kernel would be checked once for each processor
    *("-Xclang", "-analyzer-config", "-Xclang", "mode=shallow"),
]


@dataclass(frozen=True)
class Source:
    path: Path
    flags: tuple[str, ...]
    library: str
    receipt: Path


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


def fingerprint(settings: str, files: list[Path]) -> str:
    # Without the checkout's own path, clones share their passes.
    state = hashlib.sha256(settings.replace(str(ROOT), "").encode())
    for file in [*CONFIGS, *files]:
        state.update(digest_of(file))
    return state.hexdigest()


def members_of(compiled: Path, build: Path) -> list[Path]:
    """The project's own sources in a compiled file, which may be a unity file or generated code."""
    if not compiled.is_relative_to(build):
        return [compiled]
    included = re.findall(r'^#include "(.*\.cpp)"', compiled.read_text(), re.MULTILINE)
    members = [Path(name).resolve() for name in included if compiled.parent.name == "Unity"]
    return [member for member in members if not member.is_relative_to(build)]


def find_sources(build: Path, cache: Path) -> list[Source]:
    version = output_of(TIDY, "--version")
    dependencies = read_dependencies(build)
    sources: list[Source] = []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        path = Path(entry["file"]).resolve()
        if not (members := members_of(path, build)):
            continue
        words = shlex.split(entry["command"].replace("-isystem ", "-isystem"))
        kept = ("-D", "-I", "-isystem", "-f", "-std")  # and not the precompiled headers
        flags = tuple(word for word in words if word.startswith(kept))
        library = words[words.index("-o") + 1].split(".dir/")[0]
        inputs = [file for file in dependencies[path] if not file.is_relative_to(build)]
        receipt = cache / fingerprint(f"{version} {FLAGS} {flags}", inputs)
        sources.extend(Source(member, flags, library, receipt) for member in members)
    return sources


def run_tidy(sources: list[Source], build: Path) -> subprocess.CompletedProcess[str]:
    config = next(file for file in CONFIGS if sources[0].path.is_relative_to(file.parent))
    flags = dict.fromkeys(flag for source in sources for flag in source.flags)
    # The static analyser looks into included source files only under this name.
    with tempfile.NamedTemporaryFile("w", dir=build, prefix="UnifiedSource", suffix=".cpp") as unit:
        unit.writelines(f'#include "{source.path}" // NOLINT\n' for source in sources)
        unit.flush()
        checked = unit.name if len(sources) > 1 else str(sources[0].path)
        command = [TIDY, "--quiet", f"--config-file={config}", checked, "--", *flags, *FLAGS]
        return subprocess.run(command, cwd=build, check=False, capture_output=True, text=True)


def check(sources: list[Source], build: Path) -> bool:
    run = run_tidy(sources, build)
    if len(sources) > 1 and "clang-diagnostic-error" in run.stdout:
        clash = next(line for line in run.stdout.splitlines() if "clang-diagnostic-error" in line)
        print(f"clang-tidy: parting {len(sources)} files, for {clash}", flush=True)
        half = len(sources) // 2
        return check(sources[:half], build) & check(sources[half:], build)
    if run.returncode != 0:
        print(run.stdout or run.stderr, flush=True)
        return False
    return True


def check_and_record(sources: list[Source], build: Path) -> bool:
    # The files of a unity file share a receipt, so none is written until all have passed.
    passed = check(sources, build)
    for source in sources if passed else []:
        source.receipt.touch()
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help="an up-to-date Ninja build")
    parser.add_argument("--cache", type=Path, required=True, help="where passes are remembered")
    arguments = parser.parse_args()
    build: Path = arguments.build.resolve()
    cache: Path = arguments.cache
    cache.mkdir(parents=True, exist_ok=True)

    sources = find_sources(build, cache)
    due = defaultdict(list)
    for source in sources:
        if not source.receipt.exists():
            due[source.library].append(source)
    count = sum(map(len, due.values()))
    print(f"clang-tidy: {count} of {len(sources)} files are new or changed", flush=True)
    largest_first = sorted(due.values(), key=len, reverse=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        verdicts = list(pool.map(lambda group: check_and_record(group, build), largest_first))
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
