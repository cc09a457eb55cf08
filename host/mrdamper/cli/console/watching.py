"""Keeps the terminal up to date while a run lasts. A slow or closed reader holds up only this."""

import math
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from typing import Any

from rich.console import Group
from rich.live import Live

from mrdamper.board.runs.live_run import LiveRun
from mrdamper.board.runs.player import Player
from mrdamper.board.stream.block import Block
from mrdamper.board.stream.recorder import COMPLETE, INTERRUPTED
from mrdamper.board.stream.run_summary import RunSummary
from mrdamper.board.stream.warnings import ended_early
from mrdamper.cli.console import live_summary, output
from mrdamper.cli.options.rig import OutputFlags

_POLL_S = 0.1
_STATUS_PERIOD_S = 0.5
_LOG_PERIOD_S = 5.0


@contextmanager
def stop_requests(on_request: Callable[[], None] = lambda: None) -> Iterator[threading.Event]:
    """Ctrl-C, or a polite kill, sets the event in place of breaking in wherever we happen to be."""
    asked = threading.Event()

    def handle(*_: object) -> None:
        on_request()
        if not asked.is_set():  # A second signal may arrive while the first holds its lock.
            asked.set()

    names = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    if threading.current_thread() is not threading.main_thread():
        numbers = []
    before = {
        number: signal.signal(number, handle)
        for number in numbers
        # `nohup` asks for a run that outlives its terminal.
        if number.name != "SIGHUP" or signal.getsignal(number) != signal.SIG_IGN
    }
    try:
        yield asked
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def watch(
    run: LiveRun,
    flags: OutputFlags,
    activity: Callable[[], str],
    seconds: float | None = math.inf,
    progress: Callable[[], Mapping[str, Any]] | None = None,
) -> None:
    """Show a started run until it ends. If it was to last no set `seconds`, Ctrl-C completes it.

    A run that has a `progress` of its own adds it to each JSON status, and logs its activity.
    """
    ending = INTERRUPTED if seconds else COMPLETE
    lines = _JsonLines(run, progress or dict) if flags.json_lines else None
    log_due_s = time.monotonic() + _LOG_PERIOD_S
    display = Live(console=output.stderr, transient=True, auto_refresh=False, redirect_stdout=False)
    is_shown = output.stderr.is_terminal and not (lines and sys.stdout.isatty())
    with (
        stop_requests(lambda: run.ask_to_stop(ending)) as stop_asked,
        display if is_shown else nullcontext(),
    ):
        while not (stop_asked.is_set() or run.wait(_POLL_S)):
            has_samples = run.view.status().samples > 0
            if lines:
                lines.send_news()
            if is_shown:
                parts: list[output.Part] = [f"{activity()} Ctrl-C stops."]
                if has_samples:
                    summary = run.summary()
                    parts += [*live_summary.describe(summary, with_traces=True), *summary.warnings]
                display.update(Group(*output.rendered(parts)), refresh=True)
            elif has_samples and time.monotonic() >= log_due_s and not lines:
                log_due_s = time.monotonic() + _LOG_PERIOD_S
                with suppress(OSError):  # A closed terminal is no reason to lose the run.
                    output.tell(activity() if progress else live_summary.log_line(run.summary()))
        run.stop()
    if lines:
        lines.send_news()


def play(player: Player, flags: OutputFlags, seconds: float, fast: bool) -> list[str]:
    """For a program: at the recording's own pace, unless `fast`. Returns any warning of Ctrl-C."""
    lines, began_s = _JsonLines(player), time.monotonic()
    with stop_requests() as stop_asked:
        for block in player.blocks(seconds):
            sleep_until(began_s + (0 if fast else player.time_s(block)), stop_asked)
            if flags.json_lines:
                lines.send_news()
            if stop_asked.is_set() and len(block):
                return [ended_early(INTERRUPTED)]
    return []


def sleep_until(deadline_s: float, stop_asked: threading.Event) -> None:
    """`Event.wait` takes a lock that the signal's handler needs."""
    while (left_s := deadline_s - time.monotonic()) > 0 and not stop_asked.is_set():
        time.sleep(min(left_s, _POLL_S))


def report(
    summary: RunSummary,
    flags: OutputFlags,
    more: Mapping[str, Any],
    *closing: output.Part,
    warnings: Iterable[str] = (),
) -> None:
    """End a command with the run's scores, and with `more` for programs or `closing` for people."""
    result = summary.as_dict() | dict(more)
    output.finish(
        {"type": "result"} | result if flags.json_lines else result,
        *live_summary.describe(summary),
        *closing,
        warnings=[*summary.warnings, *warnings],
        as_json=flags.as_json or flags.json_lines,
    )


class _JsonLines:
    def __init__(self, run: LiveRun | Player, more: Callable[[], Mapping[str, Any]] = dict) -> None:
        self._run, self._more = run, more
        self._cursor = 0
        self._status_due_s = -math.inf

    def send_news(self) -> None:
        blocks, self._cursor = self._run.view.blocks_since(self._cursor)
        news = [_samples_line(block) for block in blocks if len(block)]
        if news and time.monotonic() >= self._status_due_s:
            self._status_due_s = time.monotonic() + _STATUS_PERIOD_S
            news.append({"type": "status", **self._run.summary().as_dict(), **self._more()})
        try:
            sys.stdout.writelines(output.to_json(line) + "\n" for line in news)
            sys.stdout.flush()
        except OSError:
            # The reader has gone. The recording matters more, so carry on unheard.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _samples_line(block: Block) -> dict[str, Any]:
    return {
        "type": "samples",
        "first_sample": block.first,
        "time_s": block.time_s,
        "displacement_mm": block.displacement_mm,
        "force_n": block.force_n,
        "wanted_force_n": block.wanted_force_n,
        "reachable_force_n": block.reachable_force_n,
        "drive": block.drive,
        "drive_unit": block.drive_unit,
        "predicted_time_s": block.predicted_time_s,
        "predicted_n": block.predicted_n,
    }
