"""What it costs to watch waits: the CPU time of hotloop's watching thread, once its burst at the start is over."""
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from harness import HOTLOOP, Bench, CommandFailed, Result

SETTLE_S, MEASURE_S = 3, 6
PROGRAM = """
import sys, threading, time
def doze():
    while True:
        time.sleep(float(sys.argv[2]))
for _ in range(int(sys.argv[1])):
    threading.Thread(target=doze).start()
"""


def watcher_cpu_s(pid: int) -> float:
    for task in Path(f"/proc/{pid}/task").iterdir():
        if (task / "comm").read_text() == "watcher\n":
            return int((task / "schedstat").read_text().split()[0]) / 1e9
    raise CommandFailed("hotloop has no watcher")


def watcher_pct(bench: Bench, threads: int, nap_s: float) -> float:
    command = [str(HOTLOOP), "run", "--flops=off", "--", sys.executable, "-c", PROGRAM, str(threads), str(nap_s)]
    with subprocess.Popen(command, cwd=bench.folder, start_new_session=True) as job:
        try:
            time.sleep(SETTLE_S)
            before = watcher_cpu_s(job.pid)
            time.sleep(MEASURE_S)
            return 100 * (watcher_cpu_s(job.pid) - before) / MEASURE_S
        finally:
            os.killpg(job.pid, signal.SIGKILL)


def measure(bench: Bench) -> Iterator[Result]:
    for what, threads, nap_s in [("1 thread that wakes often", 1, 0.005), ("256 threads that stay asleep", 256, 60),
                                 ("256 threads that wake often", 256, 0.05)]:
        yield Result(f"the watcher's share of a core, {what}", watcher_pct(bench, threads, nap_s), "%", 1,
                     f"over {MEASURE_S} s", decimals=2)
