"""Slow loops in C++ and Fortran get their cause and its remedy, and their mended twins do not get that advice."""
import pytest

# The case of programs/slow_loops.*: its language, its cause and its finding.
CASES = {
    "members": ("cpp", "stride", "strided-access"),
    "product": ("cpp", "stride", "strided-access"),
    "update": ("cpp", "stride", "strided-access"),
    "totals": ("cpp", "dependency", "stored-sum"),
    "list": ("cpp", "latency", "memory-latency"),
    "filter": ("cpp", "branches", "branch-misses"),
    "buckets": ("cpp", "division", "division-bound"),
    "temporary": ("cpp", "page-faults", "page-faults"),
    "callback": ("cpp", "calls", "short-calls"),
    "overlap": ("cpp", "throughput", "unused-vector-body"),
    "counters": ("cpp", "sharing", "false-sharing"),
    "stencil": ("f90", "stride", "strided-access"),
    "passes": ("f90", "bandwidth", "memory-bandwidth"),
    "deposit": ("f90", "latency", "memory-latency"),
    "sweep": ("f90", "dependency", "recurrence"),
    "drift": ("f90", "throughput", "few-trips"),
    "cutoff": ("f90", "division", "division-bound"),
    "power": ("f90", "calls", "scalar-libm"),
    "norm": ("f90", "dependency", "addition-chain"),
}

# These wait for one unit of the core, with their data in its caches, whatever else the machine does.
QUICK = {"cutoff", "sweep"}


@pytest.fixture
def run_twin(record, compile_program):
    def run(name, variant):
        if CASES[name][0] == "cpp":
            program = compile_program("slow_loops.cpp", "-O3", "-pthread", compiler="g++")
        else:
            program = compile_program("slow_loops.f90", "-fno-inline", "-fno-ipa-icf", compiler="gfortran")
        return record(program, name, variant, 0.3 if name in QUICK else 1, options=["--replay=full"])

    return run


def hottest_loop(run, function):
    return next(row for row in run.table("bottlenecks") if row["function"].endswith(function))


def advice_on(run, loop):
    return {row["code"]: row["advice"] for row in run.table("findings") if row["loop_id"] == loop["id"]}


@pytest.mark.parametrize("name", [name if name in QUICK else pytest.param(name, marks=pytest.mark.full)
                                  for name in CASES])
def test_slow_twin_gets_its_cause_and_mended_twin_other_advice(run_twin, name):
    _, cause, code = CASES[name]
    slow, mended = run_twin(name, "slow"), run_twin(name, "mended")
    slow_loop, mended_loop = hottest_loop(slow, f"{name}_slow"), hottest_loop(mended, f"{name}_mended")

    assert slow_loop["cause"] == cause, slow_loop["evidence"]
    if cause == "page-faults":  # its finding is the whole run's
        assert code in [row["code"] for row in slow.table("findings")]
        assert mended_loop["cause"] != cause
    else:
        assert list(advice_on(slow, slow_loop)) == [code]
        assert code not in advice_on(mended, mended_loop), mended_loop["evidence"]


@pytest.mark.full
def test_advice_names_no_loop_that_strides_too(run_twin):
    nest_of_two, nest_of_three = run_twin("product", "slow"), run_twin("stencil", "slow")
    assert "loop over j" in advice_on(nest_of_two, hottest_loop(nest_of_two, "product_slow"))["strided-access"]
    assert "loop over j" not in advice_on(nest_of_three, hottest_loop(nest_of_three, "stencil_slow"))["strided-access"]


@pytest.mark.full
def test_no_interchange_is_advised_beside_contiguous_stores(run_twin):
    run = run_twin("update", "slow")
    advice = advice_on(run, hottest_loop(run, "update_slow"))["strided-access"]
    assert "transposed" in advice and "inner" not in advice


@pytest.mark.full
def test_atomic_update_is_no_recurrence(run_twin):
    run = run_twin("counters", "mended")
    assert "recurrence" not in advice_on(run, hottest_loop(run, "counters_mended"))


@pytest.mark.full
def test_list_in_order_waits_for_its_own_loads(run_twin):
    assert hottest_loop(run_twin("list", "mended"), "list_mended")["cause"] in ("dependency", "bandwidth")
