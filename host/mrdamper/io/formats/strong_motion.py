"""The formats of the strong-motion networks and of PEER. Each component becomes a column.

In all of them a component is some text, one line of which marks the format, and then a run of
numbers. The libraries that read them (ObsPy, gmprocess) would each double mrdamper's dependencies.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.errors import InputError
from mrdamper.io.raw_table import RawColumn, RawTable, StatedRate
from mrdamper.records.units import GRAVITY_M_S2, NUMBER

_HEADER_CHARACTERS = 20_000
_LINES_OF_NUMBERS = re.compile(r'^(?=.*\d)(?:[-+.,;"\deE \t]*(?:\n|\Z))+', re.MULTILINE)
_FORTRAN_WIDTH = r"\(\d*[fe](\d+)\.\d+\)"
_UNIT = r"([a-z][\w/^*]*)"
_KIK_NET_DIRECTIONS = {"1": "NS1", "2": "EW1", "3": "UD1", "4": "NS2", "5": "EW2", "6": "UD2"}
_GEONET_HEADER_VALUES = 100
# Places in the numeric headers, from 0.
_GEONET_STEP_S = 65
_COSMOS_MICROVOLTS_A_COUNT, _COSMOS_VOLTS_A_G, _COSMOS_GAIN, _COSMOS_STEP_MS = 21, 41, 46, 61


@dataclass(frozen=True)
class _Component:
    """`header` is all the text since the previous component's `numbers`."""

    header: str
    numbers: str

    def says(self, pattern: str) -> str:
        """What the pattern's group holds at its last match, or nothing."""
        return str(["", *re.findall(pattern, self.header, re.IGNORECASE)][-1]).strip()

    def number(self, pattern: str) -> float:
        """0 if the header has none where the pattern has its #."""
        return float(self.says(pattern.replace("#", rf"(?<![\d.])({NUMBER})(?![.,]?\d)")) or 0)

    def values(self, usual_width: int = 10) -> Floats:
        return _values(self.numbers, int(self.says(_FORTRAN_WIDTH) or usual_width))


def _values(lines: str, width: int) -> Floats:
    """A large value fills its field and touches the one before, so only the width can part them."""

    def parted(line: re.Match[str]) -> str:
        text = line[0].rstrip()
        ends = reversed(range(len(text), 0, -width))
        return " ".join(text[max(end - width, 0) : end] for end in ends)

    lines = re.sub(r"^.*\.\d*\..*$", parted, lines, flags=re.MULTILINE)
    return np.array(re.findall(NUMBER, lines), dtype=np.float64)


def _column(name: str, unit: str, values: Floats, count: float, step_s: float) -> RawColumn:
    """Zeros may pad the last line."""
    count = round(count) or len(values)
    if len(values) < count or values[count:].any():
        raise InputError(
            f"the header promises {count} values, and the file holds {len(values)}. It is cut off "
            "or damaged: download it again."
        )
    name = " ".join(name.split()) or "acceleration"
    rate = StatedRate.of_step(step_s, "the header") if step_s > 0 else None
    return RawColumn(
        heading=name, name=name, unit=unit.lower() or None, values=values[:count], rate=rate
    )


def _per(rate_hz: float) -> float:
    return 1 / rate_hz if rate_hz else 0.0


def _peer(found: _Component) -> RawColumn:
    return _column(
        found.says(r"(\w+) TIME (?:SERIES|HISTORY)").lower(),
        found.says(f"UNITS OF {_UNIT}"),
        found.values(15),
        found.number(r"NPTS\s*=\s*#") or found.number(rf"#[\s,]+{NUMBER}[\s,]+NPTS"),
        found.number(r"DT\s*=\s*#") or found.number(r"#[\s,]+NPTS[\s,]+DT"),
    )


def _k_net(found: _Component) -> RawColumn:
    """Counts, with an offset. The header's own peak is measured from their mean too."""
    rate_hz, counts = found.number(r"Sampling\s+Freq\(Hz\)\W*?#"), found.values()
    gal = found.number(r"#\(gal\)/") * _per(found.number(r"\(gal\)/#"))
    direction = found.says(r"Dir\.\W*([\w-]+)")
    return _column(
        _KIK_NET_DIRECTIONS.get(direction, direction),
        "gal" if gal else "counts",
        (counts - counts.mean()) * (gal or 1),
        max(found.number(r"Duration\s+Time\(s\)\W*?#") * rate_hz, len(counts)),
        _per(rate_hz),
    )


def _esm(found: _Component) -> RawColumn:
    if "spectrum" in found.says(r"DATA_TYPE\W*(.*)").lower():
        raise InputError("it holds a spectrum. Give the record's time history, its ACC file.")
    return _column(
        found.says(r"\bSTREAM[ \t:]*(\w+)"),
        found.says(rf"\bUNITS[ \t:]*{_UNIT}"),
        found.values(),
        found.number(r"\bNDATA[ \t:]*#"),
        found.number(r"SAMPLING_INTERVAL_S[ \t:]*#"),
    )


