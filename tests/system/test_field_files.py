"""Recording when descriptors vanish, the disk fills, or the file system lacks a feature."""
import pytest

from harness import ON_A_SMALL_DISK, Experiment, about, hotloop

pytestmark = pytest.mark.usefixtures("either_flops")


def assert_loss_is_reported(run, cause):
    run.assert_sampled("at_first")
    assert run.summary()["lost_samples"] > 0
    assert any(cause in message for message in run.warnings().values())
    assert run.tree("run")[0]["cpu_s"] == about(run.truth["cpu"])


def test_a_program_that_closes_all_descriptors(record, compile_program, tmp_path):
    record(compile_program("field/closing_files.c")).assert_sampled("wandering")
    assert [path.read_bytes() for path in tmp_path.glob("own.*")] == [b"before after"] * 20


def test_the_disk_fills(compile_program, tmp_path, either_flops):
    result = hotloop("run", either_flops, "-o", "disk/run.hotloop", "--", compile_program("field/long_trace.c"),
                     "disk/filler", under=ON_A_SMALL_DISK, cwd=tmp_path)
    assert "No space left on device" in result.stderr or "disk is full" in result.stderr
    assert_loss_is_reported(Experiment(tmp_path / "run.hotloop", result), "No space left on device")


def test_the_trace_reaches_the_limit_on_file_size(record, compile_program):
    run = record("prlimit", "--fsize=32768", compile_program("field/long_trace.c"))
    assert_loss_is_reported(run, "File too large")


def test_a_program_that_may_write_no_file_at_all(record, compile_program):
    run = record("prlimit", "--fsize=0", compile_program("two_threads.c"), 0.1)
    assert set(run.truth) == {"in_first_thread", "in_second_thread"}


@pytest.mark.parametrize("feature", ["fallocate", "shared-mappings"])
def test_a_file_system_that_lacks_a_feature(record, compile_program, feature):
    run = record(compile_program("field/long_trace.c"), under=[compile_program("deny.c"), feature])
    run.assert_sampled("at_first", "wandering")
    assert run.summary()["lost_samples"] == 0
    assert run.summary()["complete"]


@pytest.mark.parametrize("feature", ["fallocate", "shared-mappings"])
def test_a_kill_loses_nothing_on_such_a_file_system(record, compile_program, feature):
    run = record(compile_program("field/sudden_end.c"), "kill", 0.3, under=[compile_program("deny.c"), feature],
                 status=None)
    run.assert_sampled("before_the_end")
