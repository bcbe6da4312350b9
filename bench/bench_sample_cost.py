"""The CPU time of one sample: the signal's delivery, the clocks, the unwinding and the record."""
from collections.abc import Iterator

from harness import BUILD, Bench, CommandFailed, Result

SIGNALS = 20_000


def measure(bench: Bench) -> Iterator[Result]:
    runs = bench.compare([BUILD / "bench" / "deep_samples", str(SIGNALS)])
    if (samples := bench.samples()) < SIGNALS:
        raise CommandFailed(f"{SIGNALS} signals gave only {samples} samples")
    cost, control = runs.differences(lambda run: float(run.output))
    yield Result("A sample 30 frames deep, CPU time", cost, "µs", 10,
                 f"{SIGNALS:,} self-sent signals a run; plain − plain: {control:+.2f} µs")
