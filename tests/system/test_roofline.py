"""The roofline, from the measuring of the ceilings to the plot."""
import itertools
import os
import shutil

import pytest
from selenium.webdriver.common.keys import Keys

from harness import Experiment, hotloop

MEASURING = "measuring this machine's ceilings"


@pytest.fixture(scope="module")
def program(compile_program):
    return compile_program("roofs.c", "-O3", "-march=native")


def own_cache(folder):
    return {"XDG_CACHE_HOME": str(folder / "cache")}


def loop_of(run, function):
    return next(row for row in run.table("roofline") if function in row["function"])


def ceilings(run):
    return {row["ceiling"]: row for row in run.table("ceilings")}


@pytest.fixture(scope="module")
def unmeasured(program, tmp_path_factory):
    """In a cache of its own, since other tests leave ceilings in the shared one."""
    folder = tmp_path_factory.mktemp("roofline")
    result = hotloop("run", "-o", folder / "run", program, "fused", "short_triad", env=own_cache(folder))
    return Experiment(folder / "run", result)


def changed_copy(run, directory, sql):
    return Experiment(shutil.copytree(run.directory, directory)).change(sql)


def test_without_ceilings_the_table_names_the_remedy(unmeasured):
    triad = loop_of(unmeasured, "triad")
    assert (triad["flops_per_byte"], triad["roof"]) == (pytest.approx(2 / 24, rel=0.01), None)
    assert "--roofline`" in hotloop("report", unmeasured.directory, "--table", "roofline").stdout
    assert unmeasured.table("ceilings") == [] and MEASURING not in unmeasured.result.stderr


@pytest.mark.parametrize("change, reason", [("UPDATE hosts SET name = 'far'", "the run was on far"),
                                            ("UPDATE processes SET ending = 'running'", "while the program runs")])
def test_nothing_is_measured_elsewhere_or_beside_the_program(unmeasured, tmp_path, change, reason):
    run = changed_copy(unmeasured, tmp_path / "run", change)
    said = hotloop("report", run.directory, "--roofline", env=own_cache(tmp_path)).stderr
    assert reason in said and MEASURING not in said and run.table("ceilings") == []


@pytest.mark.parametrize("arguments, remedy", [(["--flops", "off", "true"], "leave out"),
                                               (["-p", os.getpid()], "doctor --roofline")])
def test_options_that_rule_it_out_are_refused(arguments, remedy, tmp_path):
    assert remedy in hotloop("run", "--roofline", *arguments, status=125, cwd=tmp_path).stderr


def test_want_of_memory_is_an_error_and_caches_nothing(tmp_path):
    result = hotloop("doctor", "--roofline", under=("prlimit", f"--as={300 << 20}"), env=own_cache(tmp_path), status=1)
    assert "cannot measure the ceilings: cannot get" in result.stderr
    assert not list(tmp_path.glob("cache/hotloop/ceilings/*"))


def test_plot_places_loops_and_leads_to_their_code(unmeasured, tmp_path, browser):
    rates = {"DP scalar": 12, "DP vector": 48, "DP FMA": 48, "SP scalar": 12, "SP FMA": 96,
             "L1": 200, "L2": 90, "L3": 85, "memory": 20}
    run = changed_copy(unmeasured, tmp_path / "run", "".join(
        f"INSERT INTO ceilings VALUES (0, '{kind}', {rate}000, {rate}000, 1, 0);" for kind, rate in rates.items()))
    hotloop("report", run.directory, "--format", "html", "-o", run.directory / "report.html")
    browser.open(run, "view=roofline")

    assert len(browser.find_all(".roof text")) == 7 and len(browser.find_all(".label")) == 2
    boxes = browser.script("return [...document.querySelectorAll('.label text, .level text')]"
                           ".map(text => text.getBoundingClientRect())")
    for a, b in itertools.combinations(boxes, 2):
        assert a["right"] <= b["left"] or b["right"] <= a["left"] or a["bottom"] <= b["top"] or b["bottom"] <= a["top"]

    # Two level roofs, a factor of 4 apart, give the scale.
    scalar, fused = (float(browser.find(f".roof[data-tip^='DP {kind}'] line").get_attribute("y1"))
                     for kind in ("scalar", "FMA"))
    point = browser.find(".point[data-tip*=triad]")
    height = float(browser.find(".point[data-tip*=triad] circle").get_attribute("cy"))
    assert 12 * 4 ** ((height - scalar) / (fused - scalar)) == pytest.approx(loop_of(run, "triad")["gflops"], rel=0.02)

    browser.script("arguments[0].focus()", point)
    assert "FLOPs per byte" in browser.find(".tooltip").text
    browser.press(Keys.ENTER)
    assert "a[i] = b[i] + 3 * c[i]" in browser.wait(lambda: browser.find_all(".view.code"))[0].text


