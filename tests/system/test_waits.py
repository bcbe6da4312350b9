"""Off-CPU time: its kinds and its stacks, against what the program measures of itself."""
import os
import signal
import subprocess
import time

import pytest

from harness import HOTLOOP, MPIRUN, Experiment, hotloop

QUICK = ["--flops=off"]


def near(seconds):
    return pytest.approx(seconds, rel=0.15, abs=0.05)


def top(experiment, kind):
    return next(row for row in experiment.table("waits") if row["kind"] == kind)


def names(callers):
    return [caller.split(" (")[0] for caller in callers.split(" < ")]


def first_thread(experiment):
    return next(row for row in experiment.tree("thread") if row["tid"] == experiment.truth["pid"])


# With frame pointers, nothing between the kernel and these functions has saved %rbp.
@pytest.mark.parametrize("flags", [(), ("-O0",)])
def test_a_slow_pipe_shows_at_its_call(record, compile_program, flags):
    run = record(compile_program("waits.c", *flags), "pipe")
    thread = first_thread(run)
    wait = top(run, "I/O")

    assert thread["io_wait_s"] == near(run.truth["blocked"])
    assert thread["cpu_s"] == near(0.5) and thread["io_wait_s"] >= 0.4
    assert (wait["call"], names(wait["site"])) == ("read", ["receive"])
    assert "waits.c:" in wait["site"] and names(wait["callers"]) == ["slow_pipe", "main"]
    assert "Blocked in" in run.result.stderr and "in I/O" in run.result.stderr


def test_a_lock_and_the_sleep_that_holds_it(record, compile_program):
    run = record(compile_program("waits.c"), "lock", options=QUICK)
    lock, sleep = top(run, "lock"), top(run, "sleep")

    assert (lock["call"], names(lock["site"])) == ("pthread_mutex_lock", ["enter"])
    assert lock["time_s"] == near(run.truth["blocked"])
    assert (sleep["call"], names(sleep["callers"]), sleep["time_s"]) == ("usleep", ["hold"], near(0.4))
    assert "enter" not in run.functions()


def test_more_threads_than_cores(record, compile_program):
    core = str(min(os.sched_getaffinity(0)))
    run = record("taskset", "-c", core, compile_program("waits.c"), "crowd", options=QUICK)
    truth = {int(name[len("queued."):]): value for name, value in run.truth.items() if name.startswith("queued.")}

    assert sum(truth.values()) > 0.5
    for row in run.tree("thread"):
        if row["tid"] in truth:
            assert row["core_wait_s"] == near(truth.pop(row["tid"]))
    assert not truth and "waiting for a core" in run.result.stderr


def test_a_run_that_mostly_waits_is_warned_of_and_its_shell_does_not_count(record, compile_program, browser):
    run = record("sh", "-c", '"$0" 1500; true', compile_program("waits.c"), options=QUICK)
    summary = run.summary()

    assert (summary["sleep_s"], summary["child_wait_s"]) == (near(1.5), near(1.5))
    assert top(run, "sleep")["time_pct"] > 70 and "mostly-waiting" in run.warnings()
    assert "--table waits" in run.result.stderr
    browser.open(run.directory / "report.html")
    assert "usleep" in " ".join(browser.texts(".top-list"))


def test_a_job_that_is_killed_while_stuck_shows_where(tmp_path, compile_program):
    directory = tmp_path / "run.hotloop"
    with subprocess.Popen([HOTLOOP, "run", *QUICK, "-o", directory, "--", compile_program("waits.c"), "60000"],
                          start_new_session=True) as job:
        while not list(directory.glob("raw/*.waits")) and job.poll() is None:
            time.sleep(0.02)
        time.sleep(1)
        os.killpg(job.pid, signal.SIGKILL)
    wait = top(Experiment(directory), "sleep")
    assert names(wait["site"]) == ["nap"] and wait["time_s"] > 0.4

    log, = directory.glob("raw/*.waits")
    log.write_bytes(log.read_bytes()[:-1])
    (directory / "profile.db").unlink(missing_ok=True)
    assert "damaged-waits" in Experiment(directory).warnings()
    assert top(Experiment(directory), "sleep")["time_s"] > 0.2


def test_where_looking_is_forbidden_the_time_is_kept(record_confined, compile_program):
    run = record_confined(compile_program("waits.c"), "private", options=QUICK)
    summary = run.summary()

    assert top(run, "hidden")["time_s"] == near(0.4) and "hidden-waits" in run.warnings()
    assert summary["lock_wait_s"] is None and summary["core_wait_s"] is not None


@pytest.mark.full
def test_hundreds_of_threads_with_few_descriptors(record, compile_program):
    run = record(compile_program("waits.c"), "idlers", options=QUICK, under=["prlimit", "--nofile=64"])
    sleeps = [row for row in run.table("waits") if row["call"] == "usleep"]

    assert sum(row["threads"] for row in sleeps) == 256
    assert sum(row["time_s"] for row in sleeps) == near(256 * 2)


@pytest.mark.full
def test_helpers_and_launchers_of_mpi_do_not_count(record, compile_mpi):
    run = record(*MPIRUN["openmpi"], "-n", 2, compile_mpi("uneven_ranks.c", "openmpi"), 1, options=QUICK,
                 env={"OMP_NUM_THREADS": "1"})
    rows = run.table("waits")

    assert any(row["helper"] and row["kind"] == "MPI upkeep" for row in rows)
    assert run.summary()["io_wait_s"] < sum(row["time_s"] for row in rows if row["helper"]) / 4
    assert "epoll_wait" not in hotloop("report", run.directory).stdout
