"""How the agent gets plans and applies them, and when it leaves a module or a process alone."""
import contextlib
import os
import shutil
import socket
import threading
import time

import pytest

from harness import execute

WORK, PREPARE = 2000, 1000  # the operations of one step of programs/applying/steps.c, and of a constructor


@pytest.fixture
def steps(compile_program):
    return compile_program("applying/steps.c", "-no-pie", "-pthread", "-ldl")


@pytest.fixture
def library(compile_program):
    return compile_program("applying/library.c", "-shared", "-fPIC", name="libwork.so")


@pytest.fixture
def same(record):
    """Records a command, which must print what it prints without hotloop."""
    def run(*command, **how):
        plain, run = execute(*command), record(*command, **how)
        assert (plain.returncode, plain.stdout) == (0, run.result.stdout), plain.stderr
        return run

    return run


def flops(run):
    return dict(run.query("""
        SELECT name, sum(dp_flops) FROM counts JOIN functions ON functions.id = function_id
        WHERE name IN ('work', 'own_work', 'prepare') GROUP BY name HAVING sum(dp_flops) > 0"""))


def process_refusals(run):
    return " ".join(reason for reason, in run.query("SELECT refusal FROM processes WHERE refusal IS NOT NULL"))


def module_refusals(run):
    rows = run.query("""SELECT path, process_modules.refusal FROM process_modules JOIN modules ON modules.id = module_id
                        WHERE process_modules.refusal IS NOT NULL""")
    return {os.path.basename(path): reason for path, reason in rows}


def test_library_is_counted_from_its_constructor_on_each_time_it_is_loaded(same, steps, library):
    once = same(steps, library, "work", "close", "copies")
    often = same(steps, *[library, "work", "close"] * 50, "copies")
    assert flops(once) == {"work": WORK, "prepare": PREPARE}
    assert flops(often) == {"work": 50 * WORK, "prepare": 50 * PREPARE}
    assert often.truth["copies"] == once.truth["copies"]


def test_code_is_relocated_when_its_place_is_taken(same, steps, library):
    run = same(steps, library, "work", "close-and-squat", library, "work")
    assert run.truth["squatted"] == 1
    assert flops(run) == {"work": 2 * WORK, "prepare": 2 * PREPARE}


def test_copies_leave_the_stack_its_room(same, steps, library):
    tight = ["prlimit", f"--stack={2000 << 20}", "setarch", "--addr-no-randomize"]
    run = same(*tight, steps, library, "work", "deep-stack")
    assert flops(run)["work"] == WORK


def test_more_libraries_at_once_than_descriptors(same, steps, library, compile_program, tmp_path):
    twins = [shutil.copy(library, tmp_path / f"libtwin{i}.so") for i in range(10)]
    parent = compile_program("applying/library.c", "-shared", "-fPIC", "-Wl,--no-as-needed", *twins,
                             name="libparent.so")
    assert flops(same(steps, "few-descriptors", parent, "work")) == {"work": WORK, "prepare": 11 * PREPARE}


def test_samples_in_a_copy_belong_to_the_original(record, steps, library):
    run = record(steps, library, "long-work")
    assert flops(run)["work"] == 100000 * WORK
    assert run.seconds_in("work") > 0.6 * run.tree("run")[0]["cpu_s"]
    assert list(run.stack_ends("work")) == [None]


def test_program_sees_no_descriptor_error_or_interruption(same, steps, library, tmp_path):
    run = same(steps, "descriptors", "interruptions", library, "work", "descriptors",
               env={"XDG_CACHE_HOME": str(tmp_path / "empty")})
    assert flops(run)["work"] == WORK


def test_counting_survives_fork_and_an_exec_without_environment(same, steps, library):
    run = same(steps, "own-work", "fork", library, "work", "exec-bare", "environment", "own-work", "exec-bare",
               "environment", library, "work")
    assert "no environment" in run.result.stdout
    assert flops(run) == {"own_work": 2 * WORK, "work": 2 * WORK, "prepare": 2 * PREPARE}


def test_plans_on_a_noexec_mount_are_copied(record, steps, library, tmp_path):
    mount = ["unshare", "--map-root-user", "--mount", "sh", "-c", 'mount -t tmpfs -o noexec none "$0" && exec "$@"']
    (tmp_path / "cache").mkdir()
    run = record(steps, "own-work", library, "work", under=[*mount, tmp_path / "cache"],
                 env={"XDG_CACHE_HOME": str(tmp_path / "cache")})
    assert flops(run) == {"own_work": WORK, "work": WORK, "prepare": PREPARE}


