"""Turns clock times, with or without dates, into seconds."""

import math
import re
from contextlib import suppress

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
