"""Picks the little of a long record that a figure can show."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.records.record import Record
from mrdamper.views.plots.style import literal

Item = TypeVar("Item")


def evenly(items: Sequence[Item], most: int) -> list[Item]:
    """At most `most` of the items, with the first and the last."""
    places = np.unique(np.linspace(0, len(items) - 1, min(most, len(items))).round())
    return [items[int(place)] for place in places]


def legend_text(text: str) -> str:
    """A user's text, with the middle left out where it would crowd the axes."""
    return literal(text if len(text) <= 40 else f"{text[:19]}…{text[-20:]}")


def longest(spans: Sequence[slice]) -> slice:
    return max(spans, key=lambda span: span.stop - span.start)


def cycle_samples(x: Floats) -> float:
    """For a sine, the spread of x over that of its steps is the samples in one radian."""
    return 2 * np.pi * float(np.std(x) / (np.std(np.diff(x)) or np.inf)) if len(x) > 2 else 0


def most_active(record: Record, within: slice, reversals: int, most: int = 4000) -> slice:
    """The stretch of `within`, about `reversals` half cycles long, where the damper works most."""
    x, force = record.displacement_mm[within], record.force_n[within]
    length = min(max(round(reversals * cycle_samples(x) / 2), 100), most, len(x))
    work = np.cumsum(np.abs((force - force.mean()) * np.diff(x, prepend=x[0])))
    start = within.start + int(np.argmax(work[length - 1 :] - work[: len(x) - length + 1]))
    return slice(start, start + length)
