"""Turns clock times, with or without dates, into seconds."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from mrdamper.arrays import Floats

_CLOCK = re.compile(
    r"(?P<date>.*?)[\sT_]*(?<![\d:])(?:(?P<hour>\d+):)?(?P<minute>\d\d?):(?P<second>\d\d?)"
    r"(?:[.,:](?P<fraction>\d+))?\s*(?:(?P<half>[AaPp])\.?\s?[Mm]\.?)?"
    r"\s*(?:Z|UTC|GMT)?(?:(?P<zone_hours>[-+]\d\d):?(?P<zone_minutes>\d\d)?)?(?P<year> \d{4})?"
)
_DAY_S = 86_400


def looks_like_clock(cell: str) -> bool:
    return ":" in cell and _CLOCK.fullmatch(cell) is not None


class Clock:
    """Reads one column in order, since a time means little without the one before it."""

    def __init__(self) -> None:
        self._date = ""
        self._midnight_s = 0.0
        self._last_s = 0.0

    def read(self, cells: Sequence[str]) -> Floats:
        """As `seconds` for each cell. One in the same minute as the last is quick."""
        shape = _CLOCK.fullmatch(cells[0]) if cells else None
        if not (shape and shape["hour"] and shape["fraction"]):
            return np.array([self.seconds(cell) for cell in cells])
        whole, fraction = range(*shape.span("second")), range(*shape.span("fraction"))
        places = [*whole, *fraction]
        letters = np.array(cells).view(np.int32).reshape(len(cells), -1)
        digits = letters[:, places] - ord("0")
        in_minute_s = digits @ 10.0 ** np.arange(len(places))[::-1] / 10.0 ** len(fraction)
        legible = ((digits >= 0) & (digits <= 9)).all(axis=1)
        # The seconds are in the same places only if the marks before and after them are.
        marks = [whole.start - 1, whole.stop]
        aligned = legible & (letters[:, marks] == letters[0, marks]).all(axis=1)
        letters[:, places] = 0
        follows = aligned[1:] & aligned[:-1] & (letters[1:] == letters[:-1]).all(axis=1)
        leads = np.flatnonzero(np.r_[True, ~follows])
        minutes_s = (
            np.array([self.seconds(cells[at]) for at in leads.tolist()]) - in_minute_s[leads]
        )
        return np.asarray(np.repeat(minutes_s, np.diff(np.r_[leads, len(cells)])) + in_minute_s)

    def seconds(self, cell: str) -> float:
        """Seconds since the midnight before the first cell, or NaN."""
        found = _CLOCK.fullmatch(cell)
        if not found:
            return math.nan
        date, hour, minute, second, fraction, half, zone_hours, zone_minutes, _ = found.groups()
        if hour is None and (date or half):
            hour, minute, second = minute, second, "0"
        hours = int(hour or 0)
        if half:
            hours = hours % 12 + 12 * (half in "Pp")
        time_s = 3600 * hours + 60 * int(minute) + float(f"{second}.{fraction or 0}")
        if zone_hours:
            time_s -= 3600 * int(zone_hours) + 60 * int(zone_hours[0] + (zone_minutes or "0"))
        if date and date != self._date:
            days = _days_between(self._date, date) if self._date else 0
            if days is None:
                return math.nan
            self._midnight_s += days * _DAY_S
            self._date = date
        elif not date:
            # A spreadsheet's mm:ss.0 starts again every hour.
            turn_s = 3600 if hour is None else _DAY_S
            self._midnight_s += turn_s * (time_s < self._last_s - turn_s / 2)
        self._last_s = time_s
        return self._midnight_s + time_s


def _days_between(earlier: str, later: str) -> int | None:
    """01/02 to 02/02 is a day or a month. A log runs on, so the shorter reading is right."""
    from dateutil.parser import parse

    spans = []
    for day_first in (False, True):
        with suppress(ValueError, OverflowError):
            first, second = (parse(date, dayfirst=day_first).date() for date in (earlier, later))
            spans.append((second - first).days)
    return min(spans, key=abs, default=None)
