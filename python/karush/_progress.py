"""The progress bar behind ``verbose``."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeAlias

#: A callback of the seconds, the violation and the share done, or None.
Report: TypeAlias = Callable[[float, float, float], None] | None
_WIDTH = 30
_SECONDS_BETWEEN_LOG_LINES = 5


@contextmanager
def progress_bar(verbose: bool, after: float = 0.2) -> Iterator[Report]:
    """Yield a callback that draws on standard error `after` so many seconds, or None."""
    if not verbose:
        yield None
        return
    redraws = sys.stderr.isatty() or "ipykernel" in sys.modules
    next_line, drawn = after, False

    def draw(seconds: float, violation: float, share: float) -> None:
        nonlocal next_line, drawn
        if seconds < next_line:
            return
        bar = ("#" * int(share * _WIDTH)).ljust(_WIDTH, "-")
        state = f"violation {violation:.1e}" if violation < float("inf") else f"{share:.0%}"
        line = f"[{bar}] {seconds:.1f} s, {state}"
        drawn = True
        print(line, end="\r" if redraws else "\n", file=sys.stderr, flush=True)
        if not redraws:
            next_line = seconds + _SECONDS_BETWEEN_LOG_LINES

    try:
        yield draw
    finally:
        if redraws and drawn:
            print(" " * (_WIDTH + 40), end="\r", file=sys.stderr)
