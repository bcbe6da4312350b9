"""Who is which rank: MPI's own answer, the variables of nested launchers, and spawned worlds."""
import os

import pytest

from harness import HOTLOOP, MPIRUN, Experiment, execute, output_of, record_ranks

OFF = ["--flops=off"]
full = pytest.mark.full

# Variables that none but hotloop reads, and that are set last, so that they pass for the innermost launcher's.
MISLEADING = ["sh", "-c", 'ALPS_APP_PE=7 "$@"; exit', "sh"]

MPI4PY = ["/usr/bin/python3", "-c",
          "import os; from mpi4py import MPI; os.write(1, f'pid.{MPI.COMM_WORLD.rank}={os.getpid()}\\n'.encode())"]


def pids_by_rank(run):
    return {row["rank"]: row["pid"] for row in run.tree("process") if row["rank"] is not None}


def additions_by_pid(run):
    return dict(run.query("""SELECT pid, sum(dp_flops) FROM counts JOIN processes ON processes.id = process_id
                             JOIN functions ON functions.id = function_id WHERE name GLOB 'add*' GROUP BY 1"""))


@pytest.mark.parametrize("mpi, language", [
    ("mpich", "c"), ("openmpi", "python"), pytest.param("openmpi", "c", marks=full),
    pytest.param("mpich", "fortran", marks=full), pytest.param("openmpi", "fortran", marks=full)])
def test_the_answer_of_mpi_beats_any_variable(record, compile_program, compile_mpi, mpi, language):
    program = {"c": lambda: [compile_mpi("placed_ranks.c", mpi), 0],
               "fortran": lambda: [compile_program("own_rank.f90", compiler=f"mpif90.{mpi}")],
               "python": lambda: MPI4PY}[language]()
    run = record(*MPIRUN[mpi], "-np", 2, *MISLEADING, *program, options=OFF)

    assert pids_by_rank(run) == {rank: run.truth[f"pid.{rank}"] for rank in (0, 1)}
    assert run.query("SELECT DISTINCT rank_variable, job_size FROM processes WHERE rank_from_mpi") == [
        ("MPI_Comm_rank", 2)]


def test_the_agent_exports_no_name_of_mpi():
    agent, = HOTLOOP.parent.glob("libhotloop-agent.so")
    assert "mpi_" not in output_of("nm", "--dynamic", agent).lower()


@pytest.mark.parametrize("inherited", [
    {"PALS_RANKID": "0", "PALS_APID": "5"},
    {"OMPI_COMM_WORLD_RANK": "0", "OMPI_COMM_WORLD_SIZE": "1"},
    {"FLUX_TASK_RANK": "1", "FLUX_JOB_SIZE": "2", "PADDING": "x" * 10000},
], ids=["pals", "openmpi", "flux"])
def test_the_variables_of_an_outer_launcher_are_passed_over(tmp_path, inherited):
    script = 'echo "pid.$PMI_RANK=$$"'
    run = record_ranks(tmp_path / "job", [*MPIRUN["mpich"], "-np", 2, "sh", "-c", '"$@"; exit', "sh"], True,
                       "sh", "-c", script, options=OFF, env=inherited)

    assert os.listdir(tmp_path) == ["job"]
    assert sorted(run.query("SELECT rank, pid FROM processes")) == [(r, run.truth[f"pid.{r}"]) for r in (0, 1)]


def test_two_jobs_of_mpich_never_mix(tmp_path):
    """Each gets one rank into the directory before the other's is complete."""
    profiler = [HOTLOOP, "run", "-o", tmp_path / "job", *OFF, "true"]
    for job in (["-np", 1, *profiler, ":", "-np", 1, "true"], ["-np", 1, "true", ":", "-np", 1, *profiler]):
        output_of(*MPIRUN["mpich"], *job)

    assert [[path.name for path in (tmp_path / name).glob("raw/rank-*")] for name in ("job", "job.2")] == [
        ["rank-0"], ["rank-1"]]


def test_a_program_is_no_launcher_for_its_name(record, compile_program):
    run = record(compile_program("one_thread.c", name="hydra_opt"), 0.1, options=OFF)
    assert (run.summary()["processes"], run.summary()["launchers"]) == (1, 0)


def test_a_driver_that_computes_is_part_of_the_program(record, compile_mpi):
    driver = """import subprocess, sys, time
while time.process_time() < 0.6: sum(range(100000))
subprocess.run(sys.argv[1:], check=True)"""
    job = [*MPIRUN["mpich"], "-np", 2, compile_mpi("placed_ranks.c", "mpich"), 0]
    run = record("/usr/bin/python3", "-c", driver, *job, options=OFF)
    assert (run.summary()["processes"], run.summary()["ranks"]) == (3, 2)


ALONE = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1", "OMPI_MCA_rmaps_base_oversubscribe": "1"}


@pytest.mark.parametrize("managers, inside, how", [
    (2, True, []), pytest.param(1, True, ["multiple"], marks=full), pytest.param(2, False, [], marks=full),
    pytest.param(0, False, [], marks=full)], ids=["inside", "multiple", "outside", "no launcher"])
def test_spawned_worlds_are_counted_and_kept_apart(tmp_path, compile_mpi, managers, inside, how):
    launcher = [*MPIRUN["openmpi"], "-np", managers] if managers else []
    run = record_ranks(tmp_path / "job", launcher, inside, compile_mpi("spawning.c", "openmpi"), 2, *how, env=ALONE)
    first = [run.truth[f"manager.{rank}"] for rank in range(managers or 1)]
    second = [run.truth[f"worker.{rank}"] for rank in range(2)]

    assert pids_by_rank(run) == dict(enumerate(first + second))
    assert additions_by_pid(run) == {**dict.fromkeys(first, 1000000), **dict.fromkeys(second, 2000000)}
    assert f"The ranks from {len(first)} on were spawned" in run.result.stderr
    assert not {"missing-ranks", "missing-workers"} & set(run.warnings())


@full
def test_workers_that_left_no_record_are_missed(tmp_path, compile_mpi):
    result = execute(*MPIRUN["openmpi"], "-np", 1, HOTLOOP, "run", "-o", tmp_path / "job", *OFF, "--",
                     compile_mpi("spawning.c", "openmpi"), 2, env={"HIDE_AGENT": "1"})

    assert result.returncode == 0, result.stderr
    assert "of 2 processes that MPI_Comm_spawn started, 2" in Experiment(tmp_path / "job").warnings()["missing-workers"]
