"""profile.db as a user's script meets it."""
import re
import sqlite3

import pytest

from harness import ROOT

QUERIES = re.findall(r"```sql\n(.*?)```", (ROOT / "docs" / "schema.md").read_text(), re.DOTALL)
BUSY_SHELL = "i=0; while [ $i -lt 150000 ]; do i=$((i + 1)); done"


def test_the_documented_queries_run_and_the_facts_agree_with_the_tables(record):
    experiment = record("sh", "-c", BUSY_SHELL)
    database = sqlite3.connect(experiment.directory / "profile.db")

    assert len(QUERIES) >= 3
    for query in QUERIES:
        assert database.execute(query).fetchall(), query
    assert database.execute("PRAGMA foreign_key_check").fetchall() == []
    (cpu_ns,) = database.execute("SELECT sum(cpu_ns) FROM threads").fetchone()
    assert cpu_ns / 1e9 == pytest.approx(experiment.tree("run")[0]["cpu_s"])
