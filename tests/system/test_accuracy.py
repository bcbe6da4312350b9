"""The figures and names of a single process, against its own clock and GNU time."""
import pytest

CATEGORIES = ["binary", "math", "io", "string", "memory"]

# It prints hundredths of a second, so it takes a run of three seconds to check 1%.
GNU_TIME = ["/usr/bin/time", "--format=user=%U\nkernel=%S\nelapsed=%e"]


def check_categories(record, compile_program, options=()):
    run = record(*GNU_TIME, compile_program("categories.c", "-fno-builtin", "-lm"), 3, options=options)
    truth, whole = run.truth, run.tree("run")[0]
    cpu = truth["user"] + truth["kernel"]

    assert whole["cpu_s"] == pytest.approx(cpu, rel=0.01)
    shares = {name: whole[f"{name}_pct"] for name in CATEGORIES}
    assert shares == pytest.approx({name: 100 * truth[name] / cpu for name in CATEGORIES}, abs=3)

    # A busy machine adds time spent waiting for a core to the sleep.
    off_cpu = max(run.tree("process"), key=lambda row: row["cpu_s"])["off_cpu_s"]
    assert truth["asleep"] - 0.02 <= off_cpu <= truth["elapsed"] - cpu + 0.03
    return run


def test_categories_cpu_time_and_sleep(record, compile_program):
    check_categories(record, compile_program)


def test_categories_with_a_libc_without_debug_symbols(record, compile_program):
    run = check_categories(record, compile_program, options=["--debug-dir", ""])
    assert any(name.startswith("libc.so.6+0x") for name in run.functions())


@pytest.mark.parametrize("compiler, runtime", [("gcc", "libgomp"), ("clang", "libomp")])
def test_openmp_threads_have_their_real_numbers(record, compile_program, compiler, runtime):
    run = record(compile_program("team.c", "-fopenmp", compiler=compiler))
    assert any(runtime in row["library"] for row in run.table("libraries"))
    numbers = {row["tid"]: row["omp_thread"] for row in run.tree("thread")}
    assert numbers == {run.truth["outsider"]: None, **{run.truth[f"tid.{number}"]: number for number in range(3)}}


def test_cpp_names_are_readable(record, compile_program):
    functions = record(compile_program("names.cpp", compiler="g++")).functions()
    names = {row["symbol"]: name.split("(")[0] for name, row in functions.items()}
    assert names["_ZN7physics4GridIfE5relaxEf"] == "physics::Grid<float>::relax"
    assert names["_ZN7physics5FieldpLEd"] == "physics::Field::operator+="


def test_fortran_names_are_readable(record, compile_program):
    functions = record(compile_program("names.f90", "-fno-inline", compiler="gfortran")).functions()
    names = {row["symbol"]: name for name, row in functions.items()}
    assert names["__ocean_MOD_advect"] == "ocean::advect"
