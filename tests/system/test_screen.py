"""The first screen: what it says, and how it suits the terminal."""
import re
import shutil

import pytest

from harness import MPIRUN, Experiment, hotloop
from terminal import shown

ESCAPE = re.compile(r"\x1b\[[0-9;]*m")


@pytest.fixture(scope="module")
def run(compile_mpi, tmp_path_factory):
    folder = tmp_path_factory.mktemp("screen")
    result = hotloop("run", *MPIRUN["mpich"], "-np", 2, compile_mpi("uneven_ranks.c", "mpich"), 0.3, cwd=folder,
                     env={"OMP_NUM_THREADS": "1", "LC_ALL": "C.UTF-8", "COLUMNS": "100"})
    return Experiment(folder / "uneven_ranks.hotloop", result)


def again(run, **how):
    return shown("report", run.directory.name, cwd=run.directory.parent, **how)


def test_it_says_what_the_tables_say(run):
    screen, summary, total = run.result.stderr, run.summary(), run.tree("run")[0]
    assert len(screen.splitlines()) <= 35 and "hotloop" not in run.result.stdout
    assert re.search(r"s wall · [\d.]+ m?s CPU · 2 ranks × 1 thread", screen)
    assert f"Binary {total['binary_pct']:.1f}%" in screen and f"MPI {total['mpi_pct']:.1f}%" in screen
    name, row = next((name, row) for name, row in run.functions().items() if name.startswith("smooth"))
    assert re.search(rf"^ *{row['inclusive_pct']:.1f} +{row['error_pct']:.1f} .*{re.escape(name)}", screen, re.M)
    assert re.search(r"MPI_Allreduce .* meet$", screen, re.M)
    assert "libmpich" not in screen
    assert re.search(r"Waits most in MPI: rank 0 .*least: rank 1", screen)
    assert f"{summary['samples']} samples at {summary['sampling_rate_hz']:.0f} Hz" in screen
    assert "unsampled" in screen and "truncated" in screen
    assert "The experiment is in uneven_ranks.hotloop" in screen


def test_report_shows_it_again_and_its_advice_works(run):
    assert again(run, width=100, env={"NO_COLOR": "1"}).strip() == run.result.stderr.strip()
    advice = run.result.stderr.split("For more: hotloop ")[1].split()
    assert "smooth [omp region" in hotloop(*advice, cwd=run.directory.parent).stdout


@pytest.mark.parametrize("locale", ["C.UTF-8", "C"])
@pytest.mark.parametrize("width", [40, 64, 80, 132])
def test_it_fits_the_terminal_and_the_locale(width, locale, run):
    screen = ESCAPE.sub("", again(run, width=width, env={"LC_ALL": locale}))
    assert max(map(len, screen.splitlines())) == width
    assert screen.isascii() == (locale == "C")
    assert "smooth" in screen and "MPI_Allreduce" in screen


def test_the_bar_reads_without_colour(run):
    bar, legend = again(run, width=100, env={"NO_COLOR": "1"}).split("\n\n")[1].split("\n", 1)
    parts = re.findall(r"(\S) \S.*? ([\d.]+)%", legend)
    assert len(bar) == 100 and len({glyph for glyph, _ in parts}) == len(parts) >= 2
    for glyph, percent in parts:
        assert bar.count(glyph) == pytest.approx(float(percent), abs=1.05)


def test_colour_only_on_a_terminal_that_wants_it(run):
    plain = again(run, env={"NO_COLOR": "1"})
    assert "\x1b" not in plain + run.result.stderr + again(run, env={"TERM": "dumb"})
    assert again(run) != plain and ESCAPE.sub("", again(run)) == plain


def test_warnings_come_with_their_remedy(compile_program, record):
    screen = record(compile_program("one_thread.c", "-g0"), 0.1, env={"COLUMNS": "132"}).result.stderr
    assert re.search(r"^warning: only \d+ samples", screen, re.M)
    assert re.search(r"^warning: no debug information in one_thread\n +compile with -g", screen, re.M)


def test_a_run_that_sleeps_does_not_look_busy(record):
    assert "asleep" in record("sleep", 0.5).result.stderr


@pytest.mark.parametrize("step", ["0", "1"])
def test_a_slow_analysis_shows_a_progress_bar_on_a_terminal(step, run, compile_program, tmp_path):
    copy = shutil.copytree(run.directory, tmp_path / "copy", ignore=shutil.ignore_patterns("profile.db"))
    env = {"LD_PRELOAD": str(compile_program("stepping_clock.c", "-shared", "-fPIC")), "CLOCK_STEP": step,
           "ASAN_OPTIONS": "verify_asan_link_order=0", "NO_COLOR": "1"}
    assert hotloop("report", copy, env=env).stderr == ""
    (copy / "profile.db").unlink()
    progress, _, screen = shown("report", copy, env=env).rpartition("\r\x1b[K")
    assert bool(re.match(r"\rhotloop: [█░]+ +\d+% \w", progress)) == (step == "1")
    assert screen.startswith("hotloop ──")