@pytest.mark.full
def test_ceilings_are_measured_once_and_travel_with_the_profile(unmeasured, record, program, tmp_path, browser):
    cache = own_cache(tmp_path)
    earlier = changed_copy(unmeasured, tmp_path / "earlier", "")
    result = hotloop("report", earlier.directory, "--roofline", env=cache)
    assert MEASURING in result.stderr and "FLOP/B" in result.stdout
    assert browser.open(earlier, "view=roofline").find_all(".roof")

    later = record(program, "fused", env=cache)
    assert MEASURING not in later.result.stderr + hotloop("report", later.directory, "--roofline", env=cache).stderr
    (later.directory / "profile.db").unlink()
    shutil.rmtree(tmp_path / "cache")
    first, second = ([row["one_core"] for row in run.table("ceilings")] for run in (earlier, later))
    assert first == second
    assert {"DP scalar", "L1", "L2", "memory"} <= set(ceilings(later))


@pytest.mark.full
def test_a_measurement_on_fewer_cores_gives_way(record, tmp_path):
    cache, cpus = own_cache(tmp_path), os.sched_getaffinity(0)
    assert "All 1\n" in hotloop("doctor", "--roofline", under=("taskset", "-c", min(cpus)), env=cache).stdout
    run = record("true", options=["--roofline"], env=cache)
    (usable,), = run.query("SELECT usable_cores FROM hosts")
    assert (MEASURING in run.result.stderr) == (usable > 1)
    assert min(usable, 2) <= ceilings(run)["memory"]["measured_cores"] <= usable


@pytest.mark.full
def test_the_last_rank_of_a_host_measures(program, tmp_path):
    launcher = ("mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "-np", "2")
    result = hotloop("run", "--roofline", "-o", tmp_path / "run", program, "fused", under=launcher,
                     env=own_cache(tmp_path))
    assert result.stderr.count(MEASURING) == 1 and "memory" in ceilings(Experiment(tmp_path / "run"))


def holds_once_in_three(check):
    """The speed of a shared machine can change between the program and the measurement."""
    for attempt in range(2):
        try:
            return check(attempt)
        except AssertionError as miss:
            print(miss)
    return check(2)


def measured_run(folder, *command, env=None):
    folder.mkdir()
    return Experiment(folder / "run", hotloop("run", "--roofline", "-o", folder / "run", *command,
                                              env={**own_cache(folder), **(env or {})}))


@pytest.mark.full
def test_a_triad_is_at_the_memory_roof_and_fmas_at_the_peak(program, tmp_path):
    def check(attempt):
        run = measured_run(tmp_path / str(attempt), program, "triad", "fused")
        triad, fused, roofs, truth = loop_of(run, "triad"), loop_of(run, "fused"), ceilings(run), run.truth
        print(triad, fused, truth, sep="\n")

        assert (triad["roof"], triad["at_roof"], fused["roof"], fused["at_roof"]) == ("memory", True, "DP FMA", True)
        assert roofs["memory"]["one_core"] == pytest.approx(truth["triad"] * 24 / 2, rel=0.3)
        assert roofs["DP FMA"]["one_core"] == pytest.approx(truth["fused"], rel=0.3)
        assert roofs["L1"]["one_core"] > roofs["L2"]["one_core"] > roofs["memory"]["one_core"]
        assert roofs["SP FMA"]["one_core"] / roofs["DP FMA"]["one_core"] == pytest.approx(2, rel=0.2)
        assert roofs["DP FMA"]["one_core"] > 1.5 * roofs["DP scalar"]["one_core"]
        assert [row["code"] for row in run.table("findings") if "triad" in str(row)] == ["memory-bandwidth"]

    holds_once_in_three(check)
