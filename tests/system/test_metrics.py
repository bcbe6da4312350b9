"""Metrics other than CPU time, in the tables, the exports, compare and the page."""
import json

import pytest
from selenium.webdriver.support.select import Select

from harness import PASSIVE, Experiment, hotloop
from test_export import pprof
from test_page_flames import frames, width_of

PAGES = 50000


def about_pages(pages):
    """The faults of a few ticks, at either end of a function, may go to its neighbour or to no stack."""
    return pytest.approx(pages, abs=0.25 * PAGES)


@pytest.fixture(scope="module")
def record_faults(tmp_path_factory, compile_program):
    def record(pages):
        directory = tmp_path_factory.mktemp("faults") / f"pages{pages}"
        return Experiment(directory, hotloop("run", "--flops=off", "-o", directory, "--",
                                             compile_program("page_faults.c"), pages))
    return record


@pytest.fixture(scope="module")
def faults(record_faults):
    return record_faults(PAGES)


def with_callees(run, metric):
    return {row["function"]: row["with_callees"] for row in run.table("metrics", "--metric", metric)}


def folded(run, metric):
    lines = hotloop("export", run.directory, "--format", "folded", "--metric", metric).stdout.splitlines()
    return [(stack.split(";"), int(value)) for stack, value in (line.rsplit(" ", 1) for line in lines)]


def test_page_faults_are_where_the_pages_are_touched(faults):
    found = with_callees(faults, "page-faults")

    assert (found["fault_much"], found["fault_little"]) == (about_pages(3 * PAGES), about_pages(PAGES))
    assert found.get("compute", 0) + found.get("munmap", 0) == about_pages(0)
    assert 4 * PAGES <= sum(value for _, value in folded(faults, "page-faults")) <= 4 * PAGES + 1000


def test_pprof_has_every_metric(faults, tmp_path):
    hotloop("export", faults.directory, "-o", tmp_path / "run.pb.gz", "--metric", "page-faults")
    top = pprof(tmp_path / "run.pb.gz", "-top")

    assert "Type: page-faults" in top
    assert f"of {sum(value for _, value in folded(faults, 'page-faults'))} total" in top
    assert "Type: waiting" in pprof(tmp_path / "run.pb.gz", "-top", "-sample_index=waiting")


def test_compare_goes_by_the_metric(faults, record_faults):
    fewer = record_faults(PAGES // 2)
    result = hotloop("compare", faults.directory, fewer.directory, "--metric", "page-faults", "--format", "json")
    rows = {row["function"]: row for row in json.loads(result.stdout)["rows"]}

    assert rows["(run)"][f"change_pct_pages{PAGES // 2}"] == pytest.approx(-50, abs=1)
    assert rows["fault_much"][f"with_callees_pages{PAGES // 2}"] == about_pages(1.5 * PAGES)


def test_a_wrong_choice_says_what_is_there(faults):
    assert "page-faults" in hotloop("report", faults.directory, "--metric", "faults", status=1).stderr
    assert "core" in hotloop("report", faults.directory, "--metric", "waiting:x", status=1).stderr
    assert "--table" in hotloop("report", faults.directory, "--metric", "waiting", "-t", "loops", status=2).stderr
    assert hotloop("report", faults.directory, "--metric", "cpu").stdout == hotloop("report", faults.directory).stdout


def test_the_flame_graph_shows_the_chosen_metric(faults, browser):
    Select(browser.open(faults, "view=flames").find("select[name=metric]")).select_by_value("page-faults")
    browser.wait(lambda: "page faults" in browser.texts(".view.flames .subtitle")[0])
    share = {row["function"]: row["with_callees_pct"] for row in faults.table("metrics", "--metric", "page-faults")}

    assert width_of(frames(browser), "fault_much") == pytest.approx(share["fault_much"], abs=0.02)


def test_the_waits_of_openmp_workers_have_the_callers_of_their_region(record, compile_program):
    run = record(compile_program("omp_naps.c", "-fopenmp"), options=["--flops=off"], env=PASSIVE)
    naps = folded(run, "waiting:sleep")

    assert sum(ns for _, ns in naps) == pytest.approx(3 * 0.3e9, rel=0.25)
    assert all(stack.index("main") < stack.index("nap_together") for stack, _ in naps)
    assert run.query("SELECT sum(ns) FROM waits JOIN wait_frames ON id = frame_id WHERE kind = 'sleep'") == \
        [(sum(ns for _, ns in naps),)]
