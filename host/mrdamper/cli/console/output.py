"""What commands print: results on standard output, all else on standard error."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import rich.table
from rich.console import Console, RenderableType

from mrdamper.files import commit
from mrdamper.progress import Progress
from mrdamper.tables import Result, Table, plain, values_of
from mrdamper.warning import warnings_as_dict

if TYPE_CHECKING:
    from matplotlib.figure import Figure

#: A line of text, or a table.
Part = str | Table
_GAP = 2

# Markup is off so that a file name or a note with brackets in it stays text.
stdout = Console(markup=False, highlight=False, emoji=False)
stderr = Console(markup=False, highlight=False, emoji=False, stderr=True)


def tell(message: str, style: str | None = None) -> None:
    """Say something on standard error, unwrapped so that paths and flags can be copied."""
    stderr.print(message, style=style, soft_wrap=True)


def finish(
    result: Result | Mapping[str, Any], *summary: Part, warnings: Iterable[str] = (), as_json: bool
) -> None:
    """End a command with `result` as JSON, or with `summary` for people.

    Each of the result's own warnings, and of `warnings`, is given once.
    """
    commit()
    listed = warnings_as_dict([*getattr(result, "warnings", ()), *warnings])
    if as_json:
        print(to_json({**(result if isinstance(result, Mapping) else values_of(result)), **listed}))
    else:
        for part in rendered(summary):
            stdout.print(part, soft_wrap=isinstance(part, str))
    for warning in listed["warnings"]:
        tell(f"warning: {warning}", style="yellow")


def save_plot(draw: Callable[[], "Figure"], path: Path | None) -> None:
    """With no `path`, nothing is drawn, and matplotlib is not loaded."""
    if path:
        from mrdamper.views.plots.style import save_figure

        save_figure(draw(), path)


def to_json(value: Any) -> str:
    """One ASCII line, with null for NaN and infinity."""
    return json.dumps(plain(value, finite=True), allow_nan=False)


def rendered(parts: Iterable[Part]) -> Iterator[RenderableType]:
    """A table with no rows is left out. One with a title follows an empty line."""
    for part in parts:
        if isinstance(part, str):
            yield part
        elif part.rows:
            for place, columns in enumerate(_pieces(part.text_columns())):
                if place or part.title:
                    yield "" if place else f"\n{part.title}"
                yield _grid(columns)


def _pieces(columns: list[list[str]]) -> Iterator[list[list[str]]]:
    """Units go on a second line, and then the table is split: a folded number reads as two."""
    if not _fits(columns):
        columns = [[heading.replace(" (", "\n("), *cells] for heading, *cells in columns]
    piece = columns[:2]
    for column in columns[2:]:
        if not _fits([*piece, column]):
            yield piece
            piece = columns[:1]
        piece.append(column)
    yield piece


def _fits(columns: list[list[str]]) -> bool:
    widths = [max(map(len, "\n".join(column).split("\n"))) for column in columns]
    return sum(widths) + _GAP * (len(widths) - 1) <= stdout.width


def _grid(columns: list[list[str]]) -> rich.table.Table:
    grid = rich.table.Table(box=None, pad_edge=False)
    headings, *rows = zip(*columns, strict=True)
    for place, heading in enumerate(headings):
        grid.add_column(heading, justify="right" if place else "left", overflow="fold")
    for row in rows:
        grid.add_row(*row)
    return grid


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
