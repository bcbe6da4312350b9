"""How much sampling slows LAMMPS."""
from collections.abc import Iterator

from harness import Bench, Figure, Result
from lammps import melt, solver_s

FIGURES: list[tuple[str, Figure, float | None]] = [
    ("LAMMPS's time steps, profiled / plain", solver_s, 1.01),
    ("LAMMPS's CPU time with the analysis, profiled / plain", lambda run: run.cpu_s, None),
]


def measure(bench: Bench) -> Iterator[Result]:
    runs = bench.compare(melt(bench.folder, 2_000), "--flops", "off")
    for what, figure, limit in FIGURES:
        ratio, control = runs.ratios(figure)
        yield Result(what, ratio, "×", limit, f"plain / plain: {control:.3f} ×", decimals=3)
