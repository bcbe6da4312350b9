"""What counting adds to each thread and each process that does next to nothing."""
from collections.abc import Iterator
from statistics import median

from harness import BUILD, Bench, Result

LIVES = {"thread": ("threads", 10_000), "process": ("processes", 1_000)}


def measure(bench: Bench) -> Iterator[Result]:
    for name, (kind, count) in LIVES.items():
        command = [str(BUILD / "bench" / "short_lives"), kind, str(count)]
        bench.profile(command)  # fills the cache of plans
        pairs = [[1e6 * bench.profile(command, "--flops", mode).cpu_s / count for mode in ("count", "off")]
                 for _ in range(bench.rounds)]
        yield Result(f"CPU time that counting adds to a short {name}", median(on - off for on, off in pairs), "µs",
                     None, f"{median(off for _, off in pairs):.0f} µs with `--flops off`")
