"""profile.db as a user's script meets it, and as docs/schema.md describes it."""
import re

import pytest

from harness import PROGRAMS, ROOT, about

DOCUMENT = (ROOT / "docs" / "schema.md").read_text()


def documented(heading):
    section = DOCUMENT.split(f"\n### {heading}\n")[1].split("\n#")[0]
    return {table: columns.split(", ") for table, columns in re.findall(r"^\| `(\w+)` \|.*\| (.*) \|$", section, re.M)}


def stored(experiment):
    tables = [name for name, in experiment.query("SELECT name FROM sqlite_master WHERE type IN ('table', 'view')")]
    return {table: [row[1] for row in experiment.query(f"PRAGMA table_info({table})")] for table in tables}


def line_marked(mark):
    lines = (PROGRAMS / "hot_line.c").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if f"/* mark: {mark} */" in line)


def test_the_documented_tables_and_columns_are_the_stored_ones(record, record_build):
    for heading, experiment in (("A run", record("true")), ("A build", record_build("true"))):
        assert stored(experiment) == documented("Every profile") | documented(heading)
        assert experiment.query("PRAGMA user_version") == [(2,)]


def test_the_documented_queries_give_what_the_program_did(record, compile_program):
    experiment = record(compile_program("hot_line.c", "-pthread"))
    lines, processes, loops = map(experiment.query, re.findall(r"```sql\n(.*?)```", DOCUMENT, re.DOTALL))

    path, line, text, _ = lines[0]
    assert path.endswith("hot_line.c") and line == line_marked("inlined") and "x / by / by" in text
    assert [(rank, seconds) for rank, _, seconds in processes] == [(None, about(0.6 + 0.3))]
    _, first_line, _, trips, vector_pct = next(row for row in loops if row[0].startswith("kernel"))
    assert (first_line, trips, vector_pct) == (line_marked("inner"), 100000, 0)

    assert experiment.query("PRAGMA foreign_key_check") == []
    (cpu_ns,), = experiment.query("SELECT sum(cpu_ns) FROM threads")
    assert cpu_ns / 1e9 == pytest.approx(experiment.tree("run")[0]["cpu_s"])
