"""The second engine: static executables and running processes, sampled through perf_event."""
import contextlib
import os
import signal
import subprocess
from pathlib import Path

import pytest

from harness import HOTLOOP, UNPRIVILEGED, Experiment, about, hotloop

PARANOIA = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())


@pytest.fixture
def static(compile_program):
    return compile_program("outside.c", "-static")


@pytest.fixture
def dynamic(compile_program):
    return compile_program("outside.c")


@contextlib.contextmanager
def started(*command):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(list(map(str, command)), text=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def read_until(stream, word):
    lines = []
    while not lines or word not in lines[-1]:
        lines.append(stream.readline())
        assert lines[-1], lines
    return "".join(lines)


@pytest.fixture
def waiting(dynamic):
    """A process of ours with two threads, which works when it is given a line."""
    with started(dynamic, "prompted") as process:
        read_until(process.stdout, "ready")
        yield process


@pytest.mark.parametrize("link", ["-static", "-static-pie"])
def test_a_static_program_with_a_thread_and_a_child(record, compile_program, link):
    run = record(compile_program("outside.c", link), "family")
    run.assert_sampled("in_main", "in_thread", "in_child")
    assert list(run.stack_ends("in_*")) == [None]
    assert run.query("SELECT count(*) FROM threads WHERE name = 'worker'") == [(1,)]
    summary = run.summary()
    assert (summary["processes"], summary["threads"], summary["complete"], summary["flops"]) == (2, 3, 1, None)
    assert "not-sampled" not in run.warnings()
    assert "sampled from outside" in run.result.stderr


def test_stacks_cross_a_signal_and_are_marked_beyond_the_copy(record, compile_program):
    run = record(compile_program("outside.c", "-static-pie"), "stacks")
    assert list(run.stack_ends("in_handler")) == [None]
    assert len(run.stack_ends("below_large_frame")) == 1 and None not in run.stack_ends("below_large_frame")
    run.assert_sampled("below_large_frame")


def test_short_threads_keep_their_time(record, static):
    run = record(static, "crowd")
    assert (run.summary()["threads"], run.summary()["cpu_s"]) == (301, about(run.truth["cpu"]))


def test_without_privileges_kernel_time_goes_to_no_other_function(public_hotloop, confined_home, static):
    directory = confined_home / "run.hotloop"
    run = Experiment(directory, hotloop("run", "-o", directory, static, "kernel", program=public_hotloop,
                                        under=UNPRIVILEGED, env={"XDG_CACHE_HOME": str(confined_home)}))
    run.assert_sampled("in_main")
    assert run.summary()["unsampled_s" if PARANOIA >= 2 else "kernel_s"] == about(run.truth["kernel"])
    assert ("user-mode-only" in run.warnings()) == (PARANOIA >= 2)


def test_the_rate_and_the_window_apply(record, static):
    run = record(static, "kernel", options=["--rate=1000", "--duration=0.15"])
    assert 0 < run.summary()["cpu_s"] <= 0.151
    assert run.summary()["samples"] == pytest.approx(1000 * run.summary()["cpu_s"], rel=0.2, abs=5)


def test_a_dynamic_child_is_left_to_the_agent(record, static, dynamic):
    run = record(static, "spawn", dynamic, "kernel")
    run.assert_sampled("in_main")
    assert run.summary()["processes"] == 2
    assert run.summary()["flops"] > 0


@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_a_static_program_in_a_script_gets_the_form_that_works(record, static, shell):
    run = record(shell, "-c", f"{static} stacks; true", options=["--flops=off"])
    assert any("hotloop run -o DIR -- ./app" in (row["remedy"] or "") for row in run.table("warnings"))


def test_a_static_program_runs_where_perf_event_is_forbidden(record_confined, static):
    run = record_confined(static, "stacks")
    assert run.truth["in_handler"] > 0
    assert "perf_event is forbidden" in run.warnings()["not-sampled"]
    assert "without -static" in run.result.stderr


def test_the_command_keeps_its_limit_on_descriptors(record, static):
    assert record(static, "stacks", under=["prlimit", "--nofile=100:"]).truth["files"] == 100


@pytest.mark.parametrize("ending", ["interrupt", "exit"])
def test_attaching_follows_old_and_new_threads(waiting, tmp_path, ending):
    directory = tmp_path / "run.hotloop"
    with started(HOTLOOP, "run", "-o", directory, "-p", waiting.pid) as profiler:
        read_until(profiler.stderr, "sampling process")
        print(file=waiting.stdin, flush=True)
        said = read_until(waiting.stdout, "done")
        profiler.send_signal(signal.SIGINT) if ending == "interrupt" else waiting.stdin.close()
        screen = profiler.communicate(timeout=60)[1]
    assert profiler.returncode == 0, screen
    waiting.stdin.close()
    assert waiting.wait(60) == 0
    run = Experiment(directory, subprocess.CompletedProcess((), 0, said, screen))
    run.assert_sampled("in_old_thread", "in_thread")
    assert list(run.stack_ends("in_*")) == [None]
    summary = run.summary()
    spent = run.truth["in_old_thread"] + run.truth["in_thread"]
    assert (summary["cpu_s"], summary["threads"], summary["exit_status"]) == (about(spent), 3, None)


def test_attaching_for_a_duration(waiting, tmp_path):
    hotloop("run", "-o", tmp_path / "run", "-p", waiting.pid, "--duration=0.2")
    assert 0.2 <= Experiment(tmp_path / "run").summary()["wall_s"] < 5
    assert waiting.poll() is None


def test_a_stuck_process_shows_where_it_waits(waiting, tmp_path):
    screen = hotloop("run", "-o", tmp_path / "run", "-p", waiting.pid, "--duration=0.5").stderr
    run = Experiment(tmp_path / "run")
    waits = {row["kind"]: row for row in run.table("waits")}
    assert "run_when_prompted" in waits["I/O"]["site"] and "Blocked in" in screen
    reader = max(run.tree("thread"), key=lambda row: row["io_wait_s"])
    assert reader["tid"] != waiting.pid
    assert reader["io_wait_s"] == pytest.approx(run.summary()["wall_s"], rel=0.25)


@pytest.mark.parametrize("through_exec", [False, True])
def test_a_static_program_shows_where_it_waits(record, compile_program, static, through_exec):
    command = [static, "spawn", compile_program("waits.c")] if through_exec else [compile_program("waits.c", "-static")]
    run = record(*command, "pipe", options=["--flops=off"])
    thread = next(row for row in run.tree("thread") if row["tid"] == run.truth["pid"])
    assert thread["io_wait_s"] == pytest.approx(run.truth["blocked"], rel=0.15, abs=0.05)
    wait = next(row for row in run.table("waits") if row["kind"] == "I/O")
    assert "receive" in wait["site"]


def test_a_refusal_names_its_cause_and_leaves_nothing(waiting, compile_program, tmp_path):
    def complaint(*arguments, under=()):
        return hotloop("run", "-p", *arguments, under=under, status=125, cwd=tmp_path).stderr

    assert "perf_event is forbidden" in complaint(waiting.pid, under=[compile_program("deny.c"), "tracing"])
    assert "`ulimit -n` is 20" in complaint(waiting.pid, under=["prlimit", "--nofile=20"])
    assert f"-p {waiting.pid}" in complaint(max({*os.listdir(f"/proc/{waiting.pid}/task")} - {str(waiting.pid)}))
    assert "there is none" in complaint(2**30)
    assert "both -p and a command" in complaint(waiting.pid, "true")
    assert list(tmp_path.iterdir()) == []


def verdicts(result):
    return {line[4:31].strip(): line[:2] for line in result.stdout.splitlines() if line[0] != " "}


def test_the_doctor_tells_what_is_denied(compile_program, tmp_path):
    def denied(what):
        result = hotloop("doctor", under=[compile_program("deny.c"), what], cwd=tmp_path)
        return {name for name, verdict in verdicts(result).items() if verdict == "NO"} - {"the C library"}

    assert denied("tracing") == {"static programs, and -p", "tracing builds"}
    assert "working directory" in denied("shared-mappings")
    assert list(tmp_path.iterdir()) == []


def test_the_doctor_fails_where_nothing_can_be_sampled(tmp_path):
    result = hotloop("doctor", under=["prlimit", "--sigpending=0"], cwd=tmp_path, status=1)
    assert verdicts(result)["sampling"] == "NO"
    assert "`ulimit -i` is 0" in result.stdout
