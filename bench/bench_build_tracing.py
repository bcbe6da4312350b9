"""What `hotloop build` adds to each process of a build, from its fork to its row in the report."""
import os
from collections.abc import Iterator
from statistics import median

from harness import HOTLOOP, Bench, Result

PROCESSES = 2000


def measure(bench: Bench) -> Iterator[Result]:
    targets = " ".join(f"t{number}" for number in range(PROCESSES))
    (bench.folder / "Makefile").write_text(f"all: {targets}\n{targets}:\n\t@/bin/true\n")
    for jobs in sorted({1, len(os.sched_getaffinity(0))}):
        make = ["make", "-r", f"-j{jobs}"]
        traced = [HOTLOOP, "build", "--force", "-o", bench.experiment, "--", *make]
        rounds = [(bench.time(make), bench.time(traced)) for _ in range(bench.rounds)]
        cpu_ms = median(1e3 * (after.cpu_s - plain.cpu_s) / PROCESSES for plain, after in rounds)
        wall_ms = median(1e3 * (after.wall_s - plain.wall_s) / PROCESSES for plain, after in rounds)
        yield Result(f"`hotloop build -- make -j{jobs}`, CPU time added to a process", cpu_ms, "ms", 0.3,
                     f"{wall_ms:.2f} ms of wall time", decimals=2)
