"""The CPU time of one sample: the signal's delivery, the clocks, the unwinding and the record."""
from collections.abc import Iterator

from harness import BUILD, Bench, CommandFailed, Result

SIGNALS = 20_000


def measure(bench: Bench) -> Iterator[Result]:
    for paths, stack in (1, "the same stack"), (SIGNALS, "a new stack"):
        runs = bench.compare([BUILD / "bench" / "deep_samples", str(SIGNALS), str(paths)])
        if (samples := bench.samples()) < SIGNALS:
            raise CommandFailed(f"{SIGNALS} signals gave only {samples} samples")
        cost, control = runs.differences(lambda run: float(run.output))
        yield Result(f"A sample 30 frames deep, {stack} each time", cost, "µs", 10,
                     f"CPU time, over {SIGNALS:,} self-sent signals; plain − plain: {control:+.2f} µs")
