"""Runs the built hotloop as a user would, and reads its tables back."""
import json
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("HOTLOOP_BUILD", ROOT / "build")).resolve()
HOTLOOP = BUILD / "hotloop"
PROGRAMS = ROOT / "tests" / "programs"

MPIRUN = {
    "openmpi": ["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"],
    "mpich": ["mpirun.mpich"],
}


def execute(*command, env=None, timeout=120, **options):
    """Runs a command to its end. `env` adds to the environment."""
    options = {"capture_output": True, "encoding": "utf-8", "errors": "surrogateescape", **options}
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    return subprocess.run(list(map(str, command)), env={**os.environ, **(env or {})}, timeout=timeout, **options)


def hotloop(*arguments, status=0, **options):
    """Runs hotloop and checks its exit status, unless `status` is None."""
    result = execute(HOTLOOP, *arguments, **options)
    assert status is None or result.returncode == status, f"status {result.returncode}\n{result.stderr}"
    return result


class Experiment:
    def __init__(self, directory, result=None):
        self.directory = Path(directory)
        self.result = result

    def table(self, name, *arguments):
        report = hotloop("report", self.directory, "--table", name, "--format", "json", *arguments)
        return json.loads(report.stdout)["rows"]

    def summary(self):
        return {row["metric"]: row["value"] for row in self.table("summary")}

    def tree(self, level):
        """The rows of the categories table at one level: run, node, process or thread."""
        return [row for row in self.table("categories") if row["level"] == level]

    def functions(self):
        return {row["name"]: row for row in self.table("loops") if row["kind"] == "function"}

    def warnings(self):
        return {row["code"]: row["message"] for row in self.table("warnings")}
