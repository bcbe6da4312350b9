"""Measures hotloop against its targets, and exits with 1 if it misses one. Use a quiet machine.

Each bench_NAME.py here is a benchmark: its measure(bench) yields Results."""
import argparse
import importlib
import os
import platform
import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from harness import Bench, CommandFailed, Result

NAMES = sorted(file.stem.removeprefix("bench_") for file in Path(__file__).parent.glob("bench_*.py"))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(NAMES)}; all by default")
    parser.add_argument("--rounds", type=int, default=15, help="interleaved rounds of each comparison (15)")
    parser.add_argument("--markdown", action="store_true", help="print the table of docs/benchmarks.md")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(NAMES):
        parser.error(f"there is no benchmark {min(unknown)}; choose from {', '.join(NAMES)}")
    if arguments.rounds < 1:
        parser.error("--rounds must be 1 or more")
    return arguments


def describe_machine() -> str:
    model = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0]
    kernel = ".".join(platform.release().split(".")[:2])
    return f"{model}, {len(os.sched_getaffinity(0))} CPUs, Linux {kernel}, load average {os.getloadavg()[0]:.1f}"


def results(names: list[str], rounds: int) -> Iterator[Result]:
    for name in names:
        with tempfile.TemporaryDirectory(prefix="hotloop-bench-") as folder:
            yield from importlib.import_module(f"bench_{name}").measure(Bench(Path(folder), rounds))


def cells(result: Result) -> list[str]:
    figure = f"{result.value:.{result.decimals}f} {result.unit}"
    if result.limit is None:
        return [result.what, figure, "none", "–", result.detail]
    return [result.what, figure, f"≤ {result.limit:g} {result.unit}", "missed" if result.missed else "met",
            result.detail]


def main() -> int:
    arguments = parse_arguments()
    print(f"{describe_machine()}; medians of {arguments.rounds} rounds.\n")
    if arguments.markdown:
        print("| what | measured | target | verdict | detail |\n|---|---:|---:|---|---|")
    layout = "| {} | {} | {} | {} | {} |" if arguments.markdown else "{:<52} {:>11}  target {:<11} {}\n    {}"

    missed = False
    try:
        for result in results(arguments.names or NAMES, arguments.rounds):
            print(layout.format(*cells(result)), flush=True)
            missed |= result.missed
    except CommandFailed as failure:
        print(f"bench: {failure}", file=sys.stderr)
        return 2
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
