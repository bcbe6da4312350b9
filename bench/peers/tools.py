"""The profilers: how each records, how it reports, and how to read the stacks in its own output."""
import re
import sqlite3
import subprocess
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from harness import HOTLOOP, Command, CommandFailed
from programs import Program

CLOCK_MONOTONIC_COARSE = 6
# The kernel's tick, which gperftools cannot exceed. Every tool is asked for it.
RATE_HZ = round(1 / time.clock_getres(CLOCK_MONOTONIC_COARSE))
LIBC = "/usr/lib/x86_64-linux-gnu/libc.so.6"

Stack = tuple[list[str], int]  # the names of its functions, and its samples


def output_of(command: Command, folder: Path) -> str:
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    if result.returncode:
        raise CommandFailed(f"{command[0]}: status {result.returncode}\n{result.stderr}")
    return result.stdout


def size_of(path: Path) -> int:
    return path.stat().st_size if path.is_file() else sum(map(size_of, path.iterdir()))


@dataclass(frozen=True)
class Tool(ABC):
    """All its commands run in one folder, which is empty but for the program's input."""
    name: str

    @abstractmethod
    def record(self) -> Command:
        """What goes before the program's command."""

    @abstractmethod
    def report(self, program: Program) -> Command | None:
        """The command that prints a report. None if the recording command ends with one."""


class Sampler(Tool):
    recording: str  # the file or folder that holds the samples

    @abstractmethod
    def stacks(self, program: Program, folder: Path) -> Iterator[Stack]:
        """Every sample of the recording in FOLDER."""


@dataclass(frozen=True)
class Hotloop(Sampler):
    flops: str
    replay: str = "off"
    recording = "experiment/raw"

    def record(self) -> Command:
        return [HOTLOOP, "run", "--flops", self.flops, "--replay", self.replay, "-o", "experiment", "--"]

    def report(self, program: Program) -> None:
        return None

    def stacks(self, program: Program, folder: Path) -> Iterator[Stack]:
        if not (folder / "experiment" / "report.html").exists():
            raise CommandFailed("hotloop wrote no page")
        with closing(sqlite3.connect(folder / "experiment" / "profile.db")) as profile:
            frames = {stack: (parent, name) for stack, parent, name in profile.execute(
                "SELECT s.id, s.parent_id, f.name FROM stacks s JOIN locations l ON l.id = s.location_id "
                "LEFT JOIN functions f ON f.id = l.function_id")}
            for stack, samples in profile.execute("SELECT stack_id, samples FROM stack_times"):
                names = []
                while stack is not None:
                    stack, name = frames[stack]
                    names.append(name or "")
                yield names, samples


@dataclass(frozen=True)
class Perf(Sampler):
    record_options: tuple[str, ...] = ()
    report_options: tuple[str, ...] = ()
    recording = "perf.data"

    def record(self) -> Command:
        # Without these three, it reads its file again at the end, and waits up to a second for a thread.
        sooner = ["--no-buildid", "--no-buildid-cache", "--no-bpf-event"]
        return ["perf", "record", "-e", "cpu-clock", "-F", str(RATE_HZ), "--call-graph", "dwarf", *sooner,
                *self.record_options, "--"]

    def report(self, program: Program) -> Command:
        return ["perf", "report", "--stdio", *self.report_options]

    def stacks(self, program: Program, folder: Path) -> Iterator[Stack]:
        script = output_of(["perf", "script", "--no-inline", "--max-stack", "1024", "-F", "tid,ip,sym"], folder)
        for sample in filter(str.strip, script.split("\n\n")):
            yield re.findall(r"(?m)^\t *[0-9a-f]+ (.*)", sample), 1


class Gperftools(Sampler):
    recording = "cpu.prof"

    def record(self) -> Command:
        return ["env", "LD_PRELOAD=libprofiler.so.0", f"CPUPROFILE={self.recording}", f"CPUPROFILE_FREQUENCY={RATE_HZ}"]

    def report(self, program: Program) -> Command:
        return ["google-pprof", "--text", program.executable, self.recording]

    def stacks(self, program: Program, folder: Path) -> Iterator[Stack]:
        for line in output_of(["google-pprof", "--collapsed", program.executable, self.recording], folder).splitlines():
            names, samples = line.rsplit(" ", 1)
            yield names.split(";"), int(samples)


class Gprofng(Sampler):
    recording = "test.er"

    def record(self) -> Command:
        return ["gprofng", "collect", "app", "-p", f"{10 ** 6 // RATE_HZ}u", "-a", "off", "-o", self.recording]

    def report(self, program: Program) -> Command:
        return ["gprofng", "display", "text", "-functions", "-calltree", self.recording]

    def stacks(self, program: Program, folder: Path) -> Iterator[Stack]:
        packets = output_of(["gprofng", "display", "text", "-dprofile", self.recording], folder)
        # It leaves libc's local functions without names, and a thread's entry is one of them.
        for frame, start, offset in set(re.findall(r"(<static>@(\w+) \(<libc\.so\.6>\) \+ (\w+))", packets)):
            name = output_of(["addr2line", "-f", "-e", LIBC, hex(int(start, 16) + int(offset, 16))], folder).split()[0]
            packets = packets.replace(frame, f"{name} + {offset}")
        for packet in packets.split("\n#")[1:]:
            yield re.findall(r"(?m)^ +(.*) \+ 0x", packet), 1


class Callgrind(Tool):
    def record(self) -> Command:
        return ["valgrind", "--tool=callgrind", "--callgrind-out-file=callgrind.out"]

    def report(self, program: Program) -> Command:
        return ["callgrind_annotate", "--auto=no", "callgrind.out"]


SAMPLING = Hotloop("hotloop", "off")
COUNTING = Hotloop("hotloop-counting", "count")
PERF = Perf("perf")
TUNED_PERF = Perf("perf-tuned", ("--compression-level=1",), ("--no-inline",))
TOOLS = {tool.name: tool for tool in [SAMPLING, COUNTING, PERF, TUNED_PERF, Gperftools("gperftools"),
                                      Gprofng("gprofng"), Callgrind("callgrind")]}