def _cesmd(found: _Component) -> RawColumn:
    return _column(
        found.says(r"\bCHAN\s*\d+:[ \t]*(\d+\s*DEG|\w+)"),
        found.says(rf"SEC\W+(?:IN\s+UNITS\s+OF|IN|UNITS:)\s*{_UNIT}.*\s*\Z"),
        found.values(),
        found.number(r"#\s+(?:POINTS\s+OF\s+ACCEL\s+DATA|ACCELEROGRAM\s+POINTS)"),
        found.number(r"SPACED\s+AT\s*#") or _per(found.number(r"#\s*PTS/SEC")),
    )


def _geonet(found: _Component) -> RawColumn:
    """A corrected record's velocity and displacement follow on, with no line between."""
    header, values = np.split(found.values(8), [_GEONET_HEADER_VALUES])
    count = round(found.number(r"Number\s+of\s+points\s*#"))
    return _column(
        found.says(r"Component\s+(\w+)"),
        found.says(rf"Acceleration:\s*peak\s*{NUMBER}\s*{_UNIT}") or "mm/s/s",
        values[:count] if len(values) in (2 * count, 3 * count) else values,
        count,
        found.number(r"#\s*sec\s+intervals") or _entry(header, _GEONET_STEP_S),
    )


def _cosmos(found: _Component) -> RawColumn:
    described = re.search(r"Real-header.*", found.header, re.IGNORECASE)
    reals = np.zeros(0)
    if described and (lines := _LINES_OF_NUMBERS.search(found.header, described.end())):
        reals = _Component(described[0], lines[0]).values()
    values, unit = found.values(), found.says(rf"units\s*=\s*{_UNIT}")
    volts_a_count = 1e-6 * _entry(reals, _COSMOS_MICROVOLTS_A_COUNT)
    volts_a_g = _entry(reals, _COSMOS_VOLTS_A_G) * (_entry(reals, _COSMOS_GAIN) or 1)
    if unit.lower() == "counts" and volts_a_count and volts_a_g:
        values, unit = (values - values.mean()) * volts_a_count / volts_a_g * GRAVITY_M_S2, "m/s2"
    count, seconds = found.number(r"#[a-z. \t]+pts,\s*approx"), found.number(r"approx\s*#")
    # The length is rounded, so it serves only where it gives a whole rate.
    rough_step_s = seconds / count if seconds and count and count % seconds == 0 else 0
    name = found.says(r"<SCNL>\w+\.(\w+)")
    return _column(
        found.says(r"Sta\s+Chan\s*\d+:[ \t]*(\d+\s*deg|(?!Othe?r|Loc)\w+)") or name,
        unit,
        values,
        count,
        _entry(reals, _COSMOS_STEP_MS) / 1000 or rough_step_s,
    )


def _entry(header: Floats, place: int) -> float:
    """0 for one that is missing, or marked as unknown by -999."""
    return max(float(header[place]), 0.0) if place < len(header) else 0.0


_READERS: dict[str, Callable[[_Component], RawColumn]] = {
    r"NPTS\s*=\s*\d+[\s,]*DT\s*=|\d[\s,]+NPTS[\s,]+DT": _peer,
    r"Scale\s+Factor\W*[\d.]+\(gal\)/": _k_net,
    r"SAMPLING_INTERVAL_S\s*:": _esm,
    r"POINTS\s+OF\s+ACCEL\s+DATA|ACCELEROGRAM\s+POINTS\s+AT": _cesmd,
    r"Number\s+of\s+points\s*\d+\s+Duration": _geonet,
    r"\d\s+[a-z. ]+pts,\s*approx": _cosmos,
}


def strong_motion_mark(head: str) -> str | None:
    """The pattern of the line that marks the file's format, if that is one of these."""
    start = head[:_HEADER_CHARACTERS]
    return next((mark for mark in _READERS if re.search(mark, start, re.IGNORECASE)), None)


def read_strong_motion(text: str, mark: str) -> RawTable:
    columns = map(_READERS[mark], _components(text.rstrip("\0\x1a"), mark))
    return RawTable(columns=tuple(columns), holds_components=True)


def _components(text: str, mark: str) -> Iterator[_Component]:
    end = 0
    for marked in re.finditer(mark, text, re.IGNORECASE):
        if marked.start() < end:
            continue
        if not (numbers := _LINES_OF_NUMBERS.search(text, marked.end())):
            raise InputError("a header has no values below it. It is cut off: download it again.")
        yield _Component(text[end : numbers.start()], numbers[0])
        end = numbers.end()
