"""Checks that sources keep to the layers of docs/architecture.md. Usage: layers.py ROOT [FILE…]

The order of the layers is the one in which ROOT/CMakeLists.txt declares them."""
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# These run inside the profiled program, some of them in a signal handler.
LIBC_ONLY = {"arch", "format", "unwind", "agent"}
LIBC_FOLDERS = {"asm", "gnu", "linux", "netinet", "sys"}
LIBC_HEADERS = {f"{name}.h" for name in """
    aio alloca assert byteswap cpuid ctype dirent dlfcn elf endian errno fcntl features fenv float inttypes limits
    link malloc math mqueue netdb paths poll pthread sched semaphore setjmp signal spawn stdalign stdarg stdatomic
    stdbool stddef stdint stdio stdlib stdnoreturn string strings threads time ucontext unistd wordexp
""".split()}
CONSTANTS_ONLY = {"dwarf.h", "hotloop.h"}  # these bring no library with them

COMMENT_OR_LITERAL = re.compile(r"""/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'""", re.DOTALL)
INCLUDE = re.compile(r'\s*#\s*include\s*(["<])([^">]+)')
# _exit is not here: it is how a forked child ends when its exec fails.
PRINT_OR_EXIT = re.compile(r"""
    (?<![\w.]) (?<!->)
    (?: (?: v?printf | puts | putchar | perror | v?errx? | exit | quick_exit
          | g_print | g_printf | g_printerr | g_message | g_warning | g_critical ) (?= \s* \( )
      | (?: write | dprintf ) (?= \s* \( \s* (?: [12] | STDOUT_FILENO | STDERR_FILENO ) \s* , )
      | stdout \b | stderr \b )""", re.VERBOSE)

# By the name of its folders, the words that only they and the list may use: in code, strings and comments alike.
ARCHITECTURE_LIST = Path("arch/list.h")
ARCHITECTURE_WORDS = {
    "x86": re.compile(r"""
        x86 | amd64 | zydis | -march= | arch_prctl | %[fg]s\b(?!") | %[re](?:[abcd]x|[sd]i|[sbi]p)\b
        | (?<![a-z0-9]) (?: s?sse\d* | avx\d* | [xyz]mm\d* | r[abcd]x | r[sd]i | r[sb]p | reg_rip ) (?![a-z0-9])
        """, re.VERBOSE | re.IGNORECASE),
}
# These may include the host's folders, as native/.
HOST_SIDE = {"arch", "agent", "count", "machine", "record", "replay", "unwind"}
# What differs between architectures, and so has no number outside their folders.
FIXED_SIZE = re.compile(r"\b\w*(?:PAGE|PAGE_SIZE|RED_ZONE)(?: =)? +(?:128|4096|0x1000|1 << 12)\b")


def read_layers(root: Path) -> list[str]:
    return re.findall(r"^(?:hotloop_layer\(|add_subdirectory\(src/)(\w+)", (root / "CMakeLists.txt").read_text(),
                      re.MULTILINE)


def include_fault(layers: list[str], layer: str, quote: str, header: str) -> str | None:
    """Why LAYER may not include HEADER, if it may not."""
    folder = header.split("/")[0]
    if ".." in header.split("/") or (quote == '"' and folder not in layers):
        return 'write it as "layer/file.h"'
    if folder not in layers:
        from_libc = header in LIBC_HEADERS | CONSTANTS_ONLY or folder in LIBC_FOLDERS
        return None if from_libc or layer not in LIBC_ONLY else f"{layer}/ uses no library but libc"
    if folder == "agent" and layer != "agent":
        return "nothing includes the agent"
    if layers.index(folder) > layers.index(layer):
        return f"{folder}/ comes after {layer}/"
    return None


def faults(layers: list[str], layer: str, text: str) -> Iterator[tuple[int, str]]:
    """Yields the line number and the description of each broken rule."""
    if layer not in layers:
        yield 1, f"{layer} is not a layer that CMakeLists.txt declares"
        return
    code = COMMENT_OR_LITERAL.sub(lambda match: "\n" * match[0].count("\n"), text)
    for number, (line, bare_line) in enumerate(zip(text.split("\n"), code.split("\n")), 1):
        if "#" in bare_line and (include := INCLUDE.match(line)):
            if fault := include_fault(layers, layer, include[1], include[2]):
                yield number, f"includes {include[2]}: {fault}"
        elif layer != "cli" and (use := PRINT_OR_EXIT.search(bare_line)):
            yield number, f"uses {use[0]}: only cli/ prints or exits"


def architecture_faults(path: Path, text: str) -> Iterator[tuple[int, str]]:
    """The same for the rule that only an architecture's own folders know it. PATH begins with the layer."""
    if path == ARCHITECTURE_LIST:
        return
    patterns = [words for folder, words in ARCHITECTURE_WORDS.items() if folder not in path.parts]
    if len(patterns) == len(ARCHITECTURE_WORDS):
        patterns.append(FIXED_SIZE)
    for number, line in enumerate(text.split("\n"), 1):
        if word := next(filter(None, (pattern.search(line) for pattern in patterns)), None):
            yield number, f"names {word[0]}: that belongs in an architecture's folder; see arch/architecture.h"
        elif path.parts[0] not in HOST_SIDE and (include := INCLUDE.match(line)) and "/native/" in include[2]:
            yield number, f"includes {include[2]}: {path.parts[0]}/ serves every architecture, not only the host's"


def main(root: str, *names: str) -> int:
    layers = read_layers(Path(root))
    sources = Path(root, "src").resolve()
    status = 0
    for file in [Path(name).resolve() for name in names] or sorted(sources.rglob("*.[ch]")):
        path, text = file.relative_to(sources), file.read_text("utf-8")
        for number, fault in [*faults(layers, path.parts[0], text), *architecture_faults(path, text)]:
            print(f"{file}:{number}: {fault}")
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
