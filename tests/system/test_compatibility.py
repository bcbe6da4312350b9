"""The experiments and the interface of every release, in tests/fixtures, still hold. Additions pass."""
import gzip
import json
import shutil

import pytest

import promises
from harness import Experiment, hotloop, number_or_text

RELEASES = sorted(path.parent for path in promises.FIXTURES.glob("*/interface.json"))
EXPERIMENTS = (*promises.RUNS, *promises.BUILDS)

# What was measured must come back exactly: times, samples, counts and names. Estimates, judgements and sentences may
# get better, so of the columns and tables that are not listed here only the keys are promised.
THREAD = ["host", "rank", "pid", "tid", "omp_thread"]
SAMPLES = ["id", "samples", "callee_samples", "time_s", "callee_time_s"]
COMPARED = [f"{key}_{side}" for key in ("time_s", "share_pct", "flops") for side in ("ranks", "run")]
FACTS = {
    "assembly": [*SAMPLES, "address", "instruction", "file", "line"],
    "callers": [*SAMPLES, "depth", "function", "file", "line", "module"],
    "categories": ["level", *THREAD, "time_s", "cpu_s", "off_cpu_s", "peak_rss_mb", "core_wait_s"],
    "ceilings": ["ceiling", "unit", "one_core", "all_cores", "measured_cores"],
    "efficiency": ["metric", "depth"],
    "flops": ["precision", "flops", "metric", "unit"],
    "function-times": ["function", "module", *THREAD, "time_s"],
    "functions": ["function", "module", *COMPARED],
    "jobs": ["job", "kind", "output", "source", "tool", "command", "directory", "start_s", "wall_s", "user_s", "sys_s",
             "max_rss_mb", "exit_status", "signal", "cache_hit"],
    "libraries": ["library", "run", "found", "time_pct", "path", *COMPARED],
    "loops": ["kind", "depth", "id", "parent_id", "function", "symbol", "module", "file", "first_line", "last_line",
              "address", "exclusive_pct", "inclusive_pct", "with_callees_pct", "max_exclusive_s", "max_inclusive_s",
              "threads", "samples", "kernel_pct", "flops", "inclusive_flops", "trips", "iterations", "bytes",
              "instructions", "iteration_flops", "loads", "stores", "vector_bits", *COMPARED],
    "mpi": ["call", "caller", "file", "line", *THREAD, "time_s"],
    "regions": ["region", "path", "cpu_s", "self_s", "mean_elapsed_s", "max_elapsed_s", "calls", "threads", "samples"],
    "roofline": ["id", "function", "exclusive_pct", "flops_per_byte"],
    "slowest": ["name", "wall_s", "cpu_s", "max_rss_mb", "start_s"],
    "source": [*SAMPLES, "function", "file", "line", "text"],
    "summary": ["metric", "unit"],
    "threads": [*SAMPLES, *THREAD],
    "timeline": ["start_s", "end_s", "avg_concurrency", "peak_concurrency", "peak_total_rss_mb"],
}
MEASURED_METRICS = {"wall_s", "max_thread_s", "cpu_s", "kernel_s", "launcher_cpu_s", "hosts", "processes", "ranks",
                    "threads", "peak_rss_mb", "samples", "lost_samples", "truncated_stacks", "unsampled_s", "flops",
                    "exit_status", "signal", "jobs", "failed_jobs"}

# What raw/ tells without the binaries and the build tree, which are gone, and without this machine's libraries.
THREAD_KEYS = ["level", *THREAD, "cpu_s", "peak_rss_mb", "core_wait_s"]
REGION_KEYS = ["path", "calls", "threads", "samples", "max_elapsed_s"]
JOB_KEYS = ["kind", "output", "source", "command", "start_s", "wall_s", "user_s", "sys_s", "max_rss_mb", "exit_status"]
KEPT_IN_RAW = {
    "run": {"categories": [*THREAD_KEYS, "lock_wait_s", "sleep_s"], "regions": REGION_KEYS,
            "ceilings": ["ceiling", "one_core", "all_cores"]},
    "ranks": {"categories": THREAD_KEYS, "regions": REGION_KEYS},
    "build": {"jobs": JOB_KEYS},
    "launched": {"jobs": JOB_KEYS},
}


def is_same(recorded, value):
    """Another libm may round the last digit otherwise."""
    return value == (pytest.approx(recorded, rel=1e-9) if isinstance(recorded, float) else recorded)


def facts_of(table, row):
    keys = FACTS[table]
    if table == "summary" and row["metric"] in MEASURED_METRICS:
        keys = [*keys, "value", "value_ranks", "value_run"]
    return {key: row[key] for key in keys if key in row}


def lost_rows(recorded_rows, rows):
    """Those of RECORDED_ROWS that no row of their own bears out."""
    unused, lost = list(rows), []
    for recorded in recorded_rows:
        for row in unused:
            if all(key in row and is_same(value, row[key]) for key, value in recorded.items()):
                unused.remove(row)
                break
        else:
            lost.append(recorded)
    return lost


