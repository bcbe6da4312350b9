"""Real programs compute the same, to the last bit, whether or not their operations are counted."""
import re
import sys
from pathlib import Path

import pytest

from harness import MPIRUN, execute

pytestmark = pytest.mark.full

ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


@pytest.fixture
def compare(record):
    """Checks that RESULTS, given the output, finds the same in both runs, and that MODULE was counted in one."""
    def run(command, results, module, env=ONE_THREAD):
        expected = results(record(*command, options=["--flops", "off"], env=env).result.stdout)
        counted = record(*command, options=["--flops", "count"], env=env)
        assert expected and results(counted.result.stdout) == expected
        [(flops,)] = counted.query("""
            SELECT total(sp_flops + dp_flops) FROM counts JOIN functions ON functions.id = function_id
            JOIN modules ON modules.id = module_id WHERE path GLOB ?""", f"*/{module}")
        assert flops > 1e7

    return run


def test_lammps(compare, tmp_path):
    melt = Path("/usr/share/lammps/examples/melt/in.melt").read_text()
    (tmp_path / "in.melt").write_text(re.sub(r"(?m)^run.*", "thermo_modify format float %.17g\nrun 500", melt))
    compare([*MPIRUN["openmpi"], "-np", 2, "lmp", "-in", "in.melt", "-log", "none"],
            lambda output: re.findall(r"(?m)^ +\d+(?: +[-+.e\d]+){5} *$", output), "liblammps*")


def test_hypre(compare, compile_program):
    driver = compile_program("boomeramg.c", "-I/usr/include/hypre", "-lHYPRE", compiler="mpicc.openmpi")
    compare([*MPIRUN["openmpi"], "-np", 2, driver, 30, 1], str, "libHYPRE*")


@pytest.mark.parametrize("flags", [["-O0"], ["-O3", "-march=native"]], ids=" ".join)
def test_fortran(compare, compile_program, flags):
    compare([compile_program("applying/orbits.f90", *flags, compiler="gfortran")], str, "orbits")


def test_gromacs(compare, tmp_path):
    (tmp_path / "topol.top").write_text('#include "oplsaa.ff/forcefield.itp"\n#include "oplsaa.ff/spce.itp"\n'
                                        "[ system ]\nwater\n[ molecules ]\n")
    (tmp_path / "grompp.mdp").write_text("nsteps=100\ndt=0.001\ncoulombtype=PME\nnstxout=50\nnstvout=50\nnstfout=50\n")
    for step in ("solvate -cs spc216 -box 3 3 3 -o conf.gro -p topol.top", "grompp"):
        result = execute("gmx", *step.split(), cwd=tmp_path)
        assert result.returncode == 0, result.stderr

    def take_trajectory(output):
        trajectory = (tmp_path / "traj.trr").read_bytes()
        (tmp_path / "traj.trr").unlink()
        return trajectory

    compare("gmx mdrun -ntmpi 1 -ntomp 2 -reprod".split(), take_trajectory, "libgromacs*", {"OMP_NUM_THREADS": "2"})


def test_numpy_linear_algebra(compare):
    def outcomes(output):
        return re.findall(r"(?m)^(\S*::.*) (PASSED|SKIPPED|XFAIL|XPASS)", output)

    compare([sys.executable, "-m", "pytest", "--verbose", "-p", "no:cacheprovider", "-m", "not slow",
             "--pyargs", "numpy.linalg"], outcomes, "libopenblas*")
