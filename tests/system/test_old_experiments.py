"""What release 0.1.0 recorded opens and stays as it is, what it documented still answers, and data flows one way."""
import json
import os
import re
import shutil
import sqlite3
from contextlib import closing

import pytest

from harness import Experiment, hotloop
from promises import FIXTURES

OLD = FIXTURES / "0.1.0"

# The queries of that release's docs/schema.md.
QUERIES = ["""
SELECT files.path, sites.line, x.text, sum(t.user_ns + t.kernel_ns) / 1e9 AS time_s
FROM stack_times t
JOIN stacks s ON s.id = t.stack_id
JOIN locations l ON l.id = s.location_id
JOIN sites ON sites.id = l.site_id
JOIN files ON files.id = sites.file_id
LEFT JOIN source_lines x ON x.file_id = files.id AND x.line = sites.line
GROUP BY files.id, sites.line ORDER BY time_s DESC LIMIT 10;
""", """
WITH RECURSIVE inside(id) AS (
    SELECT s.id FROM stacks s
    JOIN locations l ON l.id = s.location_id
    JOIN functions f ON f.id = l.function_id
    WHERE f.name = 'main'
    UNION
    SELECT s.id FROM stacks s JOIN inside ON s.parent_id = inside.id
)
SELECT p.rank, p.pid, sum(t.user_ns + t.kernel_ns) / 1e9 AS time_s
FROM stack_times t
JOIN threads ON threads.id = t.thread_id
JOIN processes p ON p.id = threads.process_id
WHERE t.stack_id IN inside
GROUP BY p.id ORDER BY time_s DESC;
""", """
SELECT f.name, l.first_line, sum(c.sp_flops + c.dp_flops) AS flops,
       1.0 * sum(c.iterations) / sum(c.entries) AS trips,
       100.0 * sum(c.sp_vector_flops + c.dp_vector_flops) / sum(c.sp_flops + c.dp_flops) AS vector_pct
FROM counts c
JOIN loops l ON l.id = c.loop_id
JOIN functions f ON f.id = c.function_id
GROUP BY l.id HAVING flops > 0 ORDER BY flops DESC LIMIT 10;
"""]

# As it stored them, in its order.
SETTINGS = [("library", "libm*"), ("peak-gflops", "35.2"), ("rate", "500"), ("max-size", "1048576"),
            ("start-after", "0.25"), ("duration", "90"), ("ranks", "0-3,8"), ("job-id", "7"), ("job-size", "2"),
            ("allowed-cpus", "fixture-node 0 1"), ("allowed-cpus", "far 3"), ("plan-wait", "136 5000000 fixture-node")]


