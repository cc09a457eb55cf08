"""Tries a flashed board with nothing wired to it. The coil is never driven."""

import importlib.metadata
import platform
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.board.device.connection import Connection
from mrdamper.board.stream.description import Description
from mrdamper.board.stream.events import Health
from mrdamper.board.stream.joining import unbroken_runs
from mrdamper.display import Displayed
from mrdamper.errors import RunError
from mrdamper.estimators.settings import EstimatorSettings
from mrdamper.messages import Message, option
from mrdamper.progress import Progress, no_progress
from mrdamper.tables import by_key
from mrdamper.warning import coded
from mrdamper_core.messages import SAMPLE_WORDS

_TIMED_S = 2.0
_HIGHEST_PHYSICAL_HZ = 2000
_CLOCK_MASK = (1 << 23) - 1
#: A sample that is this share of a period late is wrong by as much in velocity.
_MOST_JITTER_SHARE = 0.1
#: Storing the longest calibration takes several copies of it, and a CRC table.
_LEAST_FREE_BYTES = 16_000
#: Snapshots, asked for this often, fill whatever room the samples leave on the link.
_FILLING_SNAPSHOT_HZ = 10.0
#: Frames, θ and health come on top of the samples' own words.
_LEAST_LINK_FACTOR = 1.3


@dataclass(frozen=True)
class Check:
    name: str
    passed: bool
    detail: str


@dataclass(frozen=True, eq=False, kw_only=True)
class SelfTest(Displayed):
    """The `checks`, with what a bug report needs to say of the `board` and of this `computer`."""

    checks: tuple[Check, ...]
    board: Description
    computer: str
    warnings: tuple[str, ...]
    #: Between the timer's interrupts.
    intervals_us: Floats = field(repr=False)
    _figure, _index = "results.selftest_figure", ("name",)

    @property
    def passed(self) -> bool:
        return all(check.passed for check in self.checks)

    def summary(self) -> str:
        failed = [check.name for check in self.checks if not check.passed]
        return f"Failed: {', '.join(failed)}." if failed else "All checks passed."

    def _computed(self) -> dict[str, Any]:
        return {"passed": self.passed}

    def columns(self) -> dict[str, Any]:
        return by_key(Check, self.checks)


@dataclass(frozen=True)
class _Timed:
    """A stream that the board's timer paced. `intervals_us` are between its interrupts."""

    period_us: float
    intervals_us: Floats
    health: Health
    bytes_per_s: float
    is_virtual: bool


def selftest(board: Connection, progress: Progress = no_progress) -> SelfTest:
    """Try a flashed board, with nothing wired to it.

    It never drives the coil, and keeps the calibration. It ends any stream, and the estimators
    begin again.

    Args:
        board: A connected board.
        progress: Called with the stage in words, and the share that is done or None.

    Returns:
        A `SelfTest`, with its `checks`, and whether all `passed`.

    Example:
        >>> for check in mrdamper.selftest(board).checks:
        ...     assert check.passed, check.detail
    """
    from mrdamper.board.diagnosis.kernel_checks import KERNEL_CHECKS  # which loads LLVM

    settings, checks, intervals_us = board.settings, [], np.empty(0)

    def check(name: str, judge: Callable[[], tuple[bool, str]]) -> None:
        try:
            checks.append(Check(name, *judge()))
        except RunError as error:
            checks.append(Check(name, False, str(error)))

    try:
        for name, judge in KERNEL_CHECKS.items():
            progress(f"Running known samples: {name}", None)
            check(name, partial(judge, board))
        progress("Timing the board", None)
        try:
            timed = _time(board)
        except RunError as error:
            checks += [Check(name, False, str(error)) for name in _TIMED_CHECKS]
        else:
            intervals_us = timed.intervals_us
            checks += [Check(name, *judge(timed)) for name, judge in _TIMED_CHECKS.items()]
        check("storage", partial(_storage, board))
    finally:
        with suppress(RunError):
            board.configure(settings)
            board.reset_estimators()
    version = importlib.metadata.version("mrdamper")
    return SelfTest(
        checks=tuple(checks),
        board=board.description,
        intervals_us=intervals_us,
        computer=f"mrdamper {version}, Python {platform.python_version()}, {platform.platform()}",
        warnings=tuple(it for it in board.warnings if coded(it).code != "not-calibrated"),
    )


