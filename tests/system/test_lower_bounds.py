"""A total is called exact only if no arithmetic can be missing from it."""
import json

import pytest

from harness import execute, hotloop

ADDITIONS = 10_000_000


def total(run):
    return run.table("flops")[-1]


def missing(run):
    return [(row["function"], row["reason"], row["entries"]) for row in run.table("not-counted")]


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("flags", ["-fPIE -pie", "-fno-PIE -no-pie -fcf-protection"])
def test_switches_that_fall_through_are_counted_exactly(compiler, flags, compile_program, record):
    program = compile_program("switches.c", "-Wno-implicit-fallthrough", *flags.split(), compiler=compiler)
    run = record(program)
    kernels = {name: run.truth[name] for name in ("few", "many_in_a_loop", "duff")}
    counted = {name.split(".")[0]: row["inclusive_flops"] for name, row in run.functions().items()}

    assert run.result.stdout == execute(program).stdout
    assert {name: counted.get(name) for name in kernels} == kernels
    assert (total(run)["bound"], missing(run)) == ("exact", [])


def test_a_refused_function_that_never_ran_leaves_the_total_exact(compile_program, record):
    run = record(compile_program("refused.c"), "nothing")

    assert (total(run)["bound"], total(run)["flops"], run.summary()["flops_exact"]) == ("exact", ADDITIONS, 1)
    assert missing(run) == []
    assert "at least" not in hotloop("report", run.directory).stdout


def test_a_refused_function_without_a_sample_makes_it_a_lower_bound(compile_program, record):
    run = record(compile_program("refused.c"), "call")
    screen = hotloop("report", run.directory).stdout

    assert (total(run)["bound"], total(run)["flops"], run.summary()["flops_exact"]) == ("at least", ADDITIONS, 0)
    assert total(run)["counted_pct"] != 100
    assert missing(run) == [("crowded", "no room for a patch", 7)]
    assert "at least " in screen and "of counted FLOPs vectorized" in screen


def test_so_does_generated_code(compile_program, record):
    run = record(compile_program("refused.c"), "generate")

    assert (total(run)["bound"], total(run)["flops"]) == ("at least", ADDITIONS)
    assert [reason for _, reason, _ in missing(run)] == ["generated at run time"]


def test_so_does_an_exec_that_leaves_the_agent(compile_program, record):
    run = record(compile_program("refused.c"), "exec", compile_program("refused.c", "-static"), "nothing")

    assert (total(run)["bound"], total(run)["flops"]) == ("at least", ADDITIONS)
    assert "did not load the agent" in missing(run)[0][1]


def test_and_a_brief_static_child_that_has_no_trace(compile_program, record):
    spawn = "import os, sys; os.waitpid(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)"
    run = record("/usr/bin/python3", "-S", "-c", spawn, compile_program("refused.c", "-static"), "nothing")

    assert total(run)["bound"] == "at least" and "static" in run.warnings()["not-sampled"]


def test_a_loop_with_an_unknown_instruction_is_found_and_has_no_flops(compile_program, record):
    run = record(compile_program("refused.c"), "future")
    function, loop = (row for row in run.table("loops") if row["function"] == "from_the_future")

    assert missing(run) == [("from_the_future", "an instruction that hotloop does not know", 1)]
    assert loop["instructions"] == 5 and "1 unknown instruction" in hotloop("report", run.directory).stdout
    assert loop["exclusive_pct"] > 30
    assert [loop[key] for key in ("gflops", "flops", "iteration_flops", "vector_bits")] == [None] * 4
    assert (function["inclusive_flops"], total(run)["bound"]) == (None, "at least")


NEWER_THAN_THE_DECODER = {
    "vpdpbssd": "c4 e2 77 50 c2",
    "vpmadd52luq with VEX": "c4 e2 f5 b4 c2",
    "vaddbf16": "62 f5 75 48 58 c2",
    "mov $1, %r16d": "d5 10 b8 01 00 00 00",
    "movabs $1, %r16": "d5 18 b8 01 00 00 00 00 00 00 00",
    "imul 8(%r17), %r16": "d5 d8 af 41 08",
    "add $0x1234, %rax, %rdx": "62 f4 ec 18 81 c0 34 12 00 00",
    "shl $3, %eax, %edx": "62 f4 6c 18 c1 e0 03",
    "vaddpd (%r16), %zmm1, %zmm0": "62 f9 f5 48 58 00",
}


def test_each_new_encoding_is_one_instruction(tmp_path):
    functions = (f".type f{i}, @function; f{i}: .byte 0x{code.replace(' ', ', 0x')}; dec %rdi; jnz f{i}; ret\n"
                 for i, code in enumerate(NEWER_THAN_THE_DECODER.values()))
    (tmp_path / "new.s").write_text("".join(functions))
    assert execute("gcc", "-shared", "-nostdlib", "-o", "new.so", "new.s", cwd=tmp_path).returncode == 0

    rows = json.loads(hotloop("loops", tmp_path / "new.so", "--format", "json").stdout)["rows"]
    assert [row["instructions"] for row in rows if row["kind"] == "loop"] == [3] * len(NEWER_THAN_THE_DECODER)


def test_the_tables_among_the_code_of_openssl_leave_a_total_exact(record):
    run = record("/usr/bin/python3", "-S", "-c", "import _hashlib; _hashlib.openssl_sha256(b'x').digest()")

    assert run.query("SELECT 1 FROM modules WHERE name LIKE 'libcrypto%'")
    assert (total(run)["bound"], missing(run)) == ("exact", [])


def test_stripped_code_before_a_table_is_not_taken_for_a_part_of_it(compile_program, record):
    run = record(compile_program("field/before_a_table.c", "-s"))

    assert total(run)["bound"] == "at least" or total(run)["flops"] == 1
