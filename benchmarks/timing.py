"""How the benchmarks time a job."""

import json
import os
import subprocess
import sys
import time
import timeit
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

Result = TypeVar("Result")


class Finished(NamedTuple):
    seconds: float
    cpu_s: float
    peak_mb: float
    output: str


def best_of(repeats: int, job: Callable[[], Result]) -> tuple[float, Result]:
    """The shortest wall time in seconds, which leaves compiling out, and the last result."""
    seconds = []
    for _ in range(repeats):
        started_s = time.perf_counter()
        result = job()
        seconds.append(time.perf_counter() - started_s)
    return min(seconds), result


def cpu_s(job: Callable[[], object], repeats: int = 1) -> float:
    return min(timeit.repeat(job, "gc.enable()", time.process_time, repeats, number=1))


def start_command(arguments: Sequence[str | Path], home: Path) -> subprocess.Popen[bytes]:
    """`mrdamper` works in `home`, and caches there."""
    environment = os.environ | {"MRDAMPER_CACHE": str(home / "cache")}
    command = [sys.executable, "-m", "mrdamper", *arguments]
    with (home / "stdout").open("wb") as stdout, (home / "stderr").open("wb") as stderr:
        return subprocess.Popen(command, cwd=home, env=environment, stdout=stdout, stderr=stderr)


def run_command(arguments: Sequence[str | Path], home: Path) -> Finished:
    """The whole process, from its start to its exit.

    A child's peak memory begins at its parent's, so a small process in between starts it.
    """
    between = subprocess.run([sys.executable, __file__, home, *arguments], stdout=subprocess.PIPE)
    if between.returncode:
        sys.exit(f"mrdamper {arguments[0]} failed:\n{(home / 'stderr').read_text('utf-8')}")
    seconds, used_s, peak_mb = json.loads(between.stdout)
    return Finished(seconds, used_s, peak_mb, (home / "stdout").read_text("utf-8"))


def _measure(home: str, *arguments: str) -> int:
    started_s = time.perf_counter()
    with start_command(arguments, Path(home)) as process:
        _, status, usage = os.wait4(process.pid, 0)
    peak_mb = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    print(json.dumps([time.perf_counter() - started_s, usage.ru_utime + usage.ru_stime, peak_mb]))
    return os.waitstatus_to_exitcode(status)


if __name__ == "__main__":
    sys.exit(_measure(*sys.argv[1:]))
