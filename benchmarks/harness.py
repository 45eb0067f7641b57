"""Shared by the benchmarks: timing, the data directory and table printing."""

import os
import statistics
import time
import tracemalloc
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

type Workload = Callable[[], object]


@dataclass(frozen=True)
class Timing:
    """One row of the speed table, from a `benchmarks.speed` module's `generate_timings`."""

    feature: str
    interface: str  # call, command, page or notebook
    size: str
    seconds: float
    megabytes: float | None
    peer: str  # another implementation of the same task, or a lower bound on its cost
    peer_seconds: float


def measure_seconds(job: Workload, time_limit: float = 0.4) -> float:
    """Return the median time of up to seven calls. Start no call after `time_limit` seconds."""
    times: list[float] = []
    while len(times) < 7 and sum(times) < time_limit:
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def measure_peak_megabytes(job: Workload) -> float:
    """Return the peak memory that Python and NumPy allocate during a call of `job`."""
    tracemalloc.start()
    try:
        job()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def compare_with_peer(
    feature: str, size: str, job: Workload, peer: str, peer_job: Workload
) -> Timing:
    """Time a Python call and its peer. The run that measures memory also warms caches."""
    megabytes = measure_peak_megabytes(job)
    return Timing(
        feature, "call", size, measure_seconds(job), megabytes, peer, measure_seconds(peer_job)
    )


def get_data_path(name: str) -> Path:
    directory = os.environ.get("EXPLORER_DATA")
    if not directory:
        raise SystemExit(f"Set EXPLORER_DATA to the directory that contains {name}.")
    return Path(directory) / name


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print Markdown, a row at a time, with three significant digits."""
    print("| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|")
    for row in rows:
        cells = (
            f"{float(f'{cell:.3g}'):g}" if isinstance(cell, float) else str(cell) for cell in row
        )
        print("| " + " | ".join(cells) + " |", flush=True)
