"""The check for cycles finds those that run through sources, headers and an architecture's folder."""
import sys

import pytest

from harness import ROOT, execute


@pytest.mark.parametrize("includes, cycle", [
    ({"a.c": "a b c", "b.h": "c", "c.c": "c"}, set()),
    ({"a.c": "a b", "b.h": "c", "c.c": "c a", "d.c": "a"}, {"a", "b", "c"}),
    ({"a.c": "native/b", "x86/b.h": "a"}, {"a", "x86/b"}),
])
def test_cycles_in_the_agent_are_named(tmp_path, includes, cycle):
    (tmp_path / "src/agent/x86").mkdir(parents=True)
    for file, headers in includes.items():
        (tmp_path / "src/agent" / file).write_text("".join(f'#include "agent/{name}.h"\n' for name in headers.split()))
    result = execute(sys.executable, ROOT / "scripts/lib/cycles.py", tmp_path)

    assert result.returncode == bool(cycle)
    assert {word.removeprefix("agent/") for word in result.stderr.split() if "/" in word} == cycle
