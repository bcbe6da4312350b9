"""hotloop replaces and deletes only what it wrote, and only when nothing records into it any more."""
import contextlib
import os
import signal
import subprocess

import pytest

from harness import HOTLOOP, MPIRUN, UNPRIVILEGED, Experiment, hotloop

KINDS = pytest.mark.parametrize("kind", ["run", "build"])


@contextlib.contextmanager
def live(kind, directory, launcher=()):
    command = [*launcher, HOTLOOP, kind, "-q", "-o", directory, "--", "sh", "-c", "echo ready; read line; exit 0"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "ready\n"
        yield process
        process.communicate("\n", 60)


def assert_refused(kind, directory, reason):
    result = hotloop(kind, "-o", directory, "--force", "--name", "second", "echo", "ran", status=125)
    assert reason in result.stderr and result.stdout == ""


@KINDS
def test_force_spares_a_live_recording(kind, tmp_path):
    with live(kind, tmp_path):
        for second in "run", "build":
            assert_refused(second, tmp_path, "another hotloop is recording")
    assert Experiment(tmp_path).query("SELECT count(*) FROM warnings WHERE code = 'incomplete'") == [(0,)]
    assert "second" not in (tmp_path / "manifest.json").read_text()
    hotloop(kind, "-o", tmp_path, "--force", "true")


def test_force_spares_a_live_rank(tmp_path):
    with live("run", tmp_path, [*MPIRUN["mpich"], "-n", "1"]):
        assert_refused("run", tmp_path, "another hotloop is recording")
    hotloop("run", "-o", tmp_path, "--force", "true")
    assert not list(tmp_path.glob("raw/rank-*"))


def test_force_spares_a_program_that_outlives_its_hotloop(tmp_path):
    with live("run", tmp_path) as process:
        process.send_signal(signal.SIGKILL)
        process.wait()
        assert_refused("run", tmp_path, "still records into it")


THEIRS = ["report.html", "manifest.json", "profile.db", "raw/x", "raw/data.trace", "raw/a.peak", "raw/a.build",
          "raw/rank-0/field.dat", "raw/rank-0/manifest.json"]


@KINDS
def test_the_commands_files_stay_whatever_their_names(kind, public_hotloop, confined_home):
    def record(*arguments, **how):
        return hotloop(kind, "-o", ".", *arguments, program=public_hotloop, under=UNPRIVILEGED, cwd=confined_home,
                       **how)

    def assert_all_is_there(name):
        assert {path: (confined_home / path).read_text() for path in THEIRS} == dict.fromkeys(THEIRS, "theirs\n")
        assert name in (confined_home / "hotloop-manifest.json").read_text()
        assert (confined_home / "hotloop-report.html").exists() and (confined_home / "hotloop-profile.db").exists()
        assert hotloop("report", confined_home).stderr == ""

    result = record("--name=first", "sh", "-c", f"mkdir raw/rank-0; echo theirs | tee {' '.join(THEIRS)}")
    assert "hotloop-report.html" in result.stderr
    assert_all_is_there("first")
    first = set(confined_home.glob("raw/*-*.trace"))

    record("--force", "./missing", status=127)
    assert_all_is_there("first")
    assert set(confined_home.glob("raw/*-*.trace")) == first

    record("--force", "--name=second", "true")
    assert_all_is_there("second")
    assert not any(map(os.path.exists, first))
