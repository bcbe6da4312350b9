"""The efficiencies and the what-ifs of real programs."""
from pathlib import Path

import pytest

from harness import MPIRUN

TUNED = ("-O3", "-march=native", "-mprefer-vector-width=512", "-ffast-math", "-lm", "-ldl")
DOUBLES_IN_A_VECTOR = 8 if "avx512f" in Path("/proc/cpuinfo").read_text() else 4


@pytest.mark.full
def test_a_hybrid_run_loses_its_balance_between_the_ranks(record, compile_mpi):
    """Each thread of rank 1 works twice as long as each of rank 0: a balance of 3/4, all of it MPI's."""
    run = record(*MPIRUN["mpich"], "-np", 2, compile_mpi("uneven_ranks.c", "mpich"), 1, options=["--flops=off"],
                 env={"OMP_NUM_THREADS": "2", "OMP_WAIT_POLICY": "passive"})
    rows = {row["metric"]: row for row in run.table("efficiency")}

    for metric, expected in (("load_balance_pct", 75), ("mpi_load_balance_pct", 75), ("omp_load_balance_pct", 100)):
        assert rows[metric]["efficiency_pct"] == pytest.approx(expected, abs=4)
    assert rows["speedup_perfect_balance"]["speedup"] / rows["speedup_perfect_runtimes"]["speedup"] == \
        pytest.approx(4 / 3, rel=0.06)
    assert rows["parallel_efficiency_pct"]["efficiency_pct"] == \
        pytest.approx(150 / run.summary()["undisturbed_s"], rel=0.1)


@pytest.mark.full
def test_a_scalar_loop_is_promised_about_what_its_twin_gains(record, compile_program):
    run = record(compile_program("loop_faults.c", *TUNED), *["scalar", "wide"] * 2, "triad", options=["--replay=full"])
    rows = {row["function"]: row for row in run.table("what-ifs")}
    scalar, measured = rows["scalar"], run.truth["scalar"] / run.truth["wide"]

    assert 1 < scalar["speedup_fp_vectorized"] < scalar["speedup_fully_vectorized"] <= DOUBLES_IN_A_VECTOR
    assert measured / 2.5 < scalar["speedup_fully_vectorized"] < measured * 2.5
    for function, remark in (("wide", "full width already"), ("triad", "bound by loads")):
        row = rows[function]
        assert (row["speedup_fp_vectorized"], row["speedup_fully_vectorized"], row["remark"]) == (1, 1, remark)

    summary = run.summary()
    bound = next(row["gain_high_pct"] for row in run.table("findings") if row["loop_id"] == scalar["loop_id"])
    assert 0 < 100 * (1 - 1 / scalar["run_speedup_fully_vectorized"]) <= bound + 0.01
    assert summary["loops_for_80pct_fully_vectorized"] == 1