def test_breakpoint_leaves_all_of_its_module_unpatched(same, steps, library):
    run = same(steps, "exec-with-breakpoint", "own-code", "own-work", library, "work")
    assert run.truth["spare"] == "cc"
    assert flops(run) == {"work": WORK, "prepare": PREPARE}
    assert "differs from the file" in module_refusals(run)["steps"]


@pytest.mark.parametrize("loaded", ["at the start", "later"])
def test_program_that_uses_gs_is_left_alone(same, steps, compile_program, loaded):
    user = compile_program("applying/library.c", "-shared", "-fPIC", "-DUSES_GS", name="libgs.so")
    if loaded == "at the start":
        steps = compile_program("applying/steps.c", "-pthread", "-ldl", "-Wl,--no-as-needed", user)
    run = same(steps, "own-work", "busy-thread", user, "own-work", "work", "own-code", "fork", "own-work")
    assert "%gs" in process_refusals(run)
    assert "work" not in flops(run)


def test_program_that_only_sets_gs_gets_its_code_back(same, steps, library):
    run = same(steps, library, "busy-thread", "work", "set-gs", "work", "own-work", "own-code")
    assert "%gs" in process_refusals(run)


@pytest.mark.parametrize("policy", ["mdwe", "no-new-code"])
def test_process_that_forbids_new_code_is_left_alone(same, steps, library, policy):
    run = same(steps, policy, "exec", "own-work", library, "work", "own-code")
    assert "forbids new executable mappings" in process_refusals(run)
    assert flops(run) == {}


def test_sandbox_that_kills_for_a_socket_is_not_provoked(same, steps, library):
    run = same(steps, "own-work", "no-sockets", library, "work", "own-work")
    assert "seccomp" in module_refusals(run)[library.name]
    assert flops(run) == {"own_work": 2 * WORK}


@pytest.mark.parametrize("compiler, sanitizer", [("gcc", "address"), ("clang", "thread")])
def test_sanitized_program_is_left_alone(same, compile_program, compiler, sanitizer):
    run = same(compile_program("applying/steps.c", f"-fsanitize={sanitizer}", compiler=compiler), "own-work")
    assert "sanitizer" in process_refusals(run)
    assert flops(run) == {}


@pytest.mark.full
def test_gdb_stops_at_a_breakpoint_that_it_sets_late(record, steps, library):
    run = record("gdb", "-nx", "-batch", "-ex", "set breakpoint pending on", "-ex", "break work", "-ex", "run",
                 "-ex", "continue", "--args", steps, library, "work")
    assert "Breakpoint 1, work" in run.result.stdout and "exited normally" in run.result.stdout
    assert "debugger" in process_refusals(run)


@contextlib.contextmanager
def broken_planner(path, answer):
    """Listens at PATH, and gives ANSWER to every question before it hangs up; with None it only listens."""
    def serve():
        with contextlib.suppress(OSError):
            while answer is not None:
                with listener.accept()[0] as connection, contextlib.suppress(ConnectionError):
                    connection.recv(8192)
                    connection.send(answer)

    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
        listener.bind(str(path))
        listener.listen(64)
        server = threading.Thread(target=serve)
        server.start()
        try:
            yield
        finally:
            listener.shutdown(socket.SHUT_RDWR)
            server.join()


@pytest.mark.parametrize("answer", [b"", b"\xff" * 300, pytest.param(None, marks=pytest.mark.full)],
                         ids=["hangs up", "talks nonsense", "is silent"])
def test_broken_planner_costs_only_the_counts(same, steps, library, confined_home, answer):
    path, start = confined_home / "socket", time.monotonic()
    with broken_planner(path, answer):
        run = same("env", f"HOTLOOP_PLANNER={path}", steps, "own-work", "exec", "exec", "exec", "exec",
                   "interruptions", library, "work", "descriptors")
    assert time.monotonic() - start < 35, "one timeout of 10 s is enough"
    if answer is None:  # the first program to give up takes the socket away
        assert "out of reach" in process_refusals(run)
    else:
        assert module_refusals(run)["libwork.so"] == "the planner did not answer"
    assert flops(run) == {}
