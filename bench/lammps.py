"""The melt example of Debian's LAMMPS, on two ranks."""
import re
from pathlib import Path

from harness import Command, Timing

EXAMPLE = Path("/usr/share/lammps/examples/melt/in.melt")
TWO_RANKS = ("mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "-np", "2")


def melt(folder: Path, steps: int, launcher: Command = TWO_RANKS) -> Command:
    """Writes the input into FOLDER, and returns the command that runs it."""
    script = folder / f"in.melt-{steps}"
    script.write_text(re.sub(r"(?m)^run\b.*", f"run {steps}", EXAMPLE.read_text()))
    return ["env", "OMP_NUM_THREADS=1", "OPENBLAS_NUM_THREADS=1", *launcher,
            "lmp", "-in", script, "-log", "none"]


def solver_s(timing: Timing) -> float:
    """The time of the time steps, by LAMMPS's own clock."""
    return float(re.findall(r"Loop time of (\S+)", timing.output)[0])
