"""What `hotloop launch` adds to each command of a build."""
from collections.abc import Iterator
from statistics import median

from harness import HOTLOOP, Bench, Result

COMMANDS = 500


def measure(bench: Bench) -> Iterator[Result]:
    targets = " ".join(f"t{number}" for number in range(COMMANDS))
    (bench.folder / "Makefile").write_text(f"all: {targets}\n{targets}:\n\t@$(LAUNCHER) /bin/true\n")
    launched = ["make", "-r", f"LAUNCHER={HOTLOOP} launch", f"HOTLOOP_OUTPUT={bench.experiment}"]
    rounds = [(bench.time(["make", "-r"]), bench.time(launched)) for _ in range(bench.rounds)]
    cpu_ms = median(1e3 * (after.cpu_s - plain.cpu_s) / COMMANDS for plain, after in rounds)
    wall_ms = median(1e3 * (after.wall_s - plain.wall_s) / COMMANDS for plain, after in rounds)
    yield Result("`hotloop launch`, CPU time added to a command", cpu_ms, "ms", 2,
                 f"{wall_ms:.2f} ms of wall time", decimals=2)
