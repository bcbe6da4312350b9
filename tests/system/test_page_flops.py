"""Counted FLOPs on the page, in Chromium."""
import re

import pytest


@pytest.fixture
def program(compile_program):
    return compile_program("counts.c", "-lm")


def test_the_page_has_the_counts_that_the_program_printed(browser, record, program):
    run = record(program, 0.5)
    summary = run.summary()
    tiles = " ".join(browser.open(run).texts(".tile > *"))
    assert float(re.search(r"GFLOPS ([\d.]+)", tiles)[1]) == pytest.approx(summary["gflops"], rel=0.01)
    assert f"{summary['peak_pct']:.1f}% of peak" in tiles and f"{summary['vectorized_pct']:.1f}%" in tiles

    flops = {name[:-3]: count + run.truth[f"{name[:-3]}.sp"] for name, count in run.truth.items() if name[-3:] == ".dp"}
    assert f"{run.table('flops')[-1]['flops']:,}" in browser.open(run, "view=application").find("main").text

    hottest = next(row for name, row in run.functions().items() if flops.get(name))
    browser.open(run, f"view=code&focus={hottest['id'].replace('+', '%2B')}")
    assert f"{flops[hottest['name']]:,} FLOPs" in browser.find(".facts").text


def test_without_counting_there_are_no_figures(browser, record, program):
    run = record(program, 0.05, options=["--flops", "off"])
    assert "GFLOPS" not in " ".join(browser.open(run).texts(".tile"))
    assert "Nothing was counted" in browser.open(run, "view=application").find("main").text


def test_a_footnote_stands_beneath_its_star(browser, record, program):
    cards = browser.open(record(program, 3, "tiny")).texts(".card")
    explained = [card for card in cards if "* Counting probably slowed" in card]
    assert explained and all(card.count("*") > 1 and card.startswith("Hottest") for card in explained)


def test_the_page_says_when_the_counts_are_a_lower_bound(browser, record, compile_program):
    run = record(compile_program("refused.c"), "call")
    tiles = " ".join(browser.open(run).texts(".tile > *"))
    application = browser.open(run, "view=application").find("main").text

    assert "GFLOPS, at least" in tiles and "of the counted FLOPs" in tiles
    assert "Totals are at least these" in application and "no room for a patch" in application
