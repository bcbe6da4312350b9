"""hotloop stands in for its command: signals reach that once, and its status is the job's whatever befalls hotloop."""
import contextlib
import ctypes
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness import HOTLOOP, UNPRIVILEGED, execute, hotloop

KINDS = pytest.mark.parametrize("kind", ["run", "build"])
CATCHABLE = sorted(signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP, signal.SIGRTMAX})


@contextlib.contextmanager
def job(kind, folder, *command, program=HOTLOOP, under=()):
    """As a shell with job control starts it: in a process group of its own, which is not orphaned."""
    words = [*under, program, kind, "-q", "-o", folder / "out", "--", *command]
    with subprocess.Popen(list(map(str, words)), stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, cwd=folder,
                          preexec_fn=os.setpgrp) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)


def await_state(pid, states):
    deadline = time.monotonic() + 30
    while Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] not in states:
        assert time.monotonic() < deadline
        time.sleep(0.01)


def send_and_hear(process, send, numbers):
    for number in numbers:
        send(process.pid, number)
        assert process.stdout.readline() == f"{number:d} 0\n"


def assert_heard_nothing_more(process):
    """hotloop passes on the lower numbers first."""
    send_and_hear(process, os.kill, [signal.SIGRTMAX])
    assert process.wait(60) == 0


@pytest.mark.parametrize("numbers", [
    pytest.param([signal.SIGXCPU, signal.SIGPWR, signal.SIGRTMIN, signal.SIGABRT, signal.SIGWINCH, signal.SIGTSTP,
                  signal.SIGCONT, signal.SIGPIPE, signal.SIGCHLD], id="some"),
    pytest.param(CATCHABLE, id="all", marks=pytest.mark.full)])
@KINDS
def test_a_signal_to_hotloop_reaches_the_command(kind, numbers, compile_program, public_hotloop, confined_home):
    with job(kind, confined_home, compile_program("signal_log.c"), program=public_hotloop,
             under=UNPRIVILEGED) as process:
        assert process.stdout.readline() == "ready\n"
        send_and_hear(process, os.kill, numbers)
        assert_heard_nothing_more(process)
    assert (confined_home / "out" / "report.html").exists()


@KINDS
def test_a_signal_to_the_group_arrives_once(kind, compile_program, tmp_path):
    with job(kind, tmp_path, compile_program("signal_log.c")) as process:
        assert process.stdout.readline() == "ready\n"
        send_and_hear(process, os.killpg, [*CATCHABLE, signal.SIGRTMIN, signal.SIGRTMIN])
        assert_heard_nothing_more(process)


def test_queued_signals_keep_their_values(compile_program, tmp_path):
    with job("run", tmp_path, compile_program("signal_log.c")) as process:
        assert process.stdout.readline() == "ready\n"
        for value in range(5):
            assert ctypes.CDLL(None).sigqueue(process.pid, signal.SIGRTMIN, ctypes.c_void_p(value)) == 0
        assert [process.stdout.readline() for _ in range(5)] == [f"{signal.SIGRTMIN:d} {n}\n" for n in range(5)]
        assert_heard_nothing_more(process)


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@KINDS
def test_the_job_stops_and_continues_with_the_command(kind, send, tmp_path):
    with job(kind, tmp_path, "sh", "-c", "echo $$; read line; exit 3") as process:
        command = int(process.stdout.readline())
        send(process.pid, signal.SIGTSTP)
        await_state(process.pid, "T")
        assert os.WSTOPSIG(os.waitpid(process.pid, os.WUNTRACED)[1]) == signal.SIGTSTP
        await_state(command, "Tt")
        send(process.pid, signal.SIGCONT)
        process.communicate("\n", 60)
    assert process.returncode == 3


def test_no_helper_in_the_group_goes_by_the_name_of_hotloop(tmp_path):
    with job("run", tmp_path, "sh", "-c", "echo; read line") as process:
        process.stdout.readline()
        os.kill(process.pid, signal.SIGWINCH)
        deadline = time.monotonic() + 30
        while execute("pgrep", "-g", process.pid, "-f", "hotloop").stdout != f"{process.pid}\n":
            assert time.monotonic() < deadline
        assert execute("pgrep", "-g", process.pid, "hotloop").stdout == f"{process.pid}\n"


@pytest.mark.parametrize("limit", ["--fsize=0", "--fsize=4096", "--as=32000000", "--as=46000000", *(
    pytest.param(f"--as={kb * 1024}", marks=pytest.mark.full) for kb in range(24000, 72000, 3000))])
@KINDS
def test_under_a_tight_limit_the_status_is_the_commands_or_it_never_ran(kind, limit, compile_program, tmp_path):
    result = hotloop(kind, "--", "sh", "-c", f"{compile_program('one_thread.c')} 0.05; exit 7", cwd=tmp_path,
                     under=["prlimit", limit], status=None)
    assert (result.returncode, "computing" in result.stdout) in {(7, True), (125, False)}, result.stderr


def test_a_launcher_that_may_write_no_file_still_compiles(tmp_path):
    result = hotloop("launch", "sh", "-c", "exit 7", under=["prlimit", "--fsize=0"], status=7,
                     env={"HOTLOOP_OUTPUT": str(tmp_path / "out")})
    assert "File too large" in result.stderr


@KINDS
def test_a_command_outlasts_a_hotloop_that_runs_out_of_memory(kind, tmp_path):
    """It takes away all that hotloop may still allocate, and then gives it more to record."""
    script = "prlimit --pid $PPID --as=1; for i in $(seq 100); do /bin/true $(seq 2000); done; echo done; exit 7"
    result = hotloop(kind, "--", "sh", "-c", script, cwd=tmp_path, status=7)
    assert result.stdout == "done\n"
