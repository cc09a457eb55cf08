"""What commands print: results on standard output, all else on standard error."""

import json
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from rich.console import Console, RenderableType
from rich.table import Table

from mrdamper.progress import Progress
from mrdamper.warning import warnings_as_dict

# Markup is off so that a file name or a note with brackets in it stays text.
stdout = Console(markup=False, highlight=False, emoji=False)
stderr = Console(markup=False, highlight=False, emoji=False, stderr=True)


def tell(message: str, style: str | None = None) -> None:
    """Say something on standard error, unwrapped so that paths and flags can be copied."""
    stderr.print(message, style=style, soft_wrap=True)


def finish(
    result: Mapping[str, Any], *summary: RenderableType, warnings: Iterable[str], as_json: bool
) -> None:
    """End a command with `result` as JSON, or with `summary` for people, and each warning once."""
    listed = warnings_as_dict(warnings)
    if as_json:
        print(to_json({**result, **listed}))
    else:
        for part in summary:
            stdout.print(part, soft_wrap=isinstance(part, str))
    for warning in listed["warnings"]:
        tell(f"warning: {warning}", style="yellow")


def to_json(value: Any) -> str:
    """One ASCII line, with null for NaN and infinity."""
    return json.dumps(_plain(value), allow_nan=False)


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value if isinstance(value, str | int | float | None) else str(value)


def table(columns: Sequence[str], rows: Iterable[Sequence[object]], title: str = "") -> Table:
    """The first column names each row. Floats get four digits, and None or NaN a dash."""
    built = Table(title=title or None, title_justify="left", box=None, pad_edge=False)
    for place, column in enumerate(columns):
        built.add_column(column, justify="right" if place else "left", overflow="fold")
    for row in rows:
        built.add_row(*map(_cell, row))
    return built


def _cell(value: object) -> str:
    if isinstance(value, float):
        if not math.isfinite(value):
            return "-"
        return f"{value:.0f}" if 1e4 <= abs(value) < 1e7 else f"{value:.4g}"
    return "-" if value is None else str(value)


@contextmanager
def progress() -> Iterator[Progress]:
    """A bar on a terminal; in a log, one line for each new stage."""
    from rich.progress import BarColumn, TextColumn, TimeElapsedColumn
    from rich.progress import Progress as Bar

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    with Bar(*columns, console=stderr, transient=True, disable=not stderr.is_terminal) as bar:
        task = bar.add_task("", total=None)

        def show(stage: str, fraction: float | None = None) -> None:
            if bar.disable and stage != bar.tasks[0].description:
                tell(stage)
            total = None if fraction is None else 1
            bar.update(task, description=stage, total=total, completed=fraction)

        yield show
