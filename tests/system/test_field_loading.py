"""Ways of starting a program and loading its libraries that have broken other profilers."""
import shutil

import pytest

from harness import MPIRUN, PROGRAMS, STRESS_SECONDS, about

pytestmark = pytest.mark.usefixtures("either_flops")

SHARED = ("-shared", "-fPIC")


@pytest.fixture
def plugin(compile_program):
    def build(name):
        # All ask for one address, so that a plugin takes the place of the one that was closed before it.
        return compile_program("field/plugin.c", *SHARED, f"-DNAME=in_{name}", "-Wl,-Ttext-segment=0x200000000",
                               name=f"lib{name}.so")

    return build


def assert_all_time_was_sampled(run):
    assert run.tree("run")[0]["cpu_s"] == about(run.truth["cpu"])
    assert run.seconds_in("(unsampled)") < 0.1 * run.truth["cpu"]


def test_threads_that_throw_and_take_backtraces(record, compile_program):
    run = record(compile_program("field/unwinders.cpp", compiler="g++"), STRESS_SECONDS)
    assert_all_time_was_sampled(run)


def test_threads_that_open_and_close_libraries(record, compile_program, plugin):
    run = record(compile_program("field/reloading.c"), STRESS_SECONDS, plugin("alpha"), plugin("omega"))
    assert_all_time_was_sampled(run)


def test_allocating_while_libraries_with_tls_load(record, compile_program, plugin, tmp_path):
    libraries = [shutil.copy(plugin("alpha"), tmp_path / f"libtls{number}.so") for number in range(30)]
    run = record(compile_program("field/growing_tls.c"), STRESS_SECONDS, *libraries)
    assert_all_time_was_sampled(run)
    assert sum("libtls" in row["library"] for row in run.table("libraries")) == 30


@pytest.mark.parametrize("allocator", ["libjemalloc.so.2", "libtcmalloc_minimal.so.4"])
def test_a_preloaded_allocator_works_and_is_memory(record, compile_program, allocator):
    run = record(compile_program("field/allocating.c"), env={"LD_PRELOAD": allocator})
    assert run.truth["allocator"] == allocator
    run.assert_sampled("computing")
    whole = run.tree("run")[0]
    assert whole["memory_pct"] / 100 * whole["cpu_s"] == about(run.truth["allocating"])


def test_a_library_finds_its_sibling_through_its_own_runpath(record, compile_program, plugin, tmp_path):
    opener = compile_program("field/sibling_opener.c", *SHARED, "-Wl,--enable-new-dtags,-rpath,$ORIGIN/private")
    (tmp_path / "private").mkdir()
    shutil.copy(plugin("sibling"), tmp_path / "private")
    run = record(compile_program("field/plugin_host.c"), shutil.copy(opener, tmp_path), 0.15)
    run.assert_sampled("in_sibling")


def test_plugins_at_the_same_address_keep_their_own_names(record, compile_program, plugin):
    run = record(compile_program("field/plugin_host.c"), plugin("alpha"), 0.2, plugin("omega"), 0.4)
    assert run.truth["address.0"] == run.truth["address.1"]
    run.assert_sampled("in_alpha", "in_omega")
    assert [run.functions()[name]["module"] for name in ("in_alpha", "in_omega")] == ["libalpha.so", "libomega.so"]


@pytest.mark.parametrize("compiler", ["gcc", pytest.param("clang", marks=pytest.mark.full)])
@pytest.mark.parametrize("sanitizer", ["address", "thread"])
def test_a_sanitized_program_is_sampled(record, compile_program, sanitizer, compiler):
    program = compile_program("two_threads.c", f"-fsanitize={sanitizer}", compiler=compiler)
    # The sanitizers' fixed memory layout collides at random with the address randomisation of newer kernels.
    run = record("setarch", "--addr-no-randomize", program, 0.3)
    run.assert_sampled("in_first_thread", "in_second_thread")
    assert "Sanitizer" not in run.result.stderr


def test_python_ranks_are_known_and_their_blas_is_math(record):
    run = record(*MPIRUN["openmpi"], "-np", 2, "/usr/bin/python3", PROGRAMS / "field" / "matrices.py",
                 env={"OPENBLAS_NUM_THREADS": "1"})
    ranks = run.tree("process")
    assert {row["rank"]: row["pid"] for row in ranks} == {rank: run.truth[f"pid.{rank}"] for rank in (0, 1)}
    for row in ranks:
        assert row["math_pct"] / 100 * row["cpu_s"] == about(run.truth[f"multiplying.{row['rank']}"])


def test_the_daemon_of_an_mpi_program_started_alone_is_no_rank(record, compile_mpi):
    run = record(compile_mpi("uneven_ranks.c", "openmpi"), 0.2, env={"OMP_NUM_THREADS": "1"})
    assert [row["pid"] for row in run.tree("process")] == [run.truth["pid.0"]]
    whole = run.tree("run")[0]
    assert whole["binary_pct"] / 100 * whole["cpu_s"] == about(run.truth["working.0"])
