"""The cache of plans and their server, with a client of the tests' own in place of the agent."""
import contextlib
import fcntl
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness import HOTLOOP, PROGRAMS, ROOT, execute, hotloop
from test_status_line import Shell

VERSION = int(re.search(r"PLAN_VERSION = (\d+)", (ROOT / "src/format/plan.h").read_text())[1])

CLIENT = [sys.executable, "-SI", PROGRAMS / "ask_for_plans.py"]


@pytest.fixture(scope="module")
def program(compile_program):
    return compile_program("counts.c", "-lm", "-fopenmp")


@pytest.fixture(scope="module")
def bare(compile_program):
    """Runs a command without the agent, and takes none itself."""
    return compile_program("without_preload.c", "-static")


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache/hotloop/plans"


@pytest.fixture
def ask(record, bare, cache, compile_program):
    """Nothing is sampled, not even from outside, and only what is asked for is planned."""
    def run(*files, version=VERSION, under=(), **how):
        experiment = record(bare, *CLIENT, version, *files, under=[*under, compile_program("deny.c"), "tracing"], **how)
        experiment.answers = [json.loads(line) for line in experiment.result.stdout.splitlines()]
        return experiment

    return run


@contextlib.contextmanager
def held_up(plan):
    """As if another hotloop had been stopped while it made PLAN."""
    plan.unlink()
    with open(f"{plan}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def eventually(condition):
    deadline = time.monotonic() + 20
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return result


def children(pid):
    return [int(word) for word in execute("pgrep", "-P", pid).stdout.split()]


def test_a_plan_is_made_once_for_all_copies_of_a_file(ask, program, cache, tmp_path):
    first, = ask(program).answers
    second, = ask(shutil.copy(program, tmp_path / "copy")).answers
    assert first["verdicts"][-1] == "granted" and second["verdicts"] == ["granted"]
    assert second["digest"] == first["digest"]
    plan, = cache.iterdir()
    assert plan.stat().st_mode & 0o777 == 0o400 and cache.stat().st_mode & 0o777 == 0o700


def test_a_stripped_file_has_a_plan_of_its_own(ask, program, cache, tmp_path):
    execute("strip", "-o", tmp_path / "stripped", program)
    ask(program, tmp_path / "stripped")
    assert len(list(cache.iterdir())) == 2


@pytest.mark.parametrize("is_large", [False, True])
def test_every_byte_counts_in_a_small_file_and_without_a_build_id(is_large, ask, program, cache, tmp_path):
    original = tmp_path / "original"
    execute("objcopy", *["--remove-section=.note.gnu.build-id"] * is_large, program, original)
    content = bytearray(original.read_bytes() + bytes(is_large << 20))
    original.write_bytes(content)
    place = content.index(b"GCC: (")
    assert 4096 < place < len(content) - 4096
    content[place] = ord("g")
    (tmp_path / "changed").write_bytes(content)
    ask(original, shutil.copy(original, tmp_path / "same"), tmp_path / "changed")
    assert len(list(cache.iterdir())) == 2


def test_hotloops_that_start_at_once_plan_once(ask, program, cache):
    with ThreadPoolExecutor(4) as pool:
        runs = list(pool.map(lambda _: ask(*[program] * 20), range(4)))
    plan, = cache.iterdir()
    assert [answer["inode"] for run in runs for answer in run.answers] == [plan.stat().st_ino] * 80


def flip_a_bit(plan):
    content = bytearray(plan.read_bytes())
    content[len(content) // 2] ^= 1
    plan.write_bytes(content)


def make_stale(plan):
    content = plan.read_bytes()
    plan.write_bytes(content[:8] + (VERSION - 1).to_bytes(4, "little") + content[12:])


DAMAGE = {
    "a flipped bit": flip_a_bit,
    "another version": make_stale,
    "truncated": lambda plan: os.truncate(plan, 5000),
    "empty": lambda plan: os.truncate(plan, 0),
    "open to all": lambda plan: plan.chmod(0o666),
    "a fifo": lambda plan: (plan.unlink(), os.mkfifo(plan)),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_plan_is_made_again(damage, ask, program, cache):
    whole, = ask(program).answers
    plan, = cache.iterdir()
    content = plan.read_bytes()
    plan.chmod(0o600)
    DAMAGE[damage](plan)
    assert ask(program).answers[0]["digest"] == whole["digest"]
    assert plan.stat().st_mode & 0o777 == 0o400 and plan.read_bytes() == content


def test_a_folder_that_others_may_write_is_not_used(ask, program, cache):
    cache.mkdir(parents=True)
    cache.chmod(0o777)
    assert ask(program).answers[0]["file"].startswith("/memfd:")
    assert not list(cache.iterdir())


@pytest.mark.parametrize("option, kept", [("noexec", 1), ("size=4k", 0), ("ro", 0)])
def test_a_cache_that_is_noexec_full_or_read_only(option, kept, ask, program, cache):
    cache.mkdir(parents=True, mode=0o700)
    script = f'mount -t tmpfs -o mode=700,{option} tmpfs "$0" && "$@" && ls "$0" > listing'
    run = ask(program, under=["unshare", "--map-root-user", "--mount", "sh", "-c", script, cache])
    assert run.answers[0]["file"].startswith("/memfd:")
    assert len((run.directory.parent / "listing").read_text().split()) == kept


def test_the_cache_of_another_user_is_not_used(record_confined, bare, program, confined_home, public_folder):
    client = shutil.copy(CLIENT[-1], public_folder)
    foreign = confined_home / "hotloop"
    if os.geteuid() == 0:
        (foreign / "plans").mkdir(parents=True)
    else:
        foreign.mkdir()
        (foreign / "plans").symlink_to("/usr")
    run = record_confined(bare, *CLIENT[:-1], client, VERSION, program)
    assert json.loads(run.result.stdout)["file"].startswith("/memfd:")


def test_without_a_cache_the_counts_are_the_same(record, program, tmp_path):
    (tmp_path / "file").touch()
    cached = record(program, 0.05).table("flops")
    uncached = record(program, 0.05, env={"XDG_CACHE_HOME": str(tmp_path / "file")}).table("flops")
    assert cached[-1]["flops"] > 0 and [row["flops"] for row in uncached] == [row["flops"] for row in cached]


def test_the_least_recently_used_plans_make_room(ask, program, cache):
    ask(program)
    used, = cache.iterdir()
    os.utime(used, (1, 1))
    for age, name in enumerate(["oldest", "older", "old"]):
        with open(cache / name, "w") as sparse:
            sparse.truncate(400 << 20)
        os.utime(cache / name, (10 + age, 10 + age))
    ask(program, shutil.which("true"))
    left = {path.name for path in cache.iterdir()}
    assert {used.name, "older", "old"} < left and "oldest" not in left


def test_strange_requests_are_refused(ask, program, tmp_path):
    (tmp_path / "empty").touch()
    (tmp_path / "cut").write_bytes(program.read_bytes()[:300])
    *strange, good = ask(tmp_path / "empty", tmp_path / "cut", __file__, tmp_path, "/dev/null", program).answers
    assert all(answer["verdicts"][-1] == "refused" and answer["reason"] for answer in strange)
    assert good["verdicts"][-1] == "granted"
    assert "another version" in ask(program, version=VERSION + 1).answers[0]["reason"]


def test_more_clients_and_files_than_descriptors(record, bare, program, cache, tmp_path):
    files = [shutil.copy(program, tmp_path / f"copy{i}") for i in range(40)]
    run = record(bare, "sh", "-c", 'for file; do $0 "$file" & done; wait',
                 " ".join(map(str, [*CLIENT, VERSION])), *files, under=["prlimit", "--nofile=48"],
                 env={"PYTHONUNBUFFERED": ""})
    assert run.result.stdout.count('"granted"') == 40


@pytest.mark.full
def test_a_stopped_planner_is_waited_for_only_so_long(ask, program, cache):
    ask(program)
    assert "waited for hotloop" not in " ".join(ask(program).result.stderr.split())
    with held_up(*cache.iterdir()):
        run = ask(program)
    assert run.answers[0]["verdicts"][:2] == ["pending", "pending"] and run.answers[0]["verdicts"][-1] == "granted"
    said = re.search(r"includes (\S+) s in which the program waited for hotloop", " ".join(run.result.stderr.split()))
    assert 3 <= float(said[1]) <= run.summary()["wall_s"] + 0.05


@pytest.mark.full
def test_the_wait_for_a_plan_is_no_part_of_the_elapsed_time(record, ask, program, cache):
    ask(program)
    plan, = cache.iterdir()
    record(program, 0.01)
    with ThreadPoolExecutor(1) as pool:
        with held_up(plan):
            running = pool.submit(record, program, 0.01)
            time.sleep(1.5)
        summary = running.result().summary()
    assert 0 < summary["elapsed_s"] < summary["wall_s"] - 0.5


def test_the_progress_line_leaves_the_programs_own_lines_alone(ask, bare, program, cache, tmp_path):
    ask(program)
    (tmp_path / "steps").write_text(
        f"seq 30; printf half; {shlex.join(map(str, [*CLIENT, VERSION, program]))} >/dev/null; echo ' and the end'")
    with Shell(tmp_path) as shell:
        with held_up(*cache.iterdir()):
            shell.type(f"'{HOTLOOP}' run '{bare}' sh steps\n")
            shell.wait_until(lambda: "planning" in shell.screen.display[-1])
            assert program.name in shell.screen.display[-1]
        shell.wait_for_the_end()
        first = shell.lines().index("1")
        assert shell.lines()[first:first + 31] == [*map(str, range(1, 31)), "half and the end"]
        assert not any("planning how" in line for line in shell.lines())


def test_a_crash_of_the_planner_costs_only_its_file(ask, bare, program, cache, tmp_path):
    ask(program)
    command = [HOTLOOP, "run", "-q", "--", bare, *CLIENT, str(VERSION), program]
    with held_up(*cache.iterdir()), subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE) as run:
        worker, = eventually(lambda: [grandchild for child in children(run.pid) for grandchild in children(child)])
        os.kill(worker, signal.SIGKILL)
        assert "crashed" in json.loads(run.stdout.read())["reason"]
    assert run.returncode == 0


def test_the_socket_is_private_and_goes_with_hotloop(record, tmp_path):
    (long := tmp_path / ("t" * 110)).mkdir()
    run = record("sh", "-c", 'echo $HOTLOOP_PLANNER; stat -c %a "${HOTLOOP_PLANNER%/*}"', env={"TMPDIR": str(long)})
    path, mode = run.result.stdout.split()
    assert mode == "700" and not Path(path).parent.exists()


def test_the_socket_goes_when_the_whole_job_is_killed(record):
    run = record("sh", "-c", 'test -S $HOTLOOP_PLANNER && echo $HOTLOOP_PLANNER; kill -9 0', status=-signal.SIGKILL)
    assert run.result.stdout
    eventually(lambda: not Path(run.result.stdout.strip()).parent.exists())


def test_flops_off_asks_no_planner_not_even_an_outer_one(record, cache):
    run = record("sh", "-c", 'echo "${HOTLOOP_PLANNER-none}"', options=["--flops", "OFF"], env={"HOTLOOP_PLANNER": "x"})
    assert run.result.stdout == "none\n" and not cache.exists()


@pytest.mark.parametrize("option, value", [("--flops", "of"), *(("--peak-gflops", v) for v in ("0", "nan", "1,5", ""))])
def test_a_wrong_value_is_refused_before_the_run(option, value, tmp_path):
    result = hotloop("run", option, value, "--", "echo", "ran", status=125, cwd=tmp_path)
    assert option in result.stderr and not result.stdout


def test_a_given_peak_stays_with_the_run_and_a_report_may_give_another(record, program):
    run = record(program, 0.05, options=["--peak-gflops", "12.5"])
    assert [row["peak_gflops"] for row in run.table("flops")[:2]] == [25, 12.5]
    assert [row["peak_gflops"] for row in run.table("flops", "--peak-gflops", "40")[:2]] == [80, 40]
