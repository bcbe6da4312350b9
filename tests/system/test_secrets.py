"""No byte of an experiment, or of what is made of it, holds a secret. Every made-up secret begins with ZZ."""
import base64
import gzip
import re
import shutil
import struct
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


def checksum(body):
    """FNV-1a, such that nothing has 0."""
    basis = value = 2166136261
    for byte in body:
        value = (value ^ byte) * 16777619 % 2**32
    return value ^ basis


def plant(path, old, new, header, step):
    """Replaces OLD by NEW, which is as long, behind each HEADER that ends with a size and a checksum."""
    content, start = bytearray(path.read_bytes()), 0
    while start + header.size <= len(content):
        *first, size, expected = header.unpack_from(content, start)
        body = slice(start + header.size, start + header.size + size)
        if size and checksum(content[body]) == expected:
            content[body] = content[body].replace(old, new)
            header.pack_into(content, start, *first, size, checksum(content[body]))
        start += step or header.size + size
    path.write_bytes(content)
    return new in content


@pytest.mark.parametrize("kind, files, old, header, step", [
    pytest.param("run", "*.trace", b"mpirun.mpich -np 2 ./", "<IIII", 256, marks=pytest.mark.full),
    ("build", "*.build", b"CMakeFiles/app.dir/main.c.o.d", "<III", None)], ids=["run", "build"])
def test_what_is_made_of_an_earlier_recording_is_masked(kind, files, old, header, step, tmp_path):
    earlier = shutil.copytree(ROOT / "tests/fixtures/0.1.0" / kind, tmp_path / kind)
    (earlier / "profile.db").unlink()
    new = b"-DAES_KEY=ZZaes".ljust(len(old), b"x")
    assert any([plant(path, old, new, struct.Struct(header), step) for path in (earlier / "raw").glob(files)])

    made = publish(earlier, tmp_path / "out", "json")
    assert not (earlier / "profile.db").exists()
    if kind == "run":  # only the profile holds each process's command, and this option asks for one
        hotloop("report", earlier, "--source-dir", tmp_path)
        made += (earlier / "profile.db").read_bytes()
    assert not SECRET.findall(made) and b"-DAES_KEY=***" in made
