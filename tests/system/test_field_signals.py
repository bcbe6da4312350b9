"""Uses of signals and stacks that collide with a sampler's own."""
import re
import signal

import pytest

from harness import STRESS_SECONDS, about, execute

pytestmark = pytest.mark.usefixtures("either_flops")


def test_a_gprof_build_gets_both_profiles(record, compile_program, tmp_path):
    program = compile_program("one_thread.c", "-pg")
    run = record(program, 0.4)
    run.assert_sampled("computing")
    flat_profile = execute("gprof", "--brief", "--flat-profile", program, tmp_path / "gmon.out").stdout
    own_seconds = re.search(r"^ *\S+ +\S+ +(\S+) .* computing$", flat_profile, re.MULTILINE)[1]
    assert float(own_seconds) == about(run.truth["computing"])


@pytest.mark.parametrize("how", ["signal", "sigaction", "ignore"])
def test_a_program_that_resets_every_signal(record, compile_program, how):
    record(compile_program("field/reset_signals.c"), how).assert_sampled("after_reset")


@pytest.mark.parametrize("how", ["sigwait", "sigwaitinfo", "signalfd"])
def test_a_program_that_blocks_every_signal_and_waits_for_them(record, compile_program, how):
    run = record(compile_program("field/signal_thread.c"), how)
    assert run.truth["received"] == signal.SIGUSR1
    run.assert_sampled("in_first_worker", "in_second_worker")


def test_the_signals_of_setuid_and_pthread_cancel_still_work(record, compile_program):
    record(compile_program("field/libc_signals.c"), STRESS_SECONDS).assert_sampled("in_worker")


def test_waits_are_not_interrupted_and_errno_is_kept(record, compile_program):
    run = record(compile_program("field/napping.c"), 2 * STRESS_SECONDS)
    assert run.truth == {"interrupted": 0, "clobbered": 0}
    assert sum(run.stack_ends("main").values()) >= 10


def test_small_stacks_do_not_overflow(record, compile_program):
    run = record(compile_program("field/small_stacks.c"))
    run.assert_sampled("on_smallest_stack")
    # No sample interrupts a handler on the program's signal stack, but its time is in the total.
    assert run.tree("run")[0]["cpu_s"] == about(run.truth["on_smallest_stack"] + run.truth["on_signal_stack"])


def test_a_stack_that_cannot_be_unwound_keeps_its_leaf_and_is_marked(record, compile_program):
    run = record(compile_program("field/lost_stacks.c"))
    run.assert_sampled("bare_assembly", "in_coroutine", "in_plain_code")
    assert set(run.stack_ends("bare_assembly")) == {"no unwind data"}
    assert None not in run.stack_ends("in_coroutine")
    assert set(run.stack_ends("in_plain_code")) == {None}
