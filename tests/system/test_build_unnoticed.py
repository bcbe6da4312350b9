"""A test inside a build cannot tell that the build is traced, and what is not traced is measured all the same."""
import os
import shutil
import sys
from pathlib import Path

import pytest

from harness import AS_NOBODY, execute, hotloop

PROGRAMS = Path(__file__).parents[1] / "programs"
CHECKS = ["status", "epoll", "sigwait", "traceme", "attach", "shell", "parent"]
SLOW_SOURCE = "#include <iostream>\n#include <map>\nstd::map<int, int> table;\n"


@pytest.fixture
def step(compile_program):
    return compile_program("build_step.c", "-pthread", "-static")


@pytest.fixture
def build_as_user(public_hotloop, confined_home):
    def build(*command, **options):
        return hotloop("build", "--force", "--", *command, program=public_hotloop, cwd=confined_home,
                       under=AS_NOBODY if os.geteuid() == 0 else [], **options)
    return build


@pytest.mark.parametrize("check", CHECKS)
def test_a_test_passes_as_a_step_and_as_the_command(build_as_user, compile_program, confined_home, check):
    shutil.copy(compile_program("tracer_test.c"), confined_home / "test")
    (confined_home / "Makefile").write_text(f"check:\n\t./test {check}\n\tenv ./test {check} && :\n")
    build_as_user("make")
    build_as_user("./test", check)


@pytest.mark.parametrize("script", [
    "while read key value; do [ $key != TracerPid: ] || exit $value; done </proc/self/status",
    "grep -q 'Tracer...:.0$' /proc/$$/status && :",
    "grep -q 'Tracer...:.0$' /proc/self/status && :",
], ids=["builtins", "parent", "self"])
def test_a_script_finds_no_tracer(record_build, tmp_path, script):
    (tmp_path / "check.sh").write_text(script.replace("exit $value", "exit $((value != 0))"))
    (tmp_path / "Makefile").write_text("check:\n\tsh check.sh\n")
    assert [job["exit_status"] for job in record_build("make").table("jobs")] == [0]


@pytest.mark.parametrize("bits, mode", [(64, 0o4711), (32, 0o4755), (32, 0o4711)])
def test_any_set_uid_step_has_its_privileges(build_as_user, step, confined_home, bits, mode):
    """Only root can give the program to another user. For anyone else, it must at least run as it would."""
    program, user = confined_home / "step", os.geteuid() or 65533
    if bits == 64:
        shutil.copy(step, program)
    else:
        execute("gcc", "-m32", "-nostdlib", "-static", PROGRAMS / "effective_user_32.S", "-o", program)
    os.chown(program, user, -1)
    program.chmod(mode if os.geteuid() == 0 else mode & ~0o600)
    expected = f"{user} last kept\n0\n" if bits == 64 else f"{(user + 3) % 256}\n"
    assert build_as_user("sh", "-c", "WORD=kept ./step whoami last; echo $?").stdout.startswith(expected)


def test_unknown_programs_have_their_exact_cost_and_status(record_build, step, tmp_path):
    """They end too soon for a poll, and so close together that their SIGCHLDs merge."""
    names = [f"t{number}" for number in range(12)]
    (tmp_path / "Makefile").write_text(f"all: {' '.join(names)} failure\n{' '.join(names)}:\n\t{step} hold 8 0\n"
                                       "failure:\n\t-sleep never\n")
    jobs = record_build("make", "-j4").table("jobs")
    assert sorted(job["exit_status"] for job in jobs) == [0] * 12 + [1]
    assert [job["max_rss_mb"] for job in jobs if job["exit_status"] == 0] == [pytest.approx(8.7, abs=0.7)] * 12
    assert all(job["user_s"] + job["sys_s"] > 0 for job in jobs)


def test_a_build_script_has_its_shortest_jobs(record_build):
    build = record_build(sys.executable, "-c", "import subprocess\nfor _ in range(10): subprocess.run('true')")
    assert [0.3 < job["max_rss_mb"] < 3 for job in build.table("jobs")] == [True] * 10
    assert "polled-jobs" not in build.warnings()


def test_tracing_resumes_beneath_an_unknown_program(record_build, tmp_path):
    (tmp_path / "Makefile").write_text(
        f"outer:\n\t{sys.executable} -c 'import subprocess; subprocess.run([\"make\", \"inner\"])'\n"
        "inner:\n\t@until grep -q 'Tracer...:.[1-9]' </proc/$$PPID/status; do :; done\n" + "\t@/bin/true\n" * 20)
    jobs = record_build("make", timeout=20).table("jobs")
    assert sum(job["command"] == "/bin/true" for job in jobs) == 20


def test_an_orphan_goes_where_it_would(record_build):
    script = "import os, time\nparent = os.getpid()\nif os.fork(): os._exit(0)\n" \
             "while os.getppid() == parent: time.sleep(0.001)\nprint(os.getppid())"
    command = ["sh", "-c", f"{sys.executable} -Sc '{script}' | cat"]
    assert record_build(*command).result.stdout.split()[0] == execute(*command).stdout.strip()


@pytest.mark.parametrize("script", [[], ["sh", "-c", '"$@"; exit', "sh"]], ids=["command", "step"])
def test_a_build_server_cold_and_warm(record_build, tmp_path, script):
    tool = [*script, sys.executable, "-S", PROGRAMS / "build_server.py"]
    for name in "ab":
        (tmp_path / f"{name}.cpp").write_text(SLOW_SOURCE)
    try:
        cold = record_build(*tool, "g++ -c a.cpp", "g++ -c b.cpp")
        compiles = [job for job in cold.table("jobs") if job["kind"] == "compile"]
        assert [Path(job["source"]).name for job in compiles] == ["a.cpp", "b.cpp"]
        assert all(job["user_s"] > 0.05 and job["max_rss_mb"] > 30 for job in compiles)
        assert "work-outside-build" not in cold.warnings()
        shutil.rmtree(cold.directory)
        assert "work-outside-build" in record_build(*tool, "g++ -c a.cpp", "sleep 0.4").warnings()
    finally:
        execute(*tool, "exit", cwd=tmp_path)
