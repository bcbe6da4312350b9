"""--rate and --max-size, reports of a run that goes on, and the names of generated code."""
import os
import subprocess

import pytest

from harness import HOTLOOP, Experiment, about, hotloop


@pytest.fixture
def paced(compile_program):
    return compile_program("paced.c")


def at(rate, *more):
    return ["--flops=off", f"--rate={rate}", *more]


def samples_a_second(run):
    return run.query("SELECT 1e9 * sum(samples) / sum(cpu_ns) FROM threads")[0][0]


@pytest.mark.full
def test_periodic_work_is_measured_rightly_at_a_rate(record, paced):
    run = record(paced, "periodic", options=at(5000))
    first, second = run.seconds_in("first"), run.seconds_in("second")
    assert first / (first + second) == pytest.approx(
        run.truth["first"] / (run.truth["first"] + run.truth["second"]), abs=0.07)
    assert "aliasing" not in run.warnings()


@pytest.mark.full
def test_periodic_work_draws_a_warning_at_the_tick(record, paced):
    assert "aliasing" in record(paced, "periodic", options=["--flops=off"]).warnings()


def test_the_rate_survives_a_cleared_environment_and_the_kernel_keeps_its_share(record, paced):
    run = record("env", "-i", paced, "kernel", options=at("2kHz"))
    (kernel_s,), = run.query("SELECT sum(kernel_ns) / 1e9 FROM stack_times")
    assert kernel_s == pytest.approx(run.truth["reading"], abs=0.09)
    assert run.seconds_in("early") == pytest.approx(run.truth["early"], abs=0.09)
    assert run.query("SELECT sum(samples) FROM threads")[0][0] > 0.2 * 1500


def test_descriptors_come_back_and_do_not_leak(record, paced):
    run = record(paced, "descriptors", options=at(4000))
    assert run.query("SELECT max(samples) FROM threads")[0][0] > 0.1 * 2000


def test_a_blocked_signal_does_not_pile_up(record, paced):
    run = record(paced, "blocked", options=at(10000))
    assert run.seconds_in("late") > 0.07


def test_without_perf_event_the_warning_gives_the_rate_reached(record_confined, paced):
    run = record_confined(paced, "phases", 0.1, options=at(5000))
    (period_ns,), = run.query("SELECT period_ns FROM processes")
    assert f"the rate reached is {10**9 // period_ns} Hz" in run.warnings()["agent"]
    run.assert_sampled("early", "late")


def test_a_low_rate_needs_no_perf_event(record_confined, paced):
    run = record_confined(paced, "phases", 0.3, options=at(40))
    assert "agent" not in run.warnings()
    assert 8 < samples_a_second(run) < 80


def test_a_bounded_trace_keeps_totals_and_shares(record, paced):
    run = record(paced, "phases", 0.7, options=at(10000, "--max-size=32k"))
    (trace,) = run.directory.glob("raw/*.trace")
    assert trace.stat().st_size <= 32 * 1024
    assert "thinned" in run.warnings()
    early, late = run.seconds_in("early"), run.seconds_in("late")
    spent = run.truth["early"] + run.truth["late"]
    assert early + late == about(spent)
    assert late / (early + late) == pytest.approx(run.truth["late"] / spent, abs=0.1)


@pytest.mark.parametrize("option", ["--rate=0", "--rate=fast", "--rate=1e9", "--max-size=10", "--max-size=1X"])
def test_a_bad_value_is_refused(option, tmp_path):
    assert option.split("=")[0] + " takes" in hotloop("run", option, "true", status=125, cwd=tmp_path).stderr


def test_a_run_that_goes_on_is_reported(paced, tmp_path):
    run = Experiment(tmp_path / "run")
    with subprocess.Popen([HOTLOOP, "run", "-o", run.directory, paced, "wait"], text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        early = float(process.stdout.readline().removeprefix("early="))
        assert run.warnings().keys() & {"running", "incomplete"} == {"running"}
        assert run.seconds_in("early") == about(early)
        assert run.summary()["flops"] == pytest.approx(1e6, rel=0.01)
        assert "still running" in hotloop("report", run.directory).stdout
        assert not (run.directory / "profile.db").exists()
        late = float(process.communicate("\n")[0].removeprefix("late="))
    assert not run.warnings().keys() & {"running", "incomplete"}
    assert run.seconds_in("late") == about(late)


@pytest.mark.parametrize("how, name", [("sound", "count down"), ("replaced", "(generated code)"),
                                       ("old", "(generated code)"), ("link", "(generated code)")])
def test_generated_code_is_named_by_a_map_of_its_own(record, paced, how, name):
    run = record(paced, how, options=["--flops=off"])
    os.unlink(run.truth["map"])
    assert next(iter(run.functions())) == name
    (run.directory / "profile.db").unlink()
    assert next(iter(run.functions())) == name


@pytest.mark.full
def test_node_names_its_functions(record):
    script = """function hot(n) { let s = 0; for (let i = 0; i < n; i++) s = (s * 31 + i) | 0; return s }
                for (let i = 0; i < 200; i++) hot(1e6); console.log("pid=" + process.pid)"""
    run = record("node", "--perf-basic-prof", "-e", script, options=["--flops=off"])
    os.unlink(f"/tmp/perf-{run.truth['pid']}.map")
    assert any(name.startswith(("JS:", "LazyCompile:")) and "hot" in name for name in run.functions())
