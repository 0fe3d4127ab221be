"""Time and memory of one call."""

import re
import time
from collections.abc import Callable
from pathlib import Path


def seconds(action: Callable[[], object], repeat: int = 3) -> float:
    """The best of several runs."""
    times = []
    for _ in range(repeat):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return min(times)


def steady_seconds(action: Callable[[], object], repeat: int = 2) -> float:
    """The best of at least `repeat` runs, and of more until they have taken 0.3 s."""
    first = seconds(action, 1)
    return min(first, seconds(action, max(repeat - 1, int(0.3 / first))))


def _megabytes(field: str) -> float:
    return int(re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[0]) / 1000


def reset_peak() -> float:
    """Returns the megabytes now in use. Linux only."""
    Path("/proc/self/clear_refs").write_text("5")
    return _megabytes("VmRSS")


def peak() -> float:
    """The most megabytes in use since `reset_peak`."""
    return _megabytes("VmHWM")
