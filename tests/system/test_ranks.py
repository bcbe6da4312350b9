"""Ranks that are missing or out of the planner's reach, and what hotloop tells Open MPI. See also test_cluster.py."""
import pytest

from harness import HOTLOOP, Experiment, about, hotloop

OFF = ["--flops=off"]


def as_ranks(ranks, rank_variable, size):
    return "sh", "-c", f"for rank in {ranks}; do {rank_variable}=$rank {size} /bin/true; done"


@pytest.mark.parametrize("ranks, variable, size, message", [
    ("0 1", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE=3", "of the job's 3 ranks, rank 2 left no record"),
    ("5 1 1 2", "PMI_RANK", "PMI_SIZE=8", "of the job's 8 ranks, ranks 0,3-4,6-7 left no record"),
    ("0", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS=100000", "of the job's 100000 ranks, ranks 1-99999 left no record"),
    ("0", "PMI_RANK", "PMI_SIZE=2000000000", None),
    ("0 1 7", "PMI_RANK", "PMI_SIZE=2", None),
    ("1", "PMI_RANK", "PMI_SIZE=many", None),
    ("0", "SLURM_PROCID", "SLURM_NTASKS=4", None),  # a batch script
])
def test_missing_ranks_are_named(record, ranks, variable, size, message):
    assert record(*as_ranks(ranks, variable, size), options=OFF).warnings().get("missing-ranks") == message


def test_a_rank_without_a_planner_is_sampled_and_the_next_is_counted(record, compile_program, tmp_path):
    program = compile_program("one_thread.c")
    run = record("sh", "-c", f"PMI_RANK=0 HOTLOOP_PLANNER={tmp_path}/none {program} 0.1; PMI_RANK=1 {program} 0.1")

    assert run.warnings()["uncounted-ranks"].startswith("no FLOPs were counted in rank 0:")
    assert run.query("SELECT rank, refusal IS NULL FROM processes WHERE rank >= 0 ORDER BY 1") == [(0, 0), (1, 1)]
    pids = [pid for (pid,) in run.query("SELECT pid FROM processes WHERE rank >= 0 ORDER BY rank")]
    assert [run.seconds_in("computing", pid=pid) for pid in pids] == [
        about(float(line.removeprefix("computing="))) for line in run.result.stdout.splitlines()]


def test_the_users_launch_agent_stays(record):
    run = record("sh", "-c", 'echo "$OMPI_MCA_orte_launch_agent|$PRTE_MCA_prte_launch_agent"', options=OFF,
                 env={"OMPI_MCA_orte_launch_agent": "nice orted"})
    assert run.result.stdout == "nice orted|\n"


def test_a_node_without_the_installation_loads_the_agent_from_the_experiment(tmp_path, compile_program):
    """The experiment is on a ramfs, which hotloop cannot tell from a file system that nodes share."""
    elsewhere = f"mount -t tmpfs tmpfs {HOTLOOP.parent} && exec {compile_program('one_thread.c')} 0.1"
    script = 'mkdir shared && mount -t ramfs ramfs shared && "$@" && cp -r shared/run .'
    result = hotloop("run", "-q", "-o", "shared/run", *OFF, "--", "unshare", "--mount", "sh", "-c", elsewhere,
                     under=["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh"],
                     env={"SLURM_JOB_ID": "7"}, cwd=tmp_path)

    assert result.stderr == ""
    assert Experiment(tmp_path / "run").seconds_in("computing") == about(0.1)
