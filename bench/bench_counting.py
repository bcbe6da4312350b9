"""How much counting slows three real programs, and the kernels that are hardest on it."""
import re
from collections.abc import Iterator
from pathlib import Path

from harness import Bench, Command, CommandFailed, Result, Timing
from lammps import melt

PROGRAMS = Path(__file__).resolve().parents[1] / "tests" / "programs"
HPCC_EXAMPLE = Path("/usr/share/doc/hpcc/examples/_hpccinf.txt")
LEAST_COUNTED_PCT = 90
KERNEL_SCALE = "4"

# One rank and one thread: those that wait for others would spin, and hide what counting adds.
# The shell's last line is the CPU time of the program, without hotloop's own process.
ALONE = ["env", "OMP_NUM_THREADS=1", "OPENBLAS_NUM_THREADS=1", "LC_ALL=C", "bash", "-c", '"$@" && times', "bash"]


def program_cpu_s(timing: Timing) -> float:
    times = re.findall(r"(\d+)m([\d.]+)s", timing.output.splitlines()[-1])
    return sum(60 * int(minutes) + float(seconds) for minutes, seconds in times)


def counted_pct(bench: Bench) -> float:
    """Of the last experiment. A run that counted little would be fast for the wrong reason."""
    total = bench.table("flops")[-1]
    counted = float(total["counted_pct"] or 0)
    if counted < LEAST_COUNTED_PCT or not total["flops"]:
        raise CommandFailed(f"{total['flops'] or 0} FLOPs were counted, in {counted:.0f}% of the time")
    return counted


def slowdown(bench: Bench, name: str, command: Command, limit: float) -> Result:
    runs = bench.compare([*ALONE, *command], "--flops", "count")
    ratio, control = runs.ratios(program_cpu_s)
    in_all, _ = runs.ratios(lambda run: run.cpu_s)
    detail = f"plain / plain: {control:.3f} ×; {counted_pct(bench):.0f}% counted; {in_all:.2f} × with the analysis"
    return Result(f"CPU time of {name}, counted / plain", ratio, "×", limit, detail, decimals=3)


def lammps(bench: Bench) -> Command:
    return melt(bench.folder, 2_000, launcher=())


def hpcc(bench: Bench) -> Command:
    lines = HPCC_EXAMPLE.read_text().splitlines()
    lines[5], lines[10], lines[11] = "1500 Ns", "1 Ps", "1 Qs"
    (bench.folder / "hpccinf.txt").write_text("\n".join(lines) + "\n")
    return ["hpcc"]


def hypre(bench: Bench) -> Command:
    bench.time(["mpicc.openmpi", "-O2", "-I/usr/include/hypre", PROGRAMS / "boomeramg.c", "-lHYPRE", "-lm",
                "-o", "boomeramg"])
    return ["./boomeramg", "40", "25"]


def measure(bench: Bench) -> Iterator[Result]:
    for name, prepare in [("LAMMPS", lammps), ("HPCC", hpcc), ("hypre", hypre)]:
        yield slowdown(bench, name, prepare(bench), 1.10)

    bench.time(["cc", "-O2", PROGRAMS / "counts.c", "-lm", "-o", "counts"])
    kernels = re.findall(r"(?m)^(\w+)\.result=", bench.time(["./counts", "0"]).output)
    results = {name: slowdown(bench, f"the kernel {name}", ["./counts", KERNEL_SCALE, name], 2) for name in kernels}
    worst = max(results.values(), key=lambda result: result.value)
    worst.detail += ". All: " + ", ".join(f"{name} {result.value:.2f}" for name, result in results.items())
    yield worst
