"""The less usual ways in which threads and processes begin and end."""
import signal

import pytest

from harness import MPIRUN, about

pytestmark = pytest.mark.usefixtures("either_flops")

LIFETIMES = [0.25, pytest.param(2, marks=pytest.mark.full)]


def test_each_kind_of_child_has_its_own_record(record, compile_program):
    run = record(compile_program("field/children.c"))
    functions = ["in_parent_before", "in_parent_after", "in_fork", "in_vfork", "in_posix_spawn", "in_system"]
    run.assert_sampled(*functions)
    places = {(row["function"], row["pid"]) for row in run.table("function-times") if row["function"] in functions}
    assert places == {(name, run.truth[f"pid.{name}"]) for name in functions}
    assert run.summary()["complete"]


@pytest.mark.parametrize("count", [200, pytest.param(1000, marks=pytest.mark.full)])
@pytest.mark.parametrize("flags", [(), ("-static",)], ids=["dynamic", "static"])
def test_a_chain_of_execs_and_one_that_fails(record, compile_program, flags, count):
    dynamic = compile_program("field/exec_chain.c")
    run = record(dynamic, count, compile_program("field/exec_chain.c", *flags), dynamic)
    run.assert_sampled("after_failed_exec")
    assert [row["cpu_s"] for row in run.tree("process")] == [about(run.truth["cpu"])]


def test_threads_that_bypass_pthread_create_are_accounted_for(record, compile_program):
    library = compile_program("field/early_thread.c", "-shared", "-fPIC", name="libearly.so")
    run = record(compile_program("field/unusual_threads.c", "-Wl,--no-as-needed", library))
    run.assert_sampled("in_constructor_thread", "in_c11_thread")
    assert run.seconds_in("in_timer_thread") + run.seconds_in("(unsampled)") == about(run.truth["in_timer_thread"])
    assert run.tree("run")[0]["cpu_s"] == about(run.truth["cpu"])


@pytest.mark.parametrize("seconds", LIFETIMES)
@pytest.mark.parametrize("how, status", [("kill", -signal.SIGKILL), ("segv", -signal.SIGSEGV), ("_exit", 7)])
def test_a_sudden_end_loses_nothing(record, compile_program, how, status, seconds):
    run = record(compile_program("field/sudden_end.c"), how, seconds, status=status)
    assert run.seconds_in("before_the_end") == pytest.approx(run.truth["before_the_end"], abs=0.04)
    assert bool(run.summary()["complete"]) == (how == "_exit")


@pytest.mark.parametrize("mpi, seconds", [("mpich", 0.25), pytest.param("openmpi", 2, marks=pytest.mark.full)])
def test_mpi_abort_loses_nothing(record, compile_mpi, mpi, seconds):
    run = record(*MPIRUN[mpi], "-np", 2, compile_mpi("field/aborting.c", mpi), seconds, status=None)
    assert run.result.returncode != 0
    assert [run.seconds_in("before_the_end", rank=rank) for rank in (0, 1)] == [
        about(run.truth[f"before_the_end.{rank}"]) for rank in (0, 1)]
    assert not run.summary()["complete"]


def test_a_child_that_is_forked_between_two_chunks_keeps_its_memory(record, compile_program):
    assert record(compile_program("field/fork_between_chunks.c")).truth["child_status"] == 0
