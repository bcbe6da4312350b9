"""A damaged record loses its chunk alone, and the report says so."""
import random
import struct

import pytest

from harness import Experiment

CHUNK = struct.Struct("<IIII")  # magic, size, bytes of records, checksum
CHUNK_MAGIC, ALIGNMENT, THREAD_TAG = 0xc7ff4c48, 256, 3


def chunks_of_threads(trace):
    """Where the records of each lie."""
    for start in range(ALIGNMENT, len(trace), ALIGNMENT):
        magic, _, used, _ = CHUNK.unpack_from(trace, start)
        if magic == CHUNK_MAGIC and trace[start + CHUNK.size] == THREAD_TAG:
            yield range(start + CHUNK.size, start + CHUNK.size + used)


def samples_by_thread(directory):
    (directory / "profile.db").unlink()
    run = Experiment(directory)
    return run.warnings(), dict(run.query("SELECT tid, samples FROM threads WHERE samples"))


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.full) for seed in range(1, 5))])
def test_a_flipped_bit_loses_one_chunk_and_is_named(seed, record, compile_program):
    run = record(compile_program("two_threads.c"), 0.3, options=["--flops=off"])
    path, = run.directory.glob("raw/*.trace")
    trace, chance = bytearray(path.read_bytes()), random.Random(seed)
    warnings, whole = samples_by_thread(run.directory)
    assert "damaged-trace" not in warnings and len(whole) == 2

    largest = sorted(chunks_of_threads(trace), key=len)[-2:]
    trace[chance.choice(chance.choice(largest))] ^= 1 << chance.randrange(8)
    path.write_bytes(trace)
    warnings, left = samples_by_thread(run.directory)
    assert f"{path.name} has 1 damaged chunk;" in warnings["damaged-trace"]
    assert sorted(left.get(tid, 0) == samples for tid, samples in whole.items()) == [False, True]
