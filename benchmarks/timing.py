"""How the benchmarks time a job."""

import time
from collections.abc import Callable
from typing import TypeVar

Result = TypeVar("Result")


def best_of(repeats: int, job: Callable[[], Result]) -> tuple[float, Result]:
    """The shortest wall time in seconds, which leaves compiling out, and the last result."""
    seconds = []
    for _ in range(repeats):
        started_s = time.perf_counter()
        result = job()
        seconds.append(time.perf_counter() - started_s)
    return min(seconds), result
