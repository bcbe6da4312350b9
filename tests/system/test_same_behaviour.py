"""Everyday programs print the same and end the same under `hotloop run`, with counting on, as without hotloop."""
import re
import sys

import pytest

from harness import PROGRAMS, execute

pytestmark = pytest.mark.full

EVERYDAY = PROGRAMS / "everyday"

# Modules of CPython's test suite, without the cases that mostly sleep.
CPYTHON = {
    "test_faulthandler": ["*dump_traceback_later*"],
    "test_math": [],
    "test_os": ["TestSendfile"],  # and this one, which listens on a port
    "test_posix": [],
    "test_signal": ["StressTest", "SiginterruptTest", "WakeupSignalTests", "PendingSignalsTests.test_sigwait*"],
    "test_subprocess": ["ProcessTestCaseNoPoll", "*timeout*", "*leak*"],
    "test_threading": [],
}


@pytest.fixture
def same(record, tmp_path):
    """Runs a command both ways, each in an empty folder. `essence` takes from its output what does not vary."""
    def run(*command, status=0, essence=str, env=None, refusal=None):
        folders = [tmp_path / name for name in ("plain", "recorded")]
        for folder in folders:
            folder.mkdir()
        plain = execute(*command, cwd=folders[0], env=env)
        assert plain.returncode == status and essence(plain.stdout), plain.stdout + plain.stderr
        run = record(*command, cwd=folders[1], status=None, env=env)
        assert (essence(run.result.stdout), run.result.returncode) == (essence(plain.stdout), status)
        assert essence(run.result.stderr.rpartition("\nhotloop ──")[0]) == essence(plain.stderr)
        assert run.query("SELECT counting, refusal FROM processes ORDER BY id LIMIT 1") == [("exact", refusal)]
        return run

    return run


@pytest.mark.parametrize("module", CPYTHON)
def test_cpython(same, module):
    def outcomes(output):
        return re.findall(r"(?m)^(\w+ \(test\.[\w.]+\))(?:\n.*)? \.\.\. (ok|skipped|FAIL|ERROR|expected)", output)

    same(sys.executable, "-m", "test", "--verbose", module, *(f"--ignore=*{name}" for name in CPYTHON[module]),
         essence=outcomes)


def test_numpy_arithmetic_and_its_floating_point_errors(same):
    modules = ["errstate", "casting_floatingpoint_errors", "umath_accuracy", "umath_complex", "half", "longdouble"]
    same(sys.executable, "-m", "pytest", "--verbose", "-p", "no:cacheprovider", "-m", "not slow", "--pyargs",
         *(f"numpy.core.tests.test_{name}" for name in modules),
         essence=lambda output: re.findall(r"(?m)^(\S*::.*) (PASSED|SKIPPED|XFAIL|XPASS)", output))


def test_bash(same):
    same(EVERYDAY / "shell.sh", status=3)


def test_git(same):
    same(EVERYDAY / "git.sh")


def test_gcc_makes_the_same_program(same):
    same("sh", "-c", 'gcc -O3 -flto -pipe -I "$0" "$0/field/extremes.c" && sha256sum a.out', PROGRAMS)


def test_a_fortran_program(same, compile_program):
    same(compile_program("waves.f90", "-O3", compiler="gfortran"))


def test_node(same):
    run = same("node", "--short-builtin-calls", EVERYDAY / "workers.cjs", status=5,
               refusal="the program reads the code of its libraries")
    assert "memory access out of bounds" in run.result.stdout


def test_tbb_and_its_category(same, compile_program):
    run = same(compile_program("everyday/tasks.cpp", "-ltbb", compiler="g++"))
    whole = run.tree("run")[0]
    in_library_pct = sum(row["time_pct"] for row in run.table("libraries") if "libtbb.so" in row["library"])
    assert 5 < in_library_pct <= whole["tbb_pct"] + 1
    assert 0.05 < run.seconds_in("add_roots") <= whole["binary_pct"] / 100 * whole["cpu_s"] + 0.01
    assert run.functions()["add_roots"]["inclusive_flops"] == 2 * 50_000_000
