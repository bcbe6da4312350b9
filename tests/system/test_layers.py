"""The check of the layers passes what the architecture allows, and fails the rest."""
import shutil
import sys

import pytest

from harness import ROOT, execute


@pytest.fixture
def check(tmp_path):
    shutil.copy(ROOT / "CMakeLists.txt", tmp_path)

    def run(layer, code):
        folder = tmp_path / "src" / layer
        folder.mkdir(parents=True)
        (folder / "file.c").write_text(f"/* Two\n * lines. */\n{code}\n")
        return execute(sys.executable, ROOT / "scripts/lib/layers.py", tmp_path)

    return run


@pytest.mark.parametrize("layer, code, reason", [
    ("profile", '#include "tables/table.h"', "tables/ comes after profile/"),
    ("binary/x86", "#  include <render/text.h>", "render/ comes after binary/"),
    ("agent", '#include "base/error.h"', "base/ comes after agent/"),
    ("cli", '#include "agent/agent.h"', "nothing includes the agent"),
    ("agent", "#include <glib.h>", "no library but libc"),
    ("format", "#include <zlib.h>", "no library but libc"),
    ("unwind", "#include <elfutils/libdw.h>", "no library but libc"),
    ("base", '#include "base/../cli/options.h"', "layer/file.h"),
    ("base", '#include "error.h"', "layer/file.h"),
    ("tables", 'printf("%d", 1);', "only cli/ prints"),
    ("render", "fputs(text, stderr);", "only cli/ prints"),
    ("agent", "write(2, text, 1);", "only cli/ prints"),
    ("record", "exit(1);", "only cli/ prints or exits"),
    ("count", '#include "binary/x86/scan.h"', "names x86"),
    ("record", "bool ours = machine == EM_X86_64;", "names X86"),
    ("binary", "ZydisDecoder decoder;", "names Zydis"),
    ("unwind", "sp = registers[REG_RSP];", "names RSP"),
    ("agent", "/* The block that %gs points to. */", "names %gs"),
    ("model", 'advice = "use AVX_512";', "names AVX"),
    ("model", 'advice = "compile with -march=native";', "names -march="),
    ("agent", "enum { PAGE_SIZE = 4096 };", "names PAGE_SIZE = 4096"),
    ("record", "#define RED_ZONE 128", "names RED_ZONE 128"),
    ("binary", '#include "binary/native/scan.h"', "serves every architecture"),
])
def test_broken_rule_is_named_with_its_line(check, layer, code, reason):
    result = check(layer, code)
    assert result.returncode == 1
    assert "file.c:3: " in result.stdout and reason in result.stdout


def test_undeclared_layer_fails(check):
    result = check("misc", "")
    assert result.returncode == 1 and "not a layer" in result.stdout


@pytest.mark.parametrize("layer, code", [
    ("agent", '#include "unwind/step.h"\n#include "agent/agent.h"\n#include <sys/mman.h>\n#include <signal.h>'),
    ("tables", '#include "profile/run.h"\n#include <glib.h>'),
    ("tables", 'const char *rule = "printf(stderr)"; /* exit(1)\n#include "cli/options.h" */'),
    ("render", 'fprintf(out, "x"); snprintf(text, 2, "x"); g_string_printf(text, "x"); hooks->exit(1);'),
    ("cli", 'fputs("x", stderr); exit(1);'),
    ("agent/count/x86", '#include "arch/x86/abi.h"\nenum { PAGE = 4096 }; /* %gs, %rax and SSE */'),
    ("count", '#include "binary/native/scan.h"\nint classes, passed; char path[4096];'),
])
def test_allowed_code_passes(check, layer, code):
    result = check(layer, code)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


def test_unused_functions_and_macros_are_named(tmp_path):
    (tmp_path / "src").mkdir()
    (tmp_path / "src/a.h").write_text("#define USED 1\n#define IDLE 2\nint called(void);\nchar *spare(int n);\n")
    (tmp_path / "src/a.c").write_text("int called(void) { return USED; }\n/* IDLE */\nchar *spare(int n) { called(); }")
    result = execute(sys.executable, ROOT / "scripts/lib/unused.py", tmp_path)

    assert result.returncode == 1 and [line.split()[-1] for line in result.stderr.splitlines()] == ["IDLE", "spare"]