def parse(text, form):
    """A table's keys, those around its rows included, and its rows."""
    if form == "json":
        whole = json.loads(text)
        return {*whole, *(key for row in whole["rows"] for key in row)}, whole["rows"]
    keys, *lines = promises.csv_lines(text)
    return set(keys), [dict(zip(keys, map(number_or_text, line))) for line in lines]


def copy_without(release, folder, part):
    """Reports write into an experiment, so they get a copy. A launcher's, which may always grow, is only raw/."""
    for name in EXPERIMENTS:
        ignore = None if name == "launched" else shutil.ignore_patterns(part)
        shutil.copytree(release / name, folder / name, ignore=ignore)


def assert_opens(folder, report):
    for form in ("text", "md"):
        result = hotloop(*promises.REPORTS[report], "--format", form, "--all", cwd=folder)
        assert result.stdout and (not result.stderr or report == "compare-builds")  # a launcher sees no end


def assert_exports(folder, name):
    def export(form):
        hotloop("export", name, "--format", form, "-o", form, cwd=folder)
        return (folder / form).read_bytes()

    assert json.loads(export("perfetto"))["traceEvents"]
    if name in promises.RUNS:
        assert export("folded") and b"fixture" in gzip.decompress(export("pprof"))


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def release(request):
    return request.param


@pytest.fixture(scope="module")
def fresh(tmp_path_factory):
    """A run and a build of today's hotloop."""
    folder = tmp_path_factory.mktemp("fresh")
    for kind in ("run", "build"):
        hotloop(kind, "-o", folder / kind, "--", "true")
    return folder / "run", folder / "build"


def test_the_check_passes_additions_alone():
    row = {"name": "a", "time_s": 1.5, "flops": None}

    assert not lost_rows([row], [{"name": "b"}, {**row, "added": 1}])
    for changed in ({**row, "time_s": 1.5001}, {**row, "flops": 0}, {"name": "a", "time_s": 1.5}):
        assert lost_rows([row], [changed])
    assert lost_rows([row, row], [row])


@pytest.mark.parametrize("report", promises.REPORTS)
def test_the_recorded_tables_stay(release, report, tmp_path):
    copy_without(release, tmp_path, "raw")
    files = sorted((release / "tables" / report).iterdir())

    assert files
    for file in files:
        form = file.suffix[1:]
        recorded_keys, recorded_rows = parse(file.read_text(), form)
        keys, rows = parse(promises.table_text(report, file.stem, form, tmp_path), form)
        # JSON names its keys only in rows, and findings and warnings may have none.
        assert recorded_keys <= keys or (form == "json" and not rows), file
        # Without a profile, jobs need the build tree.
        if file.stem in FACTS and report not in ("launched", "compare-builds"):
            facts = [facts_of(file.stem, row) for row in recorded_rows]
            assert not lost_rows(facts, rows), file
    assert_opens(tmp_path, report)


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_raw_alone_gives_what_needs_no_other_file(release, name, tmp_path):
    copy_without(release, tmp_path, "profile.db")
    experiment = Experiment(tmp_path / name)

    for table, keys in KEPT_IN_RAW[name].items():
        _, rows = parse((release / "tables" / name / f"{table}.json").read_text(), "json")
        assert rows and not lost_rows([{key: row[key] for key in keys} for row in rows], experiment.table(table))
    assert not {"damaged-trace", "truncated-trace", "damaged-log"} & experiment.warnings().keys()
    assert_opens(tmp_path, name)
    assert_exports(tmp_path, name)


def test_a_profile_alone_gives_the_exports(release, tmp_path):
    copy_without(release, tmp_path, "raw")

    for name in ("build", "ranks", "run"):
        assert_exports(tmp_path, name)
    assert set((release / "run.folded").read_text().splitlines()) <= set((tmp_path / "folded").read_text().splitlines())


@pytest.mark.parametrize("lacking", ["raw", pytest.param("profile.db", marks=pytest.mark.full)])
@pytest.mark.parametrize("report", ["run", "build", "compare-runs"])
def test_every_view_of_the_page_opens(release, report, lacking, browser, tmp_path):
    copy_without(release, tmp_path, lacking)
    hotloop(*promises.REPORTS[report], "-o", "page.html", cwd=tmp_path)
    views = browser.open(tmp_path / "page.html").views()

    assert views
    for view in views:
        browser.go(view)


def test_no_command_flag_key_or_column_is_gone(release, fresh):
    today = promises.interface(*fresh)
    recorded = json.loads((release / "interface.json").read_text())

    assert [(title, name) for title, names in recorded.items() for name in names
            if name not in today.get(title, [])] == []


def test_every_format_that_is_written_has_a_fixture(fresh):
    written = set().union(*map(promises.format_versions, fresh))
    stored = set().union(*(promises.format_versions(release / name) for release in RELEASES for name in EXPERIMENTS))
    version = json.loads(hotloop("report", fresh[0], "--table", "summary", "--format", "json").stdout)["format_version"]

    assert len(written) == 6
    assert written <= stored, "raise hotloop's version, and run tests/system/make_fixtures.py"
    assert version in {json.loads((release / "tables/run/summary.json").read_text())["format_version"]
                       for release in RELEASES}
