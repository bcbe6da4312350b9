"""Builds that hotloop does not wrap: its launcher, and the logs of TheRock's. And secrets, however recorded."""
import re
import signal

import pytest

from harness import HOTLOOP, Experiment, execute, hotloop


def launch(directory, *command, **options):
    return hotloop("launch", *command, env={"HOTLOOP_OUTPUT": str(directory)}, **options)


@pytest.fixture
def project(tmp_path):
    """The build tree of a CMake project that has hotloop as its launchers."""
    for name in "main", "part":
        (tmp_path / f"{name}.c").write_text(f"int {name}(void) {{ return 0; }}\n")
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.21)\nproject(p C)\n"
        "add_library(part OBJECT part.c)\nadd_executable(app main.c $<TARGET_OBJECTS:part>)\n")
    result = execute("cmake", "-S", tmp_path, "-B", tmp_path / "out", "-G", "Ninja", "-DCMAKE_C_COMPILER_WORKS=ON",
                     *(f"-DCMAKE_C_{step}_LAUNCHER={HOTLOOP};launch" for step in ("COMPILER", "LINKER")))
    assert result.returncode == 0, result.stderr
    return tmp_path / "out"


def test_cmake_launches_compiles_and_links(project, record_build, tmp_path):
    launched = Experiment(tmp_path / "launched")
    environment = {"HOTLOOP_OUTPUT": str(launched.directory)}
    assert execute("ninja", "-C", project, env=environment).returncode == 0
    assert {name: row["jobs"] for name, row in launched.components().items() if row["jobs"]} == {"app": 2, "part": 1}

    execute("ninja", "-C", project, "clean")
    wrapped = record_build("ninja", "-C", project, env=environment)
    for build in launched, wrapped:
        assert sorted(row["kind"] for row in build.table("jobs")) == ["compile", "compile", "link"]


def test_many_at_once_share_a_new_experiment_and_later_ones_join(tmp_path):
    build = Experiment(tmp_path / "new" / "build")
    result = execute("sh", "-c", f'for i in $(seq 40); do "{HOTLOOP}" launch true $i & done; wait',
                     env={"HOTLOOP_OUTPUT": str(build.directory)})
    assert result.stderr == ""
    assert {row["command"] for row in build.table("jobs")} == {f"true {number}" for number in range(1, 41)}
    launch(build.directory, "true")
    assert len(build.table("jobs")) == 41


def test_figures_are_the_commands_own(tmp_path):
    launch(tmp_path, "true")
    launch(tmp_path, "/usr/bin/python3", "-c",
           "import time\nheld = b'x' * (100 << 20)\nwhile time.process_time() < 0.3: pass")
    small, large = sorted(Experiment(tmp_path).table("jobs"), key=lambda row: row["start_s"])
    assert small["max_rss_mb"] < 2.5 and 100 < large["max_rss_mb"] < 120
    assert large["user_s"] + large["sys_s"] == pytest.approx(0.32, abs=0.05)


@pytest.mark.parametrize("script, status", [("exit 3", 3), ("kill -TERM $$", -signal.SIGTERM)])
def test_the_command_keeps_its_streams_and_status(script, status, tmp_path):
    result = launch(tmp_path, "sh", "-c", f"cat; echo oops >&2; {script}", input="in", status=status)
    assert (result.stdout, result.stderr) == ("in", "oops\n")
    assert sum(row["failed_jobs"] or 0 for row in Experiment(tmp_path).components().values()) == 1


def test_it_runs_the_command_where_it_cannot_record(record):
    run = record("true")
    for directory, complaints in ("", 0), ("/dev/null/build", 1), (run.directory, 1):
        result = launch(directory, "echo", "built")
        assert result.stdout == "built\n" and len(result.stderr.splitlines()) == complaints
    assert run.summary()["processes"] == 1


def test_the_launcher_loads_no_heavy_library():
    needed = re.findall(r"NEEDED +lib([a-z]+)", execute("objdump", "--private-headers", HOTLOOP).stdout, re.IGNORECASE)
    assert "c" in needed and set(needed) <= {"c", "glib", "jansson"}


def therock_log(component, start, real):
    return (f"schema=2\ntime_unit=seconds\nstart_epoch_s={1700000000 + start}\ncomp={component}\n"
            f"cmd=g++ -DX=a=b -c /src/{component}/{start}.cpp -o /out/{start}.o\n"
            f"real_s={real}\nuser_s={real / 2}\nsys_s={real / 4}\nmaxrss_kb={1024 * real}\n")


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", " \r\n").replace("s=", "S = ")],
                         ids=["clean", "edited"])
def test_therock_logs_give_its_table(saved, tmp_path):
    for number, job in enumerate([("blas", 0, 120), ("blas", 60, 120), ("fft", 180, 60)]):
        (tmp_path / f"{number}.log").write_text(saved(therock_log(*job)))
    (tmp_path / "cut.log").write_text(therock_log("fft", 0, 1)[:70])
    files = sorted(tmp_path.iterdir())

    table = hotloop("report", tmp_path, "--table", "components", "--format", "md").stdout.splitlines()
    assert table[2:] == ["| blas | 4.00 | 3.00 | 3.20 | 1.33 | 2 | 3.00 | 2.00 | 1.00 | 120.00 | 0.1172 |",
                         "| fft | 1.00 | 1.00 | 0.80 | 1.00 | 1 | 0.75 | 0.50 | 0.25 | 60.00 | 0.0586 |"]
    assert "cut.log" in Experiment(tmp_path).warnings()["damaged-log"]
    assert sorted(tmp_path.iterdir()) == files


@pytest.mark.parametrize("how", ["run", "build", "launch"])
def test_no_secret_is_stored(how, tmp_path):
    command = ["sh", "-c", "/bin/true https://me:hunter2@example.org; /bin/true", "--password", "hunter2"]
    arguments = command if how == "launch" else ["-o", tmp_path, "--", *command]
    result = hotloop(how, *arguments, env={"HOTLOOP_OUTPUT": str(tmp_path), "COLOUR": "hunter2"})
    stored = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert b"me:***@example.org" in stored and b"hunter2" not in stored and "hunter2" not in result.stderr
