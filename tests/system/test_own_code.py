"""Programs that read, copy, edit or generate code behave as without hotloop, and what is not counted has a reason."""
import re

import pytest

from harness import execute

WORK = 2000  # the operations of one call in programs/own_code/


@pytest.fixture
def same(record):
    def run(*command):
        plain, run = execute(*command), record(*command)
        assert (plain.returncode, plain.stdout) == (0, run.result.stdout), plain.stderr
        return run

    return run


@pytest.fixture
def changing(same, compile_program):
    return lambda scene: same(compile_program("own_code/changing.c"), scene)


def flops(run):
    return run.query("""SELECT sum(dp_flops) FROM counts JOIN functions ON functions.id = function_id
                        WHERE name = 'work'""")[0][0]


def refusals(run):
    return [reason for reason, in run.query("""
        SELECT refusal FROM processes WHERE refusal IS NOT NULL UNION
        SELECT process_modules.refusal FROM process_modules JOIN modules ON modules.id = module_id
        WHERE process_modules.refusal IS NOT NULL AND path NOT LIKE '%/ld-linux%'""")]


@pytest.mark.parametrize("scene, calls, left_out", [
    ("mapping", 2, []),
    ("fault", 3, []),
    ("fault-after-vfork", 3, []),
    ("copy", 2, ["generated at run time"]),
    ("harmless", 2, ["generated at run time"]),
])
def test_counting_goes_on_unnoticed(changing, scene, calls, left_out):
    run = changing(scene)
    assert (flops(run), refusals(run)) == (calls * WORK, left_out)
    assert "inexact-counts" not in run.warnings()


@pytest.mark.parametrize("scene", ["fault-and-escape", "fault-after-_Fork"])
def test_counts_that_may_be_wrong_are_flagged(changing, scene):
    assert "inexact-counts" in changing(scene).warnings()


@pytest.mark.parametrize("scene, reason", [
    ("edit", "changes its code"),
    ("edit-through-syscall", "changes its code"),
    ("edit-straight-in-libc", "changes its code"),
    ("map-straight-in-libc", "can change unseen"),
    ("edit-under-thread", "changes its code"),
    ("edit-without-files", "changes its code"),
    ("drop-pages", "changes its code"),
    ("copy-writable", "can change unseen"),
    ("gs", "uses %gs"),
    ("gs-writable", "can change unseen"),
    ("gs-through-alias", "can change unseen"),
    ("gs-by-system-call", "makes system calls"),
])
def test_patches_are_taken_back_in_time(changing, scene, reason):
    run = changing(scene)
    [refusal] = refusals(run)
    assert reason in refusal
    assert flops(run) == WORK


BUILDS = [(), pytest.param(("-O0",), marks=pytest.mark.full),
          pytest.param(("-fno-pie", "-no-pie"), marks=pytest.mark.full)]


@pytest.mark.parametrize("flags", BUILDS, ids=["pie", "unoptimized", "fixed"])
@pytest.mark.parametrize("way, counted, reason", [
    ("HARMLESS", WORK, None),
    ("HASHES_SECTION", WORK, None),
    ("HASHES_FUNCTION", None, None),
    ("HASHES_FILE", None, None),
    ("COMPARES_VARIABLE", None, None),
    ("HASHES_TABLE", None, None),
    ("HASHES_LOOKED_UP", None, "reads the code of its libraries"),
    ("HASHES_LIBRARY", None, "reads the code of its libraries"),
    ("HASHES_SEGMENTS", None, "reads the code of its libraries"),
    ("READS_THROUGH_PROC", None, "/proc/self/mem"),
    ("RAW_HANDLER", None, "installs signal handlers"),
    ("COMPUTED_CALL", None, "number is not known"),
])
def test_evidence_in_the_file_keeps_patches_away(same, compile_program, way, counted, reason, flags):
    run = same(compile_program("own_code/inspecting.c", f"-D{way}", "-lm", *flags))
    assert flops(run) == counted
    assert [reason in refusal for refusal in refusals(run)] == ([True] if reason else [])


def test_closures_of_libffi_do_not_cost_the_counts(same, compile_program):
    library = compile_program("applying/library.c", "-shared", "-fPIC", name="libwork.so")
    run = same("/usr/bin/python3", "-c", f"""import ctypes
ctypes.CFUNCTYPE(None)(lambda: print("called back"))()
ctypes.CDLL("{library}").work(ctypes.c_long(1000))""")
    assert (flops(run), refusals(run)) == (WORK, [])


def test_counters_take_little_address_space(record, compile_program):
    program, threads = compile_program("own_code/idle_threads.c"), 128
    counted, sampled = record(program, threads), record(program, threads, options=["--flops=off"])
    assert flops(counted) == threads * 200
    assert counted.truth["kilobytes"] - sampled.truth["kilobytes"] < 1024 + threads * 32


@pytest.mark.full
def test_counting_ends_before_the_mappings_do(record, compile_program):
    [refusal] = refusals(record(compile_program("own_code/idle_threads.c"), 5000))
    assert "more threads" in refusal


@pytest.mark.full
def test_code_that_was_only_compared_does_not_stay_resident(record):
    smaps = record("/usr/bin/python3", "-c", "import numpy; print(open('/proc/self/smaps').read())").result.stdout
    segments = re.findall(r"r-xp .*/libopenblas.*\n(?:.*\n)*?Rss: +(\d+)(?:.*\n)*?Anonymous: +(\d+)", smaps)
    resident_kb, patched_kb = (sum(map(int, column)) for column in zip(*segments))
    assert patched_kb > 10_000 and resident_kb - patched_kb < 4096