def contents(folder):
    return {path: (path.is_file() and path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*")}


def copy(name, folder, *lacking):
    return shutil.copytree(OLD / name, folder / name, ignore=shutil.ignore_patterns(*lacking))


@pytest.mark.parametrize("read_only", [False, True])
@pytest.mark.parametrize("lacking", ["nothing", "profile.db", "raw"])
@pytest.mark.parametrize("name", ["run", "ranks", "build"])
def test_reading_changes_nothing(name, lacking, read_only, tmp_path):
    old = copy(name, tmp_path / "kept", lacking)
    for path in (old, *old.rglob("*")) if read_only else ():
        path.chmod(path.stat().st_mode & ~0o222)
    before = contents(old.parent)
    under = ("setpriv", "--bounding-set=-dac_override") if os.geteuid() == 0 else ()

    assert not hotloop("report", old, under=under).stderr
    hotloop("compare", old, old, under=under)
    hotloop("export", old, "--format", "perfetto", "-o", tmp_path / "trace", under=under)
    assert contents(old.parent) == before


def test_its_documented_columns_and_queries_answer_on_a_fresh_profile(record, record_build, compile_program):
    fresh = {"run": record(compile_program("hot_line.c", "-pthread")), "build": record_build("true")}
    titles = {re.fullmatch(r"SQL columns of a (\w+)'s (\w+)", title): columns
              for title, columns in json.loads((OLD / "interface.json").read_text()).items() if "SQL" in title}

    assert len(titles) > 30
    for title, columns in titles.items():
        fresh[title[1]].query(f"SELECT {', '.join(columns)} FROM {title[2]}")
    assert all(map(fresh["run"].query, QUERIES))


@pytest.mark.parametrize("name", ["run", "ranks"])
def test_a_profile_that_is_stored_anew_has_the_same_rows(name, tmp_path):
    run = Experiment(copy(name, tmp_path, "raw"))
    hotloop("report", run.directory, "--source-dir", tmp_path)

    assert run.query("PRAGMA user_version") == [(2,)]
    with closing(sqlite3.connect(f"file:{OLD / name}/profile.db?immutable=1", uri=True)) as old:
        for query in QUERIES:
            assert run.query(query) == old.execute(query).fetchall()


@pytest.mark.parametrize("lacking", ["raw", "profile.db"])
def test_its_settings_become_typed_and_read_as_before(lacking, tmp_path):
    run = Experiment(copy("ranks", tmp_path, lacking))
    if lacking == "raw":
        run.change("DELETE FROM settings;" + "".join(f"INSERT INTO settings VALUES {(number, *setting)};"
                                                     for number, setting in enumerate(SETTINGS)))
    else:
        path = run.directory / "manifest.json"
        settings = [{"name": name, "value": value} for name, value in SETTINGS]
        path.write_text(json.dumps({**json.loads(path.read_text()), "settings": settings}))
    hotloop("report", run.directory, "--source-dir", tmp_path)

    assert sorted(run.query("SELECT name, value FROM settings WHERE name != 'source-dir'")) == sorted(SETTINGS)
    assert run.query("SELECT * FROM options") == [(500, 1 << 20, 250_000_000, 90 * 10**9, None, 35_200_000, 2)]
    assert run.query("SELECT * FROM plan_delays") == [("fixture-node", 136, 5_000_000)]
    assert run.query("SELECT * FROM allowed_cpus") == [(0, "fixture-node", 0), (0, "fixture-node", 1), (1, "far", 3)]


@pytest.mark.parametrize("harm, code", [(lambda data: data[:len(data) // 2], "truncated-trace"),
                                        (lambda data: data[:280] + bytes([data[280] ^ 1]) + data[281:],
                                         "damaged-trace")])
def test_harm_to_one_of_its_traces_is_still_told(harm, code, tmp_path):
    run = Experiment(copy("run", tmp_path, "profile.db"))
    trace = max(run.directory.glob("raw/*.trace"), key=lambda path: path.stat().st_size)
    trace.write_bytes(harm(trace.read_bytes()))

    assert {"truncated-trace", "damaged-trace"} & run.warnings().keys() == {code}


def test_a_report_neither_measures_nor_writes_into_raw(record, compile_program, tmp_path):
    run = record(compile_program("hot_line.c", "-pthread"))
    raw, cache = run.directory / "raw", tmp_path / "cache"

    def peak(**options):
        (run.directory / "profile.db").unlink()
        before = contents(raw)
        hotloop("report", run.directory, **options)
        assert contents(raw) == before
        return run.query("SELECT dp_peak_mflops FROM hosts")[0][0]

    recorded = peak(env={"XDG_CACHE_HOME": str(cache)})
    assert recorded > 0
    next(raw.glob("*.peak")).unlink()
    assert peak(env={"XDG_CACHE_HOME": str(cache)}) is None and not list(cache.glob("hotloop/peaks/*"))
    assert peak() == recorded

    # Another machine of the same name.
    topology = next(raw.glob("*.topology.xml"))
    topology.write_text(topology.read_text().replace('"CPUModel" value="', '"CPUModel" value="Other '))
    assert peak() is None
