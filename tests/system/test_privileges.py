"""The checks of accuracy again, for a user who has no privileges and may use neither perf events nor ptrace."""
import pytest

from test_accuracy import check_categories
from test_mpi import check_hybrid, check_imbalance

TOOLCHAINS = [("openmpi", "gcc"), pytest.param("mpich", "clang", marks=pytest.mark.full)]


def test_the_confinement_is_real(record_confined):
    status = record_confined("cat", "/proc/self/status").result.stdout
    assert "CapEff:\t0000000000000000" in status and "Seccomp:\t2" in status
    assert "Uid:\t0" not in status


def test_categories(record_confined, compile_program):
    check_categories(record_confined, compile_program)


@pytest.mark.parametrize("mpi, compiler", TOOLCHAINS)
def test_ranks(record_confined, compile_mpi, mpi, compiler):
    check_imbalance(record_confined, compile_mpi, mpi, compiler)


@pytest.mark.parametrize("mpi, compiler", TOOLCHAINS)
def test_threads(record_confined, compile_mpi, mpi, compiler):
    check_hybrid(record_confined, compile_mpi, mpi, compiler)
