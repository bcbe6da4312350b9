"""The FLOPs of each function by other people's tools: callgrind's counts, objdump's text and readelf's bounds."""
import bisect
import collections
import os
import re
import struct
from pathlib import Path

from harness import execute

SSE = re.compile(r"v?(?P<stem>add|sub|mul|div|sqrt|min|max|rcp|rsqrt|hadd|hsub|addsub|dp|fn?m(?:add|sub)+)"
                 r"(?:132|213|231)?(?P<shape>[sp])(?P<type>[sd])")
X87 = re.compile(r"fi?(?:add|subr?|mul|divr?)[psl]?|fsqrt")
NOPS = b"\x90" * 16


def flops_of(text):
    """The single- and double-precision FLOPs of an instruction in AT&T syntax. Valgrind knows no AVX-512."""
    mnemonic, _, operands = re.sub(r"^((cs|ds|data16|rex\S*) )+", "", text).partition(" ")
    if X87.fullmatch(mnemonic):
        return 0, 1
    if not (match := SSE.fullmatch(mnemonic)):
        return 0, 0
    single = match["type"] == "s"
    lanes = 1 if match["shape"] == "s" else (256 if "%ymm" in operands else 128) // (32 if single else 64)
    flops = lanes * (2 if match["stem"] == "dp" or match["stem"].startswith("f") else 1)
    return (flops, 0) if single else (0, flops)


def read_executions(path):
    """How often each instruction ran, by file and address."""
    executions, current = collections.defaultdict(collections.Counter), None
    with open(path, errors="replace") as lines:
        for line in lines:
            if line.startswith("0x"):
                address, count = line.split()
                current[int(address, 16)] += int(count)
            elif line.startswith("ob="):
                current = executions[os.path.realpath(line[3:].strip())]
            elif line.startswith("calls="):
                next(lines)  # the cost of the callee
    return {module: counts for module, counts in executions.items() if os.path.isfile(module)}


def executed_ranges(module, addresses):
    """The unwind entries that hold the addresses. An address that is in none stands alone."""
    frames = execute("readelf", "--debug-dump=frames,no-follow-links", module).stdout
    bounds = sorted((int(start, 16), int(end, 16)) for start, end in re.findall(r"pc=(\w+)\.\.(\w+)", frames))
    ranges = collections.defaultdict(list)
    for address in addresses:
        index = bisect.bisect(bounds, (address + 1,)) - 1
        ranges[bounds[index] if index >= 0 and address < bounds[index][1] else (address, address + 15)].append(address)
    return ranges


def bytes_between(image, start, end):
    table, = struct.unpack_from("<Q", image, 32)
    count, = struct.unpack_from("<H", image, 56)
    for kind, _, offset, address, _, size, _, _ in struct.iter_unpack("<IIQQQQQQ", image[table:table + 56 * count]):
        if kind == 1 and address <= start < address + size:
            return image[offset + start - address:offset + end - address]
    raise AssertionError(f"no segment holds {start:#x}")


def module_flops(module, counts, folder):
    """Disassembles only the functions that ran: all of OpenBLAS would take a minute."""
    image, ranges = Path(module).read_bytes(), executed_ranges(module, counts)
    excerpt, places = bytearray(), {}
    for (start, end), addresses in ranges.items():
        places.update({len(excerpt) + address - start: (start, counts[address]) for address in addresses})
        excerpt += bytes_between(image, start, end) + NOPS
    (folder / "excerpt").write_bytes(excerpt)
    listing = execute("objdump", "-D", "-b", "binary", "-m", "i386:x86-64", "--no-show-raw-insn", folder / "excerpt")
    flops = {}
    for offset, text in re.findall(r"(?m)^ *(\w+):\t(.*)$", listing.stdout):
        if (place := places.get(int(offset, 16))) and any(each := flops_of(text)):
            function, count = place
            flops[module, function] = tuple(
                before + count * more for before, more in zip(flops.get((module, function), (0, 0)), each))
    return flops


def function_flops(command, folder, env):
    """Runs the command. Returns (SP, DP) FLOPs by the path and address of each function with some."""
    result = execute("valgrind", "--tool=callgrind", "--dump-instr=yes", "--dump-line=no", "--compress-pos=no",
                     "--compress-strings=no", "--skip-plt=no", f"--callgrind-out-file={folder}/callgrind.out",
                     *command, cwd=folder, env=env, timeout=600)
    assert result.returncode == 0, result.stderr
    flops = {}
    for module, counts in read_executions(folder / "callgrind.out").items():
        flops.update(module_flops(module, counts, folder))
    return flops
