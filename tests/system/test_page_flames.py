"""The page's flame graph, against the tables, the database and a program's known calls."""
from urllib.parse import parse_qs

import pytest
from selenium.webdriver.common.keys import Keys

from harness import Experiment, hotloop


@pytest.fixture(scope="module")
def run(tmp_path_factory, compile_program):
    directory = tmp_path_factory.mktemp("flames") / "run"
    return Experiment(directory, hotloop("run", "-o", directory, "--", compile_program("hot_line.c")))


def frames(browser):
    """The label, level and width in percent of each frame, depth first."""
    return browser.script("return [...document.querySelectorAll('.flame-graph > div')]"
                          ".map(box => [box.textContent, Number(box.ariaLevel), parseFloat(box.style.width)])")


def width_of(drawn, name, level=None):
    return sum(width for label, at, width in drawn if label == name and level in (None, at))


def pct_beneath(run, name):
    """The share of the CPU time whose stacks hold a function."""
    return run.query("""
        WITH RECURSIVE beneath(id) AS (
            SELECT stacks.id FROM stacks JOIN locations ON locations.id = location_id
            JOIN functions ON functions.id = function_id WHERE functions.name = ?
            UNION SELECT stacks.id FROM stacks JOIN beneath ON stacks.parent_id = beneath.id)
        SELECT 100.0 * sum(user_ns + kernel_ns) / (SELECT sum(cpu_ns) FROM threads)
        FROM stack_times WHERE stack_id IN beneath""", name)[0][0]


def click_frame(browser, name):
    browser.click(browser.find_all(".flame-graph > div")[browser.texts(".flame-graph > div").index(name)])


def test_widths_are_the_tables_and_calls_nest_as_in_the_source(browser, run):
    functions = run.functions()
    drawn = frames(browser.open(run, "view=flames"))
    for name in ("main", "helper", "kernel", "scale"):
        assert width_of(drawn, name) == pytest.approx(pct_beneath(run, name), abs=0.02), name
    path = [label for label, _, _ in drawn]
    path = path[path.index("main"):path.index("shrink") + 1]
    assert path[:5] == ["main", "descend", "descend", "descend", "kernel"] and len(path) == 8  # and two loops

    browser.go("view=flames&form=callers")
    drawn = frames(browser)
    assert width_of(drawn, "kernel", 2) == pytest.approx(functions["kernel"]["inclusive_pct"], abs=0.02)
    assert width_of(drawn, "helper", 3) == pytest.approx(pct_beneath(run, "helper"), abs=2)
    assert sum(width for _, level, width in drawn if level == 2) == pytest.approx(100, abs=0.2)


def test_a_search_counts_recursion_once(browser, run):
    browser.open(run, "view=flames").find(".view.flames input").send_keys("DESCEND")
    matched = float(browser.texts(".view.flames output")[0].split("(")[1].rstrip("%) "))
    assert matched == pytest.approx(pct_beneath(run, "descend"), abs=0.1)
    assert browser.texts(".flame-graph .matched") == ["descend"] * 3


def test_zoom_by_pointer_and_keys_leads_to_the_loops_source(browser, run):
    click_frame(browser.open(run, "view=flames"), "kernel")
    browser.wait(lambda: browser.texts(".zoomed strong") == ["kernel"])
    browser.press(Keys.DOWN)
    assert "Loop in" in browser.texts(".tooltip")[0]
    browser.press(Keys.ENTER)
    browser.wait(lambda: browser.texts(".zoomed strong") != ["kernel"])
    drawn = frames(browser)
    assert frames(browser.open(run, browser.script("return location.hash")[1:])) == drawn
    browser.click(".zoomed a")
    browser.wait(lambda: len(browser.texts(".path > *")) == 2)
    assert browser.texts(".path > *")[0] == "kernel"
    assert parse_qs(browser.script("return location.hash"))["focus"][0].startswith("loop:")


def test_chosen_lanes_have_their_own_times(browser, wide_run):
    rank = "JOIN processes ON processes.id = process_id WHERE rank = 2"
    times = wide_run.query("SELECT functions.name, sum(user_ns + kernel_ns) FROM stack_times "
                           "JOIN stacks ON stacks.id = stack_id JOIN locations ON locations.id = location_id "
                           "JOIN functions ON functions.id = function_id JOIN threads ON threads.id = thread_id "
                           f"{rank} GROUP BY functions.id ORDER BY 2 DESC LIMIT 10")
    [(total,)] = wide_run.query(f"SELECT sum(threads.cpu_ns) FROM threads {rank}")
    drawn = frames(browser.open(wide_run, "view=flames&form=callers&lanes=48-71"))
    assert [width for _, level, width in drawn if level == 2][:10] == pytest.approx(
        [100 * ns / total for _, ns in times], abs=0.1)
