"""The counts of real programs, against callgrind's and against arithmetic."""
import re
from pathlib import Path

import pytest

import callgrind

pytestmark = pytest.mark.full

# Valgrind shows the program a CPU without AVX-512, so the libraries are told to choose the same code in both runs.
SAME_CODE = {
    "OPENBLAS_CORETYPE": "Haswell", "OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1",
    "GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX512F,-AVX512DQ,-AVX512VL,-FMA4", "OMPI_MCA_op": "^avx",
    "OMPI_MCA_ess_singleton_isolated": "1", "OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
}


def prepare_lammps(folder, _):
    """Without its closing statistics: mpi_timings in finish.cpp branches on the times that were measured."""
    melt = Path("/usr/share/lammps/examples/melt/in.melt").read_text()
    (folder / "in.melt").write_text(re.sub(r"(?m)^run.*", "run 40 post no", melt.replace("0 10", "0 6")))
    return ["lmp", "-in", "in.melt", "-log", "none"]


def prepare_hypre(_, compile_program):
    return [compile_program("boomeramg.c", "-I/usr/include/hypre", "-lHYPRE", compiler="mpicc.openmpi"), 14, 1]


def prepare_fortran(_, compile_program):
    """libgfortran picks its matmul by the CPU's maker, which valgrind hides."""
    flags = "-O3", "-mavx2", "-mfma", "-fno-inline", "-finline-matmul-limit=1000"
    return [compile_program("waves.f90", *flags, compiler="gfortran")]


def counted_functions(run):
    """The name and (SP, DP) FLOPs of each counted function, by its path and address."""
    rows = run.query("""
        SELECT path, address, functions.name, coalesce(sum(sp_flops), 0), coalesce(sum(dp_flops), 0) FROM functions
        JOIN modules ON modules.id = module_id LEFT JOIN counts ON counts.function_id = functions.id
        WHERE arithmetic = 'counted' GROUP BY functions.id""")
    return {(path, address): (name, (single, double)) for path, address, name, single, double in rows}


@pytest.mark.parametrize("prepare", [prepare_lammps, prepare_hypre, prepare_fortran],
                         ids=["lammps", "hypre", "fortran"])
def test_every_function_equals_callgrind(record, compile_program, tmp_path, prepare):
    command = prepare(tmp_path, compile_program)
    ours = counted_functions(record(*command, env=SAME_CODE))
    theirs = callgrind.function_flops(command, tmp_path, SAME_CODE)
    different = {name: (flops, theirs.get(function, (0, 0))) for function, (name, flops) in ours.items()
                 if flops != theirs.get(function, (0, 0))}
    missed = {function: flops for function, flops in theirs.items() if function not in ours}
    total = sum(map(sum, theirs.values()))
    counted_pct = 100 - 100 * sum(map(sum, missed.values())) / total
    print(f"{len(theirs)} functions, {total} FLOPs, {counted_pct:.4f}% counted; differ: {different}; missed: {missed}")

    assert len(theirs) >= 10
    assert different == {}
    assert counted_pct >= 99


@pytest.mark.parametrize("threads", [1, 2])
def test_dgemm_does_twice_n_cubed(record, threads):
    n = 2000
    script = f"import numpy; a = numpy.ones(({n}, {n})); print((a @ a.copy())[0, 0])"
    run = record("/usr/bin/python3", "-c", script, env={"OPENBLAS_NUM_THREADS": str(threads)})
    flops = sum(double for (path, _), (_, (_, double)) in counted_functions(run).items() if "openblas" in path)
    print(f"{flops / (2 * n ** 3):.5f} of 2n^3")

    assert float(run.result.stdout) == n
    assert flops == pytest.approx(2 * n ** 3, rel=0.01)
