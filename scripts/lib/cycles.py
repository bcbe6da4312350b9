"""Checks that the files of src/ do not depend on each other in a circle. Usage: cycles.py ROOT

A source and its header are one unit, which depends on whatever either of them includes."""
import graphlib
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

INCLUDE = re.compile(r'^\s*#\s*include\s*"([^"]+)\.h"', re.MULTILINE)


def read_dependencies(sources: Path) -> dict[str, set[str]]:
    dependencies = defaultdict(set)
    for file in sorted(sources.rglob("*.[ch]")):
        unit = file.relative_to(sources).with_suffix("").as_posix()
        for header in INCLUDE.findall(file.read_text("utf-8")):
            # native/ stands for the folder of whichever architecture is built.
            architectures = sources.glob(header.replace("/native/", "/*/") + ".h") if "/native/" in header else []
            units = {path.relative_to(sources).with_suffix("").as_posix() for path in architectures} or {header}
            dependencies[unit] |= units - {unit}
    return dependencies


def cycles(dependencies: dict[str, set[str]]) -> Iterator[list[str]]:
    """Each cycle begins and ends with the same unit. One of its edges is dropped to find the next."""
    while True:
        try:
            graphlib.TopologicalSorter({unit: sorted(used) for unit, used in dependencies.items()}).prepare()
            return
        except graphlib.CycleError as error:
            cycle = error.args[1][::-1]
            dependencies[cycle[0]].remove(cycle[1])
            yield cycle


if __name__ == "__main__":
    found = cycles(read_dependencies(Path(sys.argv[1], "src")))
    sys.exit("\n".join(f"a cycle of includes: {' -> '.join(cycle)}" for cycle in found) or None)
