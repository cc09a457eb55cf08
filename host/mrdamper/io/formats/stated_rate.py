"""Finds a sample rate among a file's title lines or single values."""

import math
import re
from collections.abc import Iterable

from mrdamper.io.names import words
from mrdamper.io.raw_table import StatedRate
from mrdamper.records.units import NUMBER, common_unit

_SAMPLING = "(?:sampl(?:e|ing)|samp|scan|acquisition)"
_RATE = re.compile(f"(?:fs|ratehz|abtastrate|messrate|{_SAMPLING}(?:rate|freq|frequency))(?:hz)?")
_STEP = re.compile(f"ts|dt|deltat|timestep|{_SAMPLING}(?:interval|period|time)")
# Longer than this, a step with no unit is more likely in milliseconds than in seconds.
LONGEST_BARE_STEP_S = 0.1


def rate_from_value(name: str, value: float, unit: str | None = None) -> StatedRate | None:
    """The rate that `fs = 500` or `Sampling interval = 2 ms` states."""
    key = "".join(words(name))
    known = common_unit(unit) if unit else None
    if not (math.isfinite(value) and value > 0) or (unit and not known):
        return None
    base, scaled = (known.base, value * known.factor) if known else (None, value)
    if (_RATE.fullmatch(key) and base in (None, "Hz")) or (key, base) == ("rate", "Hz"):
        return StatedRate(scaled, name)
    if _STEP.fullmatch(key) and (base == "s" or (not base and value <= LONGEST_BARE_STEP_S)):
        return StatedRate.of_step(scaled, name)
    return None


def rate_from_titles(lines: Iterable[str]) -> StatedRate | None:
    setting = (
        r"([^\W\d][^\d:=(\[,;]*?)\s*(?:[(\[](\S+)[)\]])?[\s:=]+"
        rf"({NUMBER})(?![\d:/,])\s*((?:1/|[^\W\d])[\w/]*)?"
    )
    for line in lines:
        # 1,000 could be one or a thousand, so its comma stays and it does not match.
        pointed = re.sub(r"(?<=\b0),(?=\d)|(?<=\d),(?=\d+\b)(?!\d{3}\b)", ".", line[:200])
        for name, unit_before, value, unit_after in re.findall(setting, pointed):
            if rate := rate_from_value(name.strip(), float(value), unit_before or unit_after):
                return rate
    return None
