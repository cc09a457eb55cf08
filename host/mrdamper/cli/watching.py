"""Keeps the terminal up to date while a run lasts. A slow or closed reader holds up only this."""

import math
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from rich.console import Group, RenderableType
from rich.live import Live

from mrdamper.cli import live_summary, output
from mrdamper.cli.rig_flags import OutputFlags
from mrdamper.device.live_run import LiveRun
from mrdamper.errors import MrdamperError, RunError

INTERRUPTED = "it was stopped by hand."

_POLL_S = 0.1
_STATUS_PERIOD_S = 0.5
_LOG_PERIOD_S = 5.0


@contextmanager
def stop_requests() -> Iterator[threading.Event]:
    """Ctrl-C, or a polite kill, sets the event in place of breaking in wherever we happen to be."""
    asked = threading.Event()
    names = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    if threading.current_thread() is not threading.main_thread():
        numbers = []
    before = {
        number: signal.signal(number, lambda *_: asked.set())
        for number in numbers
        # `nohup` asks for a run that outlives its terminal.
        if number.name != "SIGHUP" or signal.getsignal(number) != signal.SIG_IGN
    }
    try:
        yield asked
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def watch(run: LiveRun, flags: OutputFlags, activity: Callable[[], str]) -> list[str]:
    """Show a started run until it ends, fails or is stopped, and return its warnings."""
    lines = _JsonLines(run) if flags.json_lines else None
    log_due_s = time.monotonic() + _LOG_PERIOD_S
    display = Live(console=output.stderr, transient=True, auto_refresh=False, redirect_stdout=False)
    is_shown = output.stderr.is_terminal and not (lines and sys.stdout.isatty())
    with stop_requests() as stop_asked, display if is_shown else nullcontext():
        while not (stop_asked.is_set() or run.wait(_POLL_S)):
            status = run.view.status()
            if lines:
                lines.send_news()
            if is_shown:
                display.update(Group(activity(), *live_summary.summary(run, status)), refresh=True)
            elif time.monotonic() >= log_due_s and not lines:
                log_due_s += _LOG_PERIOD_S
                output.tell(live_summary.log_line(run, status))
        was_stopped = not run.wait(0)
        run.stop(INTERRUPTED if was_stopped else "complete")
    if lines:
        lines.send_news()
    stopped = [f"The run ended early: {INTERRUPTED}"] if was_stopped else []
    return [*run.board.warnings, *run.view.status().warnings, *stopped]


def report(
    run: LiveRun,
    flags: OutputFlags,
    more: Mapping[str, Any],
    *closing: RenderableType,
    warnings: Iterable[str],
) -> None:
    """End a command with the run's scores, and with `more` for programs or `closing` for people."""
    status = run.view.status()
    result = live_summary.status_json(run, status) | dict(more)
    output.finish(
        {"type": "result"} | result if flags.json_lines else result,
        *live_summary.summary(run, status),
        *closing,
        warnings=warnings,
        as_json=flags.as_json or flags.json_lines,
    )


def raise_failure(run: LiveRun, recording: Path) -> None:
    """If the run failed, end the command with its error, and say what was kept."""
    samples = run.view.status().samples
    if isinstance(run.error, MrdamperError) and samples and not run.recording_error:
        raise RunError(f"{run.error} {recording} keeps the {samples} samples so far.")
    if run.error:
        raise run.error
    if not samples:
        raise RunError("The run ended before its first sample, so nothing was recorded.")


class _JsonLines:
    def __init__(self, run: LiveRun) -> None:
        self._run = run
        self._cursor = 0
        self._status_due_s = -math.inf

    def send_news(self) -> None:
        blocks, self._cursor = self._run.view.blocks_since(self._cursor)
        news = [{"type": "samples"} | live_summary.samples_json(b) for b in blocks if len(b)]
        if news and time.monotonic() >= self._status_due_s:
            self._status_due_s = time.monotonic() + _STATUS_PERIOD_S
            status = self._run.view.status()
            said = live_summary.status_json(self._run, status) | {"warnings": status.warnings}
            news.append({"type": "status"} | said)
        try:
            sys.stdout.writelines(output.to_json(line) + "\n" for line in news)
            sys.stdout.flush()
        except OSError:
            # The reader has gone. The recording matters more, so carry on unheard.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
