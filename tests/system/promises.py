"""What a release promises its users, read off the built hotloop. make_fixtures.py stores it for
test_compatibility.py."""
import contextlib
import csv
import io
import json
import re
import sqlite3
import struct

from harness import BUILD, ROOT, hotloop

FIXTURES = ROOT / "tests" / "fixtures"
RUNS = ("run", "ranks")
BUILDS = ("build", "launched")

# The commands whose tables are recorded. They run in a folder that holds the experiments.
REPORTS = {
    "run": ["report", "run"],
    "function": ["report", "run", "--function", "smooth*"],
    "ranks": ["report", "ranks"],
    "build": ["report", "build"],
    "launched": ["report", "launched"],
    "compare-runs": ["compare", "ranks", "run"],
    "compare-builds": ["compare", "launched", "build"],
}


def choices(kind, *arguments, **options):
    """The words that an option takes, as the refusal of another lists them."""
    refusal = hotloop(*arguments, "?", status=2, **options).stderr
    return re.search(rf"the {kind}s are (.*)", refusal)[1].split(", ")


def table_names(report, folder):
    return choices("table", *REPORTS[report], "--table", cwd=folder)


def table_text(report, table, form, folder):
    metric = ["--metric", "waiting"] if (report, table) == ("compare-runs", "metrics") else []
    return hotloop(*REPORTS[report], *metric, "--table", table, "--format", form, cwd=folder).stdout


def csv_lines(text):
    return list(csv.reader(io.StringIO(text)))


def flags():
    """Each command's flags. One that takes a value ends in "="."""
    def of(command):
        lines = re.findall(r"^ +(?:(-\w), )?(--[\w-]+)( \S)?", hotloop("help", command).stdout, re.MULTILINE)
        return sorted({name + "=" * bool(value) for *names, value in lines for name in names if name})

    return {command: of(command) for command in choices("command") if command != "help"}


def loops_keys():
    """Those of `hotloop loops`, which reads no experiment."""
    listing = hotloop("loops", BUILD / "libhotloop-agent.so", "--function", "pthread_create", "--format", "csv")
    return csv_lines(listing.stdout)[0]


def sql_columns(experiment):
    with contextlib.closing(sqlite3.connect(f"file:{experiment}/profile.db?immutable=1", uri=True)) as database:
        tables = [name for name, in database.execute("SELECT name FROM sqlite_master WHERE type IN ('table', 'view')")]
        return {table: [name for name, in database.execute("SELECT name FROM pragma_table_info(?)", [table])]
                for table in tables}


def interface(run, build):
    """All but the tables, as lists of names. RUN and BUILD are experiments that this hotloop made."""
    return {
        **{f"flags of {command}": names for command, names in flags().items()},
        **{f"formats of {command}": choices("format", command, *folders, "--format")
           for command, folders in (("report", [run]), ("compare", [run, run]), ("export", [run]))},
        "keys of loops": loops_keys(),
        "keys of manifest.json": list(json.loads((run / "manifest.json").read_text())),
        **{f"SQL columns of a {kind}'s {table}": names for kind, experiment in (("run", run), ("build", build))
           for table, names in sql_columns(experiment).items()},
    }


def format_versions(experiment):
    """Pairs of a format and its version, from the bytes of an experiment's files."""
    kind = json.loads((experiment / "manifest.json").read_text())["kind"]
    readers = {
        "manifest.json": lambda data: json.loads(data)["format_version"],
        "profile.db": lambda data: struct.unpack_from(">I", data, 60)[0],  # SQLite's user_version
        "*.trace": lambda data: struct.unpack_from("<I", data, 8)[0],
        "*.build": lambda data: data[3],
    }
    return {(f"{pattern} of a {kind}", read(file.read_bytes()))
            for pattern, read in readers.items() for file in experiment.rglob(pattern)}
