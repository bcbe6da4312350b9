"""hotloop report --loop and --function, on a program whose hot line, callers and threads are known."""
import csv
import io
import re
import shutil

import pytest

from harness import PROGRAMS, Experiment, about, execute, hotloop

TEXT = (PROGRAMS / "hot_line.c").read_text()
LINE = {found[1]: number for number, line in enumerate(TEXT.split("\n"), 1)
        if (found := re.search(r"mark: (\w+)", line))}
HOT = f"hot_line.c:{LINE['hot']}"
TABLES = ["about", "source", "assembly", "callers", "threads"]


def record_and_delete(folder, *flags, keep_source=True):
    """Only profile.db and the manifest are left. The hot line has a tab, an escape, markup and a CRLF."""
    work = folder / "work"
    work.mkdir()
    source = work / "hot_line.c"
    source.write_text(TEXT.replace("            x = shrink", "\t    x = shrink")
                      .replace("mark: hot */", "mark: hot \x1b[31m <b>|\t. */\r"))
    built = execute("gcc", "-O2", *flags, "-I", PROGRAMS, source, "-o", work / "hot_line")
    assert built.returncode == 0, built.stderr
    listing = execute("objdump", "-d", "--no-show-raw-insn", work / "hot_line").stdout
    if not keep_source:
        source.unlink()
    run = Experiment(folder / "run", hotloop("run", "-o", folder / "run", "--", work / "hot_line"))
    run.objdump = {f"0x{address}": name for address, name in re.findall(r"^ +(\w+):\t(\w+)", listing, re.MULTILINE)}
    shutil.rmtree(work)
    shutil.rmtree(run.directory / "raw")
    return run


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return record_and_delete(tmp_path_factory.mktemp("focus"), "-g")


def report(run, *arguments, **how):
    return hotloop("report", run.directory, *arguments, **how)


def hottest(rows):
    return max(rows, key=lambda row: row["samples"] or 0)


def test_inlined_code_is_charged_to_the_calling_line_and_shown_too(run):
    rows = run.table("source", "--loop", HOT)
    own = hottest([row for row in rows if not row["inlined"]])
    inlined = hottest([row for row in rows if row["inlined"]])
    assert (own["line"], inlined["line"], inlined["function"]) == (LINE["hot"], LINE["inlined"], "shrink")
    assert own["share_pct"] > 80 and own["text"].startswith("\t    x = shrink(x, by);")


@pytest.mark.parametrize("kind", ["loop", "function"])
def test_every_table_sums_to_the_row_of_the_loops_table(run, kind):
    for row in run.table("loops"):
        if row["kind"] == kind and row["function"] == "kernel":
            for table in TABLES[1:]:
                parts = run.table(table, f"--{kind}", row["id"])
                counted = [part["samples"] or 0 for part in parts if not part.get("inlined")]
                assert sum(counted) == row["samples"] > 0, table
            return
    pytest.fail(f"no {kind} of kernel")


def test_the_instructions_are_objdumps_and_nest(run):
    rows = run.table("assembly", "--function", "kernel")
    assert all(row["address"] in run.objdump for row in rows)
    divisions = [row for row in rows if run.objdump[row["address"]] == "divsd"]
    assert len(divisions) == 8
    assert all("divsd" in row["instruction"] and row["depth"] == 2 for row in divisions)
    assert hottest(rows)["depth"] == 2 and rows[0]["depth"] == 0


def test_callers_have_their_lines_and_times(run):
    rows = run.table("callers", "--loop", HOT)
    first, second = ([(row["function"], row["line"]) for row in rows if row["path"] == path] for path in (1, 2))
    assert first[1:5] == [("descend", LINE["bottom"]), *[("descend", LINE["recursion"])] * 2, ("main", LINE["main"])]
    assert second[1] == ("helper", LINE["helper"])
    assert [row["time_s"] for row in rows if row["depth"] == 0] == [about(0.6), about(0.2)]


def test_a_glance_at_the_callers_ends_at_main(run):
    glance, whole = (report(run, "--loop", HOT, "-t", "callers", *more).stdout for more in ([], ["--all"]))
    assert f"hot_line.c:{LINE['main']}" in glance and "_start" not in glance and "_start" in whole


def test_threads_come_slowest_first(run):
    rows = run.table("threads", "--loop", HOT)
    assert [row["time_s"] for row in rows] == [about(0.6), about(0.2)]
    assert rows[0]["tid"] == rows[0]["pid"] != rows[1]["tid"]


def test_a_recursive_caller_counts_once_on_the_line_of_its_call(run):
    rows = [row for row in run.table("source", "--function", "descend") if row["callee_samples"]]
    assert [(row["line"], row["callee_time_s"]) for row in rows] == [(LINE["bottom"], about(0.6))]
    assert {row["path"] for row in run.table("callers", "--function", "descend")} == {1}