def _time(board: Connection) -> _Timed:
    """With the slower regressor, at any rate that is meant for it."""
    is_for_physical = board.rate_hz <= _HIGHEST_PHYSICAL_HZ
    board.configure(EstimatorSettings(regressor="physical" if is_for_physical else "paper"))
    snapshot_hz = board.set_snapshot_rate(_FILLING_SNAPSHOT_HZ)
    try:
        bytes_before = board.bytes_received
        board.start_on_timer()
        blocks = list(board.stream(_TIMED_S))
        received, health = board.bytes_received - bytes_before, board.health
        board.stop()
    finally:
        board.set_snapshot_rate(snapshot_hz)
    intervals_us = [np.diff(run.counts[:, 2]) & _CLOCK_MASK for run in unbroken_runs(blocks)]
    return _Timed(
        period_us=1e6 / board.rate_hz,
        intervals_us=np.concatenate([[], *intervals_us]),
        health=board.health,
        bytes_per_s=received * board.rate_hz / max(health.sample, _TIMED_S * board.rate_hz),
        is_virtual=board.description.sensor == "virtual",
    )


def _step_time(timed: _Timed) -> tuple[bool, str]:
    worst_us, overruns = timed.health.worst_step_us, timed.health.overruns
    said = f"The worst sample took {worst_us} us of its {timed.period_us:.0f}"
    # A virtual board shares its processor with other programs, so only losses count against it.
    if overruns or (worst_us > timed.period_us and not timed.is_virtual):
        return (
            False,
            f"{said}, and {overruns} were lost. Use a lower {option('rate')}, or a faster board.",
        )
    return True, f"{said}."


def _jitter(timed: _Timed) -> tuple[bool, str]:
    if not len(timed.intervals_us):
        return False, "No two samples came in a row."
    if timed.is_virtual:
        return True, "A virtual board has no timer of its own, so this is not measured."
    errors_us = timed.intervals_us - timed.period_us
    worst_us, rms_us = np.abs(errors_us).max(), np.sqrt(np.mean(errors_us**2))
    said = f"The timer's period was out by {rms_us:.1f} us RMS, and {worst_us:.0f} us at worst"
    if worst_us > _MOST_JITTER_SHARE * timed.period_us:
        return (
            False,
            f"{said}. Use a converter with its own clock, a lower {option('rate')}, or a Pico.",
        )
    return True, f"{said}."


def _memory(timed: _Timed) -> tuple[bool, str]:
    free = timed.health.heap_free_bytes
    if timed.is_virtual and not free:
        return True, "CPython's heap has no limit."
    if free < _LEAST_FREE_BYTES:
        return False, (
            f"{free} bytes are free, of the {_LEAST_FREE_BYTES} needed. Remove other programs from "
            "the board's boot.py."
        )
    return True, f"{free} bytes are free."


def _link(timed: _Timed) -> tuple[bool, str]:
    health = timed.health
    needed = _LEAST_LINK_FACTOR * 4 * SAMPLE_WORDS * 1e6 / timed.period_us
    lost = health.lost_samples - health.overruns
    said = f"It carried {timed.bytes_per_s / 1000:.1f} kB/s, where a run needs {needed / 1000:.1f}"
    if lost > 0 or health.bad_frames or health.bad_commands:
        return False, (
            f"{said}, with {lost} samples lost and {health.bad_frames + health.bad_commands} "
            "messages garbled. Try a shorter cable, straight into the computer."
        )
    if timed.bytes_per_s < needed:
        return False, Message(f"{said}. Use the board's own USB port, or a lower {option('rate')}.")
    return True, f"{said}, and lost nothing."


def _storage(board: Connection) -> tuple[bool, str]:
    size = board.try_storage()
    what = f"The calibration's {size} bytes were" if size else "A file for the calibration was"
    return True, f"{what} written, and read back."


_TIMED_CHECKS = {"step time": _step_time, "jitter": _jitter, "memory": _memory, "link": _link}
