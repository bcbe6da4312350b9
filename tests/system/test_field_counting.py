"""Control flow and signals that collide with counting. Each case also shows that its code was counted."""
import re
import signal

import pytest

from harness import execute


def cut_short(flops, an_iteration):
    """A short loop is unrolled and counted once a round, and a fault loses the round that it interrupts."""
    return pytest.approx(flops, abs=8 * an_iteration)


def flops_of(run, *names):
    functions = run.functions()
    return {name: functions.get(name, {}).get("inclusive_flops") for name in names}


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_throws_longjmps_and_odd_ways_into_a_loop(record, compile_program, compiler):
    program = compile_program("field/escapes.cpp", compiler=compiler)
    run = record(program)
    assert run.result.stdout == execute(program).stdout
    # No patch fits between the cases of that table, so its function may be left alone.
    assert flops_of(run, *run.truth) in (run.truth, {**run.truth, "tabled": None})


@pytest.mark.parametrize("how",
                         ["SA_SIGINFO", "SA_RESETHAND", "SA_ONSTACK", "signal", "bsd_signal", "sigset", "syscall"])
def test_a_fast_timer_in_a_loop_with_live_flags(record, compile_program, how):
    run = record(compile_program("field/interrupted.c"), how, 3000)
    assert run.truth["in_loop"] > 1500
    assert [run.truth[name] for name in ("strange_rip", "strange_rax", "wrong")] == [0, 0, 0]
    assert flops_of(run, "carrying") == {"carrying": run.truth["carrying"]}


def test_samples_in_a_handler_reach_the_code_that_it_interrupted(record, compile_program):
    run = record(compile_program("field/interrupted.c"), "slowly", 20)
    assert set(run.stack_ends("linger")) == {None}


@pytest.mark.parametrize("what, function, flops, says", [
    ("backtrace", "summing", cut_short(512, 1), "si_addr at value 512"),
    ("trap", "dividing", cut_short(150, 3), "si_addr faults+"),
    ("throw", "summing", cut_short(512, 1), "destroyed\ncaught"),
    ("repair", "summing", 1024, "1024"),
    ("skip", "stumbling", 200, "201"),
])
def test_a_fault_in_a_counted_loop(record, compile_program, what, function, flops, says):
    program = compile_program("field/faults.cpp", "-fnon-call-exceptions", compiler="g++")
    run = record(program, what)
    assert says in run.result.stdout
    assert run.result.stdout == execute(program, what).stdout
    assert flops_of(run, function) == {function: flops}


def test_a_thread_that_is_cancelled_in_a_counted_loop_unwinds(record, compile_program):
    run = record(compile_program("field/faults.cpp", "-fnon-call-exceptions", compiler="g++"), "cancel")
    assert run.result.stdout == "destroyed\ncancelled\n"
    assert flops_of(run, "spinning_on")["spinning_on"] > 0


def test_the_backtrace_of_a_fortran_trap(record, compile_program):
    def frames(result):
        return re.findall(r"^(#\d+) +0x\w+ in (.*)(?:\n\tat (.*trapping.*))?", result.stderr, re.MULTILINE)

    program = compile_program("field/trapping.f90", "-ffpe-trap=zero", "-O1", compiler="gfortran")
    run = record(program, status=None)
    assert run.result.returncode in (128 + signal.SIGFPE, -signal.SIGFPE)
    assert frames(run.result) == frames(execute(program))
    assert any(function == "harmonic_" and line.endswith(":14") for _, function, line in frames(run.result))
    assert flops_of(run, "harmonic_")["harmonic_"] == cut_short(150, 3)


def test_a_program_reads_back_its_own_handlers(record, compile_program):
    program = compile_program("field/read_back.c")
    assert record(program).result.stdout == execute(program).stdout
