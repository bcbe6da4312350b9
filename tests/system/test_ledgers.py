"""raw/ holds what decodes its counters, and the analysis never plans."""
import os
import shutil

import pytest

from harness import HOTLOOP, MPIRUN, Experiment, execute, hotloop
from promises import FIXTURES

# sum.c under release 0.1.0, with the plan that this left in the cache. The program itself is gone.
OLD = FIXTURES / "counted-0.1.0"
OLD_FLOPS = 100_000_000


@pytest.fixture(scope="module")
def program(compile_program):
    return compile_program("counts.c", "-lm")


def flops(run, module):
    return run.query("""SELECT sum(sp_flops + dp_flops) FROM counts JOIN functions ON functions.id = function_id
                        JOIN modules ON modules.id = module_id WHERE modules.name = ?""", module)[0][0]


def analyse_elsewhere(directory, monkeypatch, cache):
    monkeypatch.setenv("XDG_CACHE_HOME", str(cache))
    (directory / "profile.db").unlink(missing_ok=True)
    hotloop("report", directory)
    return Experiment(directory)


def test_raw_alone_gives_the_same_counts_and_nothing_is_planned(program, record, monkeypatch, tmp_path):
    run = record(program, 0.5, "triangle")
    before = [run.table(name) for name in ("loops", "not-counted")]
    again = analyse_elsewhere(run.directory, monkeypatch, tmp_path / "empty")

    assert flops(again, "counts") >= run.truth["triangle.dp"] > 0
    assert [again.table(name) for name in ("loops", "not-counted")] == before
    assert not list(tmp_path.glob("empty/hotloop/plans/*"))


def test_the_counts_outlive_a_killed_hotloop_and_an_ended_run_keeps_less(program, record, monkeypatch, tmp_path):
    result = execute(HOTLOOP, "run", "-o", tmp_path / "killed", "--", "sh", "-c",
                     '"$0" 0.1 triangle; kill -9 $PPID', program)
    killed = analyse_elsewhere(tmp_path / "killed", monkeypatch, tmp_path / "empty")
    whole, trimmed = (sum(file.stat().st_size for file in run.directory.glob("raw/*.ledger"))
                      for run in (killed, record(program, 0.1, "triangle")))

    assert result.returncode == -9
    assert killed.summary()["flops"] >= Experiment(killed.directory, result).truth["triangle.dp"] > 0
    assert 0 < trimmed < whole / 4


def test_ranks_share_one_ledger_for_each_file(program, record, tmp_path):
    execute(*MPIRUN["mpich"], "-np", 2, HOTLOOP, "run", "-o", tmp_path / "job", "--", program, 0.01, "triangle")
    alone = record(program, 0.01, "triangle")

    assert (sorted(str(file.relative_to(tmp_path / "job")) for file in tmp_path.glob("job/**/*.ledger"))
            == sorted(f"raw/{file.name}" for file in alone.directory.glob("raw/*.ledger")) != [])


def test_a_damaged_ledger_is_replaced_by_the_cache_or_else_gives_no_count(program, record, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    run = record(program, 0.1, "triangle")
    counted = flops(run, "counts")
    for file in run.directory.glob("raw/*.ledger"):
        file.write_bytes(file.read_bytes()[:-1] + b"\x55")

    assert flops(analyse_elsewhere(run.directory, monkeypatch, tmp_path / "cache"), "counts") == counted
    assert flops(analyse_elsewhere(run.directory, monkeypatch, tmp_path / "empty"), "counts") is None
    assert "changed-plan" in run.warnings()


def test_counters_of_the_first_release_are_decoded_by_its_plan(monkeypatch, tmp_path):
    old = shutil.copytree(OLD, tmp_path / "old")
    run = analyse_elsewhere(old / "run", monkeypatch, old / "cache")

    assert run.summary()["flops"] == OLD_FLOPS
    assert "changed-plan" not in run.warnings()
    assert os.listdir(old / "run/raw") == os.listdir(OLD / "run/raw")


def test_without_that_plan_the_flops_are_empty(monkeypatch, tmp_path):
    run = analyse_elsewhere(shutil.copytree(OLD / "run", tmp_path / "run"), monkeypatch, tmp_path / "empty")
    [warning] = [row for row in run.table("warnings") if row["code"] == "changed-plan"]

    assert run.summary().get("flops") is None
    assert "the host" in warning["remedy"] and "run again" in warning["remedy"]


def test_that_plan_is_not_evicted(record, monkeypatch, tmp_path):
    plans = shutil.copytree(OLD / "cache", tmp_path / "cache") / "hotloop/plans"
    plans.chmod(0o700)
    [old] = plans.iterdir()
    with open(plans / "huge", "w") as sparse:
        sparse.truncate(2 << 30)
    os.utime(old, (1, 1))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    record("true")

    assert old.exists() and not (plans / "huge").exists()
