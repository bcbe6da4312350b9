"""The findings of loops, compilation and libraries: each fires on its fault, and not on the mended twin."""
from pathlib import Path

import pytest

from harness import execute

TUNED = ("-O3", "-march=native", "-mprefer-vector-width=512", "-ffast-math", "-lm", "-ldl")
LIBRARIES = Path("/usr/lib/x86_64-linux-gnu")
OPENBLAS = {"LD_LIBRARY_PATH": str(LIBRARIES / "openblas-pthread"), "OPENBLAS_NUM_THREADS": "1"}
BEST_CORE = "SkylakeX" if "avx512f" in Path("/proc/cpuinfo").read_text() else "Haswell"
CODES = {"scalar-loop", "narrow-vectors", "remainder-loop", "few-trips", "division-bound", "gather-bound",
         "scalar-libm", "addition-chain", "unoptimized", "old-instruction-set", "reference-blas", "blas-kernel"}
REPLAYED = ["--replay=full"]

# The kernel with the fault: its finding, and its twin.
FAULTS = {
    "scalar": ("scalar-loop", "wide"),
    "narrow": ("narrow-vectors", "wide"),
    "old": ("old-instruction-set", "wide"),
    "divides": ("division-bound", "multiplies"),
    "gathers": ("gather-bound", "multiplies"),
    "scalar_sines": ("scalar-libm", "vector_sines"),
    "one_sum": ("addition-chain", "many_sums"),
    "short_rows": ("few-trips", "wide"),
}


def findings(run):
    names = {row["id"]: name for name, row in run.functions().items()}
    return [{**row, "function": names[row["function_id"]]} for row in run.table("findings") if row["code"] in CODES]


def codes(run):
    return [row["code"] for row in findings(run)]


def assert_bounds(run, fault_s, mended_s):
    """The one finding of RUN bounds what is saved when a call takes MENDED_S in place of FAULT_S: from both sides, if
    it is a forecast."""
    [finding] = findings(run)
    saved_s, noise_s = (1 - mended_s / fault_s) * run.truth["seconds"], finding["noise_s"]
    low_s, high_s = 0, finding["gain_s"]
    if finding["gain_high_pct"] is not None:
        low_s, high_s = (finding[key] / finding["gain_pct"] * high_s for key in ("gain_low_pct", "gain_high_pct"))
    assert max(0, low_s - noise_s) < saved_s <= high_s + noise_s


@pytest.fixture
def program(compile_program):
    return compile_program("loop_faults.c", *TUNED)


def test_scalar_loop_is_found_and_a_triad_is_left_alone(record, program):
    run = record(program, "scalar", "wide", "triad", "triad_by_rows", options=REPLAYED)
    assert [(row["function"], row["code"]) for row in findings(run)] == [("scalar", "scalar-loop")]


@pytest.mark.full
@pytest.mark.parametrize("kernel", FAULTS)
def test_fault_draws_one_finding_and_its_twin_none(record, program, kernel):
    code, twin = FAULTS[kernel]
    run = record(program, kernel, twin, options=REPLAYED)
    assert [(row["function"], row["code"]) for row in findings(run)] == [(kernel, code)]
    assert_bounds(run, run.truth[kernel], run.truth[twin])


@pytest.mark.full
def test_remainder(record, compile_program):
    program = compile_program("loop_faults.c", *TUNED, "-w", compiler="clang")
    faulty, mended = (record(program, kernel, options=REPLAYED) for kernel in ("ragged_rows", "whole_rows"))
    assert codes(faulty) == ["remainder-loop"] and codes(mended) == []
    assert_bounds(faulty, faulty.truth["ragged_rows"] / 15, mended.truth["whole_rows"] / 512)


@pytest.mark.full
def test_unoptimized_code_draws_one_finding_for_all_its_loops(record, compile_program, program):
    unoptimized = compile_program("loop_faults.c", *TUNED, "-O0")
    assert codes(record(unoptimized, "wide", "divides")) == ["unoptimized"]

    faulty, mended = record(unoptimized, "wide"), record(program, "wide")
    assert codes(mended) == []
    assert_bounds(faulty, faulty.truth["wide"], mended.truth["wide"])


@pytest.mark.full
@pytest.mark.parametrize("code, env", [
    ("reference-blas", {"LD_LIBRARY_PATH": str(LIBRARIES / "blas")}),
    ("blas-kernel", {**OPENBLAS, "OPENBLAS_CORETYPE": "Haswell" if BEST_CORE == "SkylakeX" else "Nehalem"}),
])
def test_blas(record, program, code, env):
    faulty = record(program, "product", env=env)
    mended = record(program, "product", env={**OPENBLAS, "OPENBLAS_CORETYPE": BEST_CORE})
    assert codes(faulty) == [code] and codes(mended) == []
    assert_bounds(faulty, faulty.truth["product"], mended.truth["product"])


@pytest.mark.full
def test_gromacs_is_built_for_an_older_cpu(record, tmp_path):
    (tmp_path / "t.top").write_text('#include "oplsaa.ff/forcefield.itp"\n#include "oplsaa.ff/spce.itp"\n'
                                    "[ system ]\nwater\n[ molecules ]\n")
    (tmp_path / "m.mdp").write_text("nsteps=150\ndt=0.001\ncoulombtype=PME\n")
    for step in ("solvate -cs spc216 -box 3 3 3 -o w.gro -p t.top", "grompp -f m.mdp -c w.gro -p t.top"):
        assert execute("gmx", *step.split(), cwd=tmp_path).returncode == 0
    run = record("gmx", "mdrun", "-ntmpi", "1", "-ntomp", "1", options=["--flops=off"], env={"OMP_NUM_THREADS": "1"})
    first = findings(run)[0]
    assert first["code"] == "old-instruction-set" and "GMX_SIMD" in first["advice"]
