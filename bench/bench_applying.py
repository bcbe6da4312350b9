"""What cached plans add to one process: LAMMPS, which loads some 170 files, run for no steps at all."""
import shutil
from collections.abc import Iterator
from statistics import median
from typing import NamedTuple

import lammps
from harness import HOTLOOP, Bench, Result


class Cost(NamedTuple):
    wall_ms: float
    cpu_ms: float
    peak_mb: float


def cost(bench: Bench, flops: str) -> Cost:
    """GNU time runs inside hotloop, so that the analysis is left out and the wait for plans is not."""
    figures = bench.folder / "figures"
    shutil.rmtree(bench.experiment, ignore_errors=True)
    bench.time([HOTLOOP, "run", "-o", bench.experiment, "--flops", flops, "--",
                *lammps.melt(bench.folder, 0, ["/usr/bin/time", "--output", figures, "--format", "%e %U %S %M"])])
    wall_s, user_s, system_s, peak_kb = map(float, figures.read_text().split())
    return Cost(1e3 * wall_s, 1e3 * (user_s + system_s), peak_kb * 1024 / 1e6)


def median_excess(runs: list[Cost], others: list[Cost]) -> Cost:
    return Cost(*(median(a[i] - b[i] for a, b in zip(runs, others)) for i in range(len(Cost._fields))))


def measure(bench: Bench) -> Iterator[Result]:
    off: list[Cost] = []
    counting: list[Cost] = []
    control: list[Cost] = []
    turns = [(off, "off"), (counting, "count"), (control, "off")]
    cost(bench, "count")  # makes the plans
    for _ in range(bench.rounds):
        for costs, flops in turns:
            costs.append(cost(bench, flops))
        turns.append(turns.pop(0))
    added, noise = median_excess(counting, off), median_excess(control, off)
    yield Result("Cached plans, wall time added to a LAMMPS process", added.wall_ms, "ms", 100,
                 f"{added.cpu_ms:.0f} ms of its CPU time; control {noise.wall_ms:.0f} ms", 0)
    yield Result("Cached plans, peak memory added to a LAMMPS process", added.peak_mb, "MB", 10,
                 f"control {noise.peak_mb:.1f} MB")
