"""Crowds of threads, swarms of short lives and deep recursion: no time goes missing unsaid, and the cost is bounded."""
import re

import pytest

from harness import about, execute

ADDITIONS = 1000  # of each thread, child or level of field/extremes.c
MAX_FRAMES = 512


@pytest.fixture
def strain(record, compile_program):
    """Records a scene and checks what holds for all. The agent may add so many kB of memory, and of raw data."""
    def run(scene, count, memory_kb, disk_kb):
        command = [compile_program("field/extremes.c"), scene, count]
        run = record("prlimit", "--nofile=32", *command)
        plain = dict(re.findall(r"(\w+)=(\d+)", execute(*command).stdout))
        assert run.query("""SELECT sum(dp_flops) FROM counts JOIN functions ON functions.id = function_id
                            WHERE name = 'adding'""") == [(count * ADDITIONS,)]
        assert run.summary()["complete"]
        assert_time_is_accounted_for(run)
        for name in {"descriptors", "descriptors_in_crowd"} & plain.keys():
            assert run.truth[name] == int(plain[name])
        assert run.truth["peak_kb"] - int(plain["peak_kb"]) < memory_kb
        assert sum(file.stat().st_size for file in (run.directory / "raw").iterdir()) < disk_kb * 1024
        return run

    return run


def assert_time_is_accounted_for(run):
    missing = re.match(r"[\d.]+", run.warnings().get("missing-cpu-time", "0"))[0]
    in_rows = sum(row["time_s"] for row in run.table("function-times"))
    assert in_rows == pytest.approx(run.tree("run")[0]["cpu_s"], rel=0.01, abs=0.01)
    assert in_rows + float(missing) == pytest.approx(run.truth["cpu"], rel=0.1, abs=0.1)


def test_256_threads_at_once(strain):
    run = strain("crowd", 256, memory_kb=2048 + 256 * 64, disk_kb=1024)
    assert len(run.tree("thread")) == 257


@pytest.mark.full
def test_10000_short_threads(strain):
    run = strain("threads", 10_000, memory_kb=2048, disk_kb=1024)
    assert run.query("SELECT count(*) FROM threads") == [(10_001,)]


@pytest.mark.parametrize("count", [100, pytest.param(10_000, marks=pytest.mark.full)])
def test_short_processes(strain, count):
    run = strain("processes", count, memory_kb=2048, disk_kb=256 + 8 * count)
    assert run.query("SELECT count(*) FROM processes") == [(count + 1,)]


def test_deep_recursion_is_truncated_and_says_where(strain):
    run = strain("recursion", 100_000, memory_kb=2048, disk_kb=256)
    assert run.seconds_in("at_the_bottom") == about(run.truth["at_the_bottom"])
    assert set(run.stack_ends("at_the_bottom")) == {"too deep"}
    assert set(run.stack_ends("at_the_top")) == {None}
    assert f"more than {MAX_FRAMES} calls deep" in run.warnings()["deep-stacks"]
    assert "truncated-stacks" not in run.warnings()