def test_a_loop_has_several_names(run):
    facts = {row["fact"]: row["value"] for row in run.table("about", "--loop", HOT)}
    handle = re.match(r"Loop (\d+)", facts["Name"])[1]
    assert facts["Role"].startswith("innermost") and "8 divisions" in facts["Iteration"] and "-O2" in facts["Compiled"]
    for word in (handle, f" loop {handle} ", facts["ID"].upper()):
        assert run.table("about", "--loop", word)[0]["id"] == facts["ID"]


@pytest.mark.parametrize("width", [50, 80, 120])
def test_text_fits_the_terminal(run, width):
    text = report(run, "--function", "kernel", env={"COLUMNS": str(width)}).stdout
    assert max(map(len, text.splitlines())) <= width
    assert re.findall(r"^(Source|Assembly|Callers|Threads)$", text, re.MULTILINE) == [t.title() for t in TABLES[1:]]


def test_source_text_stays_text(run):
    text, markdown, data = (report(run, "--loop", HOT, "-t", "source", "-f", form).stdout
                            for form in ("text", "md", "csv"))
    assert all("\\x1b[31m" in shown and not re.search("[\x1b\t]", shown) for shown in (text, markdown, data))
    assert "\\x09" not in text and "\\x0d" not in text and "&lt;b>\\|" in markdown
    assert str(LINE["hot"]) in [row["line"] for row in csv.DictReader(io.StringIO(data))]


def test_many_matches_are_listed_and_data_has_them_all(run):
    text = report(run, "--function", "*e*").stdout
    assert re.search(r"Matches.*kernel.*descend.*Only the first", text, re.DOTALL) and text.count("\nCallers\n") == 1
    names = [row["value"] for row in run.table("about", "--function", "*e*") if row["fact"] == "Name"]
    assert names[0] == "kernel" and {"descend", "helper"} < set(names)
    assert report(run, "--function", "*e*", "--all").stdout.count("\nCallers\n") == len(names)


@pytest.mark.parametrize("arguments, status, words", [
    (["--function", "kernal"], 1, "did you mean 'kernel'?"),
    (["--function", "DESC"], 1, "descend"),
    (["--function", "shrink"], 1, "--function 'kernel'"),
    (["--function", "nothing like it"], 1, "--table loops lists"),
    (["--loop", "99999999999999999999"], 1, "the hottest is"),
    (["--loop", "hot_line+0x1"], 1, "the hottest is"),
    (["--loop", ""], 1, "the hottest is"),
    (["--loop", "1", "--function", "main"], 2, "give one of them"),
    (["--loop", "1", "--format", "csv"], 2, "source, assembly"),
    (["--table", "source"], 2, "--loop or --function"),
])
def test_a_wrong_request_says_what_to_do_and_keeps_the_file(run, tmp_path, arguments, status, words):
    earlier = tmp_path / "report.txt"
    earlier.write_text("earlier")
    assert words in report(run, *arguments, "-o", earlier, status=status).stderr
    assert earlier.read_text() == "earlier"


def test_by_source_a_loop_is_all_of_its_versions(compile_program, record):
    run, place = record(compile_program("hot_line.c", "-O3")), f"hot_line.c:{LINE['versions']}"
    apart, merged = (run.table("threads", "--loop", place, *more) for more in ([], ["--by-source"]))
    assert len({row["id"] for row in apart if row["samples"]}) == 2 and len({row["id"] for row in merged}) == 1
    assert sum(row["samples"] for row in merged) == sum(row["samples"] for row in apart)
    code = " ".join(row["instruction"] for row in run.table("assembly", "--loop", apart[0]["id"], "--by-source"))
    assert "mulps" in code and "mulss" in code


@pytest.mark.full
def test_without_debug_information_there_is_assembly_and_a_remedy(tmp_path):
    text = report(record_and_delete(tmp_path), "--function", "kernel").stdout
    assert "`-g`" in text and "divsd" in text


@pytest.mark.full
def test_the_remedy_for_a_missing_source_works(tmp_path):
    run = record_and_delete(tmp_path, "-g", keep_source=False)
    assert "--source-dir" in report(run, "--loop", HOT).stdout
    assert hottest(run.table("source", "--loop", HOT))["line"] == LINE["hot"]
    assert "x = shrink(x, by);" in report(run, "--loop", HOT, "--source-dir", PROGRAMS).stdout


def test_cold_stretches_are_folded_unless_all(run):
    count = len(run.table("assembly", "--function", "kernel"))
    glance, whole = (report(run, "--function", "kernel", "-t", "assembly", *more).stdout for more in ([], ["--all"]))
    folded = sum(map(int, re.findall(r"(\d+) instructions", glance)))
    shown, everything = (len(re.findall(r"^[^x\n]*0x[0-9a-f]+  ", text, re.MULTILINE)) for text in (glance, whole))
    assert folded > 0 and shown + folded == everything == count
