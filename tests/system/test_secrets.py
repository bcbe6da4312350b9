"""No byte of an experiment, or of what is made of it, holds a secret. Every made-up secret begins with ZZ."""
import base64
import gzip
import re
import shutil
import zlib

import pytest

from harness import INCLUDE, ROOT, Experiment, hotloop

ARGUMENTS = ["me:ZZlogin@tcp(db:3306)/x", "scott/ZZoracle@db", "https://hooks.slack.com/services/T0/B0/ZZhook",
             "OPENAI_KEY=ZZopenai", "--key", "ZZkey", "--secrets", "ZZplural", "--password1=ZZnumbered",
             "-DAES_KEY=ZZaes", "-c", "password = 'ZZscript'", "--keys", "10"]
SECRET = re.compile(
    rb"ZZ(?:login|oracle|hook|openai|key|plural|numbered|aes|script|name|option|source|comm|region)")


def plain_bytes(path):
    """With what is compressed unpacked."""
    content = path.read_bytes()
    if path.suffix == ".html":
        blocks = re.findall(rb">\s*(e[A-Za-z0-9+/=]{100,})\s*<", content)
        assert blocks
        return re.sub(rb"[A-Za-z0-9+/=]{100,}", b"", content) + zlib.decompress(base64.b64decode(blocks[0]))
    return gzip.decompress(content) if content.startswith(b"\x1f\x8b") else content


def all_bytes(folder):
    return b"\n".join(plain_bytes(path) for path in folder.rglob("*") if path.is_file())


def publish(directory, folder, *exports):
    folder.mkdir()
    hotloop("report", directory, "-o", folder / "page.html")
    hotloop("report", directory, "--all", "-o", folder / "report.md")
    for extension in exports:
        hotloop("export", directory, "-o", folder / f"export.{extension}")
    return all_bytes(folder)


def test_a_run_keeps_its_code_and_no_secret(compile_program, record, tmp_path):
    program = compile_program("secrets.c", "-I", INCLUDE, "-grecord-command-line", '-DAPI_KEY="ZZoption"', "-O0",
                              compiler="clang")
    run = record(program, *ARGUMENTS, options=["--name", "password=ZZname"])
    stored, published = all_bytes(run.directory), publish(run.directory, tmp_path / "out", "folded", "pprof", "json")
    assert not SECRET.findall(stored + published + run.result.stderr.encode())
    for kept in b"key = key * 31 + pass;", b"char password[] = ", b"API_KEY=", b"--keys 10", b"fetch https://me:***@":
        assert kept in stored and kept in published


def test_no_instruction_spells_a_secret(compile_program, record):
    run = record(compile_program("secrets.c", "-I", INCLUDE))
    code = hotloop("report", run.directory, "--function", "main", "--all").stdout
    assert "$***" in code and b"ZZsource"[::-1].hex() not in code.lower()


def test_a_build_keeps_no_secret(record_build, tmp_path):
    build = record_build("sh", "-c", '/bin/true "$@"; /bin/true', "sh", *ARGUMENTS)
    everything = all_bytes(build.directory) + publish(build.directory, tmp_path / "out", "json")
    assert not SECRET.findall(everything) and b"scott/***@db" in everything


@pytest.mark.parametrize("kind, leaks", [
    ("run", """UPDATE compilations SET options = options || ' -DAES_KEY=ZZoption';
               UPDATE source_lines SET text = 'password = "ZZsource";';"""),
    ("build", "UPDATE jobs SET command = command || ' -DAES_KEY=ZZoption';")], ids=["run", "build"])
def test_what_is_made_of_an_earlier_profile_is_masked(kind, leaks, tmp_path):
    earlier = Experiment(shutil.copytree(ROOT / "tests/fixtures/0.1.0" / kind, tmp_path / kind))
    earlier.change(leaks + "UPDATE experiment SET command = 'app --key ZZcommand'")
    published = publish(earlier.directory, tmp_path / "out", "json")
    assert not SECRET.findall(published) and b"-DAES_KEY=***" in published and b"--key ***" in published
