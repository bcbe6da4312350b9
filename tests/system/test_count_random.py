"""Random programs do the same when they are counted, and the counts are those that they keep themselves."""
import itertools

import pytest

from harness import execute
from random_program import random_program

COMPILERS = ["gcc", "clang", "g++", "clang++"]
LEVELS = ["-O2", "-O0", "-O3 -funroll-loops -fno-pie -no-pie", "-Os", "-O1 -fcf-protection", "-O2 -s"]
BUILDS = [(compiler, level) for level, compiler in itertools.product(LEVELS, COMPILERS)]
QUICK = {0, 3, 10, 13}


@pytest.mark.parametrize("seed, compiler, level", [
    pytest.param(seed, *build, marks=[] if seed in QUICK else [pytest.mark.full]) for seed, build in enumerate(BUILDS)])
def test_same_output_and_exact_counts(compile_program, record, tmp_path, seed, compiler, level):
    source = tmp_path / ("random.cpp" if "++" in compiler else "random.c")
    source.write_text(random_program(seed))
    program = compile_program(source, "-w", *level.split(), compiler=compiler)

    plain, run = execute(program), record(program)

    assert plain.returncode == 0
    assert run.result.stdout == plain.stdout
    assert [row for row in run.table("not-counted") if row["module"] == "random"] == []
    flops = {row["precision"]: row["flops"] for row in run.table("flops")}
    assert run.truth["dp"] > 1000
    assert (flops["SP"], flops["DP"]) == (run.truth["sp"], run.truth["dp"])


def test_a_file_with_text_relocations_is_left_alone(compile_program, record):
    program = compile_program("counts.c", "-fno-pic", "-mcmodel=large", "-pie", "-Wl,-z,notext", "-lm")

    run = record(program, 2, "scale_add")

    assert run.result.stdout == execute(program, 2, "scale_add").stdout
    reasons = {row["reason"] for row in run.table("not-counted") if row["module"] == "counts"}
    assert reasons == {"it has text relocations"}
