"""C++20 modules, CMake's short directories, and where TheRock builds its artifacts."""
from pathlib import Path

import pytest

from harness import execute
from test_build_projects import chain, write

MODULES = {
    "CMakeLists.txt": """cmake_minimum_required(VERSION 3.28)
        project(top CXX)
        set(CMAKE_CXX_STANDARD 20)
        set(CMAKE_CXX_EXTENSIONS OFF)
        add_library(shapes)
        target_sources(shapes PUBLIC FILE_SET CXX_MODULES FILES outer.cppm inner.cppm)
        add_executable(app main.cpp)
        target_link_libraries(app shapes)""",
    "inner.cppm": "export module inner;\nexport int one() { return 1; }",
    "outer.cppm": "export module outer;\nimport inner;\nexport int two() { return 2 * one(); }",
    "main.cpp": "import outer;\nint main() { return two(); }",
}

TARGETS = {
    "CMakeLists.txt": "cmake_minimum_required(VERSION 3.28)\nproject(top C)\nadd_subdirectory(solver)\n"
                      "add_executable(app main.c)",
    "main.c": "int main(void) { return 0; }",
    "solver/CMakeLists.txt": """project(solver C)
        add_custom_command(OUTPUT made.c COMMAND cp ${CMAKE_SOURCE_DIR}/main.c made.c)
        add_library(core made.c)
        add_custom_target(manual ALL COMMAND uname)""",
}

CHECKOUT = {
    "BUILD_TOPOLOGY.toml": "".join(f"[artifacts.{name}]\n" for name in ["fft", "runtime", "tests", "base", "tool"]),
    "math/artifact-fft.toml": '[components.lib."math/fastFT/stage"]\n[components.test."math/fastFT/stage"]',
    "core/CMakeLists.txt": "therock_provide_artifact(runtime\n  TARGET_NEUTRAL\n  DESCRIPTOR\n    artifact-clr.toml)\n"
                           "therock_provide_artifact(tests DESCRIPTOR artifact-checks.toml)",
    "core/artifact-checks.toml": '[components.test."core/clr/stage"]\n[components.test."core/checks/stage/bin"]',
    "core/artifact-clr.toml": '[components.lib."core/clr/stage"]\n# [components.lib."core/retired/stage"]',
    "base/artifact.toml": '[components.dev."third-party/half/stage"]',
}


@pytest.fixture(scope="session")
def new_cmake(tmp_path_factory):
    """Debian's knows neither modules nor short directories."""
    prefix = tmp_path_factory.mktemp("cmake") / "prefix"
    execute("micromamba", "create", "-y", "-p", prefix, "--override-channels", "-c", "conda-forge", "cmake>=4.2",
            timeout=600)
    return prefix / "bin" / "cmake"


@pytest.mark.full
@pytest.mark.parametrize("strategy", ["FULL", "SHORT"])
def test_modules_have_their_whole_chain(record_build, new_cmake, tmp_path, strategy):
    write(tmp_path, MODULES)
    execute(new_cmake, "-S", tmp_path, "-B", tmp_path / "b", "-G", "Ninja", "-DCMAKE_CXX_COMPILER=clang++-16",
            f"-DCMAKE_INTERMEDIATE_DIR_STRATEGY={strategy}")
    build = record_build("ninja", "-C", "b", "-j2")
    steps = chain(build, "kind || ' ' || coalesce(source, '')", "compile */main.cpp")
    assert [Path(step).name for step in steps if step.startswith("compile")] == ["inner.cppm", "outer.cppm", "main.cpp"]
    assert sorted(build.query("SELECT target, output FROM jobs WHERE tool GLOB 'clang-scan-deps*'")) == [
        ("app", None), ("shapes", None), ("shapes", None)]
    assert build.query("SELECT command FROM jobs WHERE target IS NULL") == []


@pytest.mark.full
@pytest.mark.parametrize("generator", ["Ninja", "Ninja Multi-Config", "Unix Makefiles"])
def test_short_directories_have_their_targets(record_build, new_cmake, tmp_path, generator):
    write(tmp_path, TARGETS)
    execute(new_cmake, "-S", tmp_path, "-B", tmp_path / "b", "-G", generator, "-DCMAKE_INTERMEDIATE_DIR_STRATEGY=SHORT")
    build = record_build(new_cmake, "--build", "b")
    assert set(build.query("SELECT kind, project, target FROM jobs WHERE kind != 'other'")) == {
        ("compile", "solver", "core"), ("archive", "solver", "core"), ("compile", "top", "app"), ("link", "top", "app")}
    if generator != "Ninja Multi-Config":
        assert sorted(build.query("SELECT tool, target FROM jobs WHERE tool IN ('cp', 'uname')")) == [
            ("cp", "core"), ("uname", "manual")]


def test_an_artifact_is_built_where_its_descriptor_says(record_build, tmp_path):
    expected = {"math/fastFT": "fft", "core/clr": "runtime", "core/checks": "tests", "third-party/half": "base",
                "core/clr/build/tool": "runtime", "other/tool": "tool", "core/retired": "unknown"}
    write(tmp_path / "checkout", CHECKOUT)
    for folder in expected:
        (tmp_path / "out" / folder / "build").mkdir(parents=True, exist_ok=True)
    build = record_build("sh", "-c", "".join(f"touch out/{folder}/build/x.o; " for folder in expected) + ":",
                         options=["--components", tmp_path / "checkout" / "BUILD_TOPOLOGY.toml"])
    (tmp_path / "checkout").rename(tmp_path / "moved")
    assert [job["component"] for job in build.table("jobs")] == list(expected.values())
