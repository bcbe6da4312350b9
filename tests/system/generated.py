"""Experiments too large to record here, from the generators of bench/. Each has its page."""
import json
import subprocess

from harness import BUILD, Experiment, execute, hotloop


def with_page(directory):
    hotloop("report", directory, "-o", directory / "report.html")
    return Experiment(directory)


def generate_run(directory, ranks, threads, suffix=""):
    """Of 500 loops; ranks 2 and 5 of every 8 wait in MPI. SUFFIX follows the names, paths and source lines."""
    result = execute(BUILD / "bench" / "write_run", directory, ranks, threads, suffix)
    assert result.returncode == 0, result.stderr
    return with_page(directory)


def generate_build(directory, jobs):
    hotloop("build", "-o", directory, "--", "true")
    (directory / "profile.db").unlink()
    with next((directory / "raw").glob("*.build")).open("wb") as log:
        times = subprocess.run([BUILD / "bench" / "write_build_log", str(jobs)], stdout=log, stderr=subprocess.PIPE,
                               check=True).stderr
    manifest = directory / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | json.loads(times)))
    return with_page(directory)
