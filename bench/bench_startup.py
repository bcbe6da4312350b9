"""What a run costs when the program does nothing: recording, analysis and the summary."""
from collections.abc import Iterator
from statistics import median

from harness import Bench, Result


def measure(bench: Bench) -> Iterator[Result]:
    runs = bench.compare(["true"])
    cpu_ms = 1e3 * median(run.cpu_s for run in runs.profiled)
    plain_ms = 1e3 * median(run.wall_s for run in runs.plain)
    yield Result("`hotloop run -- true`, wall time", 1e3 * median(run.wall_s for run in runs.profiled), "ms", 100,
                 f"{cpu_ms:.1f} ms of CPU time; `true` alone takes {plain_ms:.1f} ms")
