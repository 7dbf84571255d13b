"""Times an adapter's calls against the start of an empty Go program, named on the command line."""

from __future__ import annotations

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping


def table(
    title: str, jobs: Mapping[str, Callable[[], object]], rounds: int, settle: Callable[[], object] = str
) -> None:
    """Print each job's median time. The jobs take turns, and settle runs untimed after each."""
    jobs = {"starting an empty Go program": lambda: subprocess.run(sys.argv[1], check=True), **jobs}
    seconds: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(rounds):
        for name, job in jobs.items():
            job()  # the timed run should not pay for waking what the previous job let sleep
            settle()
            start = time.perf_counter()
            job()
            seconds[name].append(time.perf_counter() - start)
            settle()
    medians = {name: statistics.median(times) for name, times in seconds.items()}
    unit = next(iter(medians.values()))
    print(f"\n{title} (medians of {rounds})")
    for name, median in medians.items():
        print(f"  {name:<52}{median * 1000:9.3f} ms{median / unit:9.2f} x")
