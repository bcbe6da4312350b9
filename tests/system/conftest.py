import hashlib
import itertools

import pytest

pytest.register_assert_rewrite("harness")

from harness import PROGRAMS, Experiment, execute, hotloop  # noqa: E402


@pytest.fixture(scope="session")
def compile_program(tmp_path_factory):
    """Builds a source under tests/programs, once a session for each set of arguments."""
    folder = tmp_path_factory.mktemp("programs")

    def build(source, *flags, compiler="gcc", name=None, env=None):
        source = PROGRAMS / source
        key = hashlib.sha1(repr((source, flags, compiler, env)).encode()).hexdigest()[:12]
        output = folder / key / (name or source.stem)
        if not output.exists():
            output.parent.mkdir(exist_ok=True)
            result = execute(compiler, "-O2", "-g", "-I", PROGRAMS, source, "-o", output, *flags,
                             env=env, cwd=output.parent)
            assert result.returncode == 0, result.stderr
        return output

    return build


@pytest.fixture(scope="session")
def compile_mpi(compile_program):
    """Builds an MPI + OpenMP program for "openmpi" or "mpich"."""
    def build(source, mpi, compiler="gcc"):
        return compile_program(source, "-fopenmp", compiler=f"mpicc.{mpi}",
                               env={"OMPI_CC": compiler, "MPICH_CC": compiler})

    return build


@pytest.fixture
def record(tmp_path):
    """Runs a command under `hotloop run`, in the test's own directory."""
    numbers = itertools.count()

    def run(*command, options=(), **how):
        directory = tmp_path / f"run{next(numbers)}.hotloop"
        how.setdefault("cwd", tmp_path)
        return Experiment(directory, hotloop("run", "-o", directory, *options, "--", *command, **how))

    return run
