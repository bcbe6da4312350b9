"""Names, lines and stacks of what unusual compilers and linker options make."""
import json

import pytest

from harness import PROGRAMS, hotloop, output_of


def rows_of(binary):
    result = hotloop("loops", binary, "--format", "json")
    assert "cannot read" not in result.stderr
    return json.loads(result.stdout)["rows"]


@pytest.mark.parametrize("compiler, linker", [("gcc -fno-ipa-icf", "gold"), ("gcc -fno-ipa-icf", "lld"),
                                              ("clang", "gold"), ("clang", "mold")])
def test_a_folded_function_has_every_name_and_the_lines_of_the_first(compiler, linker, tmp_path):
    output_of(*compiler.split(), "-O2", "-g", "-ffunction-sections", f"-fuse-ld={linker}", "-Wl,--icf=all",
              PROGRAMS / "twins.c", "-o", tmp_path / "twins")
    function, loop, *_ = (row for row in rows_of(tmp_path / "twins") if "solve" in row["function"])

    assert (function["name"], function["symbol"], function["first_line"], loop["first_line"]) in [
        ("warm_up [also solve]", "warm_up", 2, 4), ("solve [also warm_up]", "solve", 9, 11)]


def test_a_folded_function_answers_to_either_name(compile_program, record):
    run = record(compile_program("twins.c", "-ffunction-sections", "-fuse-ld=lld", "-Wl,--icf=all", compiler="clang"))

    for name in ("warm_up", "solve"):
        assert "warm_up [also solve]" in hotloop("report", run.directory, "--function", name).stdout


def test_stacks_lead_through_a_library_without_eh_frame_hdr(record, tmp_path):
    output_of("gcc", "-O2", "-shared", "-fPIC", "-Dmain=work", "-Wl,--no-eh-frame-hdr", PROGRAMS / "twins.c",
              "-o", tmp_path / "libwork.so")
    (tmp_path / "main.c").write_text("int work(int, char **); int main(int c, char **v) { return work(c, v); }")
    output_of("gcc", tmp_path / "main.c", tmp_path / "libwork.so", "-o", tmp_path / "main")

    assert "GNU_EH_FRAME" not in output_of("readelf", "-l", tmp_path / "libwork.so")
    assert list(record(tmp_path / "main").stack_ends("solve")) == [None]


@pytest.mark.parametrize("compiler", ["gcc", "gcc -gz -gdwarf-4", "clang -grecord-command-line"])
@pytest.mark.parametrize("program", ["twins", "bin/twins"])
def test_dwo_files_are_found_by_a_relative_path(compiler, program, tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "objects").mkdir()
    output_of(*compiler.split(), "-O2", "-g", "-gsplit-dwarf", f"-ffile-prefix-map={tmp_path}=.", "-c",
              PROGRAMS / "twins.c", "-o", "objects/twins.o", cwd=tmp_path)
    output_of(*compiler.split(), "objects/twins.o", "-o", program, cwd=tmp_path)

    assert "-O2" in next(row for row in rows_of(tmp_path / program) if row["name"] == "solve")["compilation_options"]


def test_a_task_on_a_hidden_helper_thread_goes_under_its_opener(compile_program, record):
    run = record(compile_program("target_task.c", "-fopenmp", compiler="clang"))
    stacks = hotloop("export", run.directory, "--format", "folded", "-o", "-").stdout.splitlines()
    burning = [stack for stack in stacks if ";burn" in stack]

    assert burning and all("defer;" in stack and ";defer [omp task, target_task.c:12];" in stack for stack in burning)
    assert not any("[omp region" in stack for stack in stacks)


@pytest.mark.full
def test_a_region_of_flang_has_its_line(tmp_path):
    output_of("flang-new-19", "-O2", "-g", "-fopenmp", "-fPIC", "-c", PROGRAMS / "flang_region.f90", cwd=tmp_path)
    output_of("gcc", "-shared", "flang_region.o", "-o", "region.so", cwd=tmp_path)

    assert "relax_ [omp region, flang_region.f90:4]" in [row["name"] for row in rows_of(tmp_path / "region.so")]


@pytest.mark.full
def test_an_iterator_loop_of_rust_is_at_its_call(tmp_path):
    output_of("rustc", "-O", "-g", PROGRAMS / "iterators.rs", cwd=tmp_path)
    loops = {(row["function"], row["file"], row["first_line"], row["last_line"])
             for row in rows_of(tmp_path / "iterators")
             if row["kind"] == "loop" and row["function"] in ("iterators::dot", "iterators::each")}

    source = str(PROGRAMS / "iterators.rs")
    assert loops == {("iterators::dot", source, 4, 4), ("iterators::each", source, 9, 11)}
