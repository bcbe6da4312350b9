"""Waiting, spinning and taking turns are not mistaken for I/O, for work or for a loss."""
import os
import subprocess

import pytest

from harness import MPIRUN, about

QUICK = ["--flops=off"]


def findings(run):
    return {row["code"]: row for row in run.table("findings")}


@pytest.mark.parametrize("mpi, launcher", [("openmpi", []), ("mpich", [*MPIRUN["mpich"], "-np", 2]),
                                           pytest.param("openmpi", [*MPIRUN["openmpi"], "-np", 2],
                                                        marks=pytest.mark.full)])
def test_mpis_start_and_its_helpers_are_no_io(record, compile_mpi, mpi, launcher):
    run = record(*launcher, compile_mpi("lone_rank.c", mpi), options=QUICK)
    kinds = {row["kind"] for row in run.table("waits") if row["helper"] or row["call"].startswith("MPI_")}

    assert kinds - {"core"} == {"MPI upkeep"} and "io-time" not in findings(run)
    assert run.summary()["threads"] > run.summary()["computing_threads"] == (2 if launcher else 1)
    assert " 1 thread " in run.result.stderr


def test_a_pipes_reader_is_no_io(record, compile_program):
    run = record("sh", "-c", '"$0" 0.6 | cat', compile_program("one_thread.c"), options=QUICK)

    assert "io-time" not in findings(run) and "Blocked in" not in run.result.stderr
    assert any(row["helper"] and row["call"] == "read" for row in run.table("waits"))


@pytest.mark.parametrize("how", ["blas", "spin"])
def test_a_thread_that_spins_does_no_work(record, compile_program, how):
    program = compile_program("idling.c", *(["-Wl,--no-as-needed", "-lopenblas"] if how == "blas" else []))
    run = record(program, how, options=QUICK, env={"OPENBLAS_NUM_THREADS": "2"})
    spinner = max(run.tree("thread"), key=lambda row: row["tid"] != row["pid"])

    assert run.summary()["threads"] == 2 and run.summary()["computing_threads"] == 1
    assert spinner["pthread_pct"] > 4 * (spinner["math_pct"] + spinner["binary_pct"])


def test_the_commands_of_a_script_use_one_core_and_lose_nothing(record, compile_program):
    run = record("sh", "-c", '"$0" 0.15; "$0" 0.15; "$0" 0.15; "$0" 0.15; true', compile_program("one_thread.c"),
                 options=QUICK)
    summary = run.summary()

    assert (summary["cores"], summary["computing_threads"], summary["load_balance_pct"]) == (1, 1, 100)
    assert "parallel efficiency" not in run.result.stderr


def test_a_crash_is_cut_short_and_a_dismissal_is_not(record, compile_program):
    program = compile_program("idling.c")
    clean = record(program, "pool", options=QUICK)
    crashed = record("sh", "-c", '"$0" segv 0.05; exit $?', compile_program("field/sudden_end.c"), status=139,
                     options=QUICK)

    assert clean.summary()["complete"] and "incomplete" not in clean.warnings()
    assert clean.query("SELECT ending FROM processes") == [("ended",)] * 2
    assert "cut short" in crashed.warnings()["incomplete"]


@pytest.mark.parametrize("end", ["segv", "kill"])
@pytest.mark.parametrize("parent", [
    ["sh", "-c", '"$0" "$@"; true'],
    ["/usr/bin/python3", "-Sc", "import os, sys; os.system('exec ' + ' '.join(sys.argv[1:]))"]], ids=["sh", "system"])
def test_a_crash_is_told_though_the_command_succeeds(record, compile_program, parent, end):
    run = record(*parent, compile_program("field/sudden_end.c"), end, 0.02, options=QUICK)
    assert "cut short" in run.warnings()["incomplete"]


def test_a_gain_is_the_same_share_on_a_shared_core(record, compile_program):
    one_core = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    program = compile_program("idling.c")
    with subprocess.Popen([*one_core, compile_program("one_thread.c"), "60"]) as rival:
        try:
            run = record(*one_core, program, "allocate", options=QUICK)
        finally:
            rival.kill()
    summary = run.summary()

    assert summary["core_wait_s"] > 0.2 and summary["undisturbed_s"] == about(summary["cpu_s"])
    assert findings(run)["malloc-time"]["gain_pct"] == pytest.approx(run.tree("run")[0]["memory_pct"], rel=0.2)
