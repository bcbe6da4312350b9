"""Bytes a sample on LAMMPS. All of raw/ counts: headers, modules, unused ends of chunks, and mpirun's trace."""
from collections.abc import Iterator

from harness import Bench, Result
from lammps import melt

LIMIT = 32


def measure(bench: Bench) -> Iterator[Result]:
    runs = []
    for steps in 2_000, 40_000:
        timing = bench.profile(melt(bench.folder, steps))
        size = sum(file.stat().st_size for file in (bench.experiment / "raw").iterdir())
        samples = bench.samples()
        runs.append((size, samples))
        yield Result(f"Raw trace a sample, LAMMPS, {steps:,} steps", size / samples, "bytes", LIMIT,
                     f"{size:,} bytes for {samples:,} samples, in one run of {timing.wall_s:.1f} s")

    (short_size, short_samples), (long_size, long_samples) = runs
    marginal = (long_size - short_size) / (long_samples - short_samples)
    yield Result("Raw trace for each further sample, LAMMPS", marginal, "bytes", LIMIT,
                 f"the slope between those runs; {short_size - marginal * short_samples:,.0f} bytes are a fixed cost")
