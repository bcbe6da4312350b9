"""Loops with work that their edges and operands do not show."""
import pytest

from harness import Experiment, hotloop


@pytest.fixture(scope="module")
def loops(compile_program, tmp_path_factory):
    directory = tmp_path_factory.mktemp("odd") / "run.hotloop"
    run = Experiment(directory, hotloop("run", "-o", directory, compile_program("field/odd_loops.cpp", compiler="g++")))
    return {row["function"]: row for row in run.table("loops") if row["kind"] == "loop"}


def test_a_catch_is_in_its_loop(loops):
    assert (loops["catching"]["iterations"], loops["catching"]["inclusive_flops"]) == (20000, 20000)


def test_the_bytes_of_a_repeated_instruction_are_not_guessed(loops):
    assert (loops["clearing"]["iterations"], loops["clearing"]["bytes"]) == (1000000, None)
    assert loops["catching"]["bytes"] > 0
