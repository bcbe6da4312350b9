"""Each target of tests/fuzz survives a few seconds of libFuzzer, starting from small real programs."""

import shutil

import pytest

from harness import PROGRAMS, ROOT, execute

pytestmark = pytest.mark.full

SECONDS = 10
TARGETS = sorted(source.stem for source in (ROOT / "tests" / "fuzz").glob("fuzz_*.c"))
SEEDS = [["g++", "-O2", "-g"], ["g++", "-O2", "-s", "-fno-pie", "-no-pie"], ["g++", "-O0", "-s"],
         ["clang++", "-O2", "-g"]]


def succeed(*command, **options):
    result = execute(*command, timeout=600, **options)
    assert result.returncode == 0, (result.stdout + result.stderr)[-6000:]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fuzz")
    succeed("cmake", "-S", ROOT, "-B", folder, "-G", "Ninja", "-DCMAKE_C_COMPILER=clang", "-DHOTLOOP_FUZZ=ON")
    succeed("ninja", "-C", folder, "fuzzers")
    (folder / "seeds").mkdir()
    for number, command in enumerate(SEEDS):
        succeed(*command, "-Wl,-z,noseparate-code,-z,norelro", PROGRAMS / "flow.cpp",
                "-o", folder / "seeds" / str(number))
    return folder


@pytest.mark.parametrize("target", TARGETS)
def test_the_target_survives(folder, target, tmp_path):
    corpus = shutil.copytree(folder / "seeds", tmp_path / "corpus")
    succeed(folder / "tests" / "fuzz" / target, "-seed=1", f"-max_total_time={SECONDS}", "-timeout=20",
            "-print_funcs=0", corpus, cwd=tmp_path)
