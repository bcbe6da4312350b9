"""The file that ran has its names, lines and counts, whatever becomes of it before the run ends."""
import os
import shutil
import subprocess

import pytest

from harness import HOTLOOP, MPIRUN, Experiment, hotloop, record_ranks

SECONDS = 0.1


@pytest.fixture(scope="module")
def app(compile_program):
    return compile_program("brief_sum.c")


def assert_known(run, counted=True):
    run.assert_sampled("summing")
    assert not {"changed-binary", "unreadable-binary", "changed-plan"} & set(run.warnings())
    assert any("brief_sum.c:" in str(row) for row in run.table("loops") if row["kind"] == "loop")
    if counted:
        assert run.query("""SELECT sum(sp_flops) FROM counts JOIN functions ON functions.id = function_id
                            WHERE name = 'summing'""") == [(run.truth["sp_flops"],)]


def assert_known_from_raw_too(run, counted=True):
    assert_known(run, counted)
    (run.directory / "profile.db").unlink()
    assert_known(run, counted)


def copies(run):
    return sorted(path.name.split(".")[0] for path in run.directory.glob("raw/**/files.*/*"))


@pytest.mark.parametrize("flops", ["count", "off"])
@pytest.mark.parametrize("afterwards", ["rm t", "cat /bin/true > t", pytest.param("strip t", marks=pytest.mark.full)])
def test_a_program_that_is_gone_or_overwritten(app, record_confined, afterwards, flops):
    run = record_confined("sh", "-c", f"cp {app} t; ./t {SECONDS}; echo links=$(stat -c %h t); {afterwards}",
                          options=["--flops", flops])
    assert run.truth["links"] == 1 and copies(run) == ["t"]
    assert_known_from_raw_too(run, flops == "count")


@pytest.mark.parametrize("flags", [[], ["-Wl,--build-id=none"]])
def test_two_programs_under_one_name(compile_program, record, flags):
    first, second = (compile_program("brief_sum.c", f"-DNAME={name}", *flags) for name in ("one", "other"))
    run = record("sh", "-c", f"cp {first} t; ./t {SECONDS}; cp {second} t; ./t {2 * SECONDS}")
    run.assert_sampled("one", "other")
    assert copies(run) == ["t"]


def test_an_old_library_that_is_overwritten(compile_program, record, tmp_path):
    library = shutil.copy(compile_program("brief_sum.c", "-DLIBRARY", "-shared", "-fPIC", name="libsum.so"), tmp_path)
    os.utime(library, (1e9, 1e9))
    program = compile_program("brief_sum.c", "-DCALLER", f"-L{tmp_path}", "-lsum")
    run = record("sh", "-c", f"LD_LIBRARY_PATH=. {program} {SECONDS}; : > libsum.so")
    assert copies(run) == ["libsum"]
    assert_known_from_raw_too(run)


def test_ranks_keep_one_copy_between_them(app, tmp_path):
    shutil.copy(app, tmp_path / "t")
    script = f"cd {tmp_path}; ./t {SECONDS}; touch $PMI_RANK; [ -e 0 -a -e 1 ] && rm -f t; true"
    run = record_ranks(tmp_path / "out", [*MPIRUN["mpich"], "-n", "2"], True, "sh", "-c", script,
                       options=["--scratch", tmp_path / "scratch"])
    assert "summing" in run.functions() and copies(run) == ["t"]
    assert not list((tmp_path / "scratch").iterdir())


def test_no_system_file_is_copied_and_no_copy_outlasts_a_run_that_changes_nothing(app, tmp_path):
    result = hotloop("run", "-o", tmp_path, "sh", "-c", f"{app} 0.01 >&2; ls $HOTLOOP_RAW/files.loaded")
    assert [name.split(".")[0] for name in result.stdout.split()] == ["brief_sum"]
    assert not list(Experiment(tmp_path).directory.glob("raw/files.*"))


def test_a_static_program_that_is_removed_while_it_runs(compile_program, tmp_path):
    program = shutil.copy(compile_program("outside.c", "-static", "-pthread"), tmp_path)
    with subprocess.Popen([HOTLOOP, "run", "-q", "-o", tmp_path / "out", program, "prompted"], text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        said = process.stdout.readline() + process.stdout.readline()
        assert said.endswith("ready\n")
        os.unlink(program)
        said += process.communicate("\n")[0]
    Experiment(tmp_path / "out", subprocess.CompletedProcess((), 0, said, "")).assert_sampled("in_main", "in_thread")
