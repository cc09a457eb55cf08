"""A drive or a temperature that was not logged, stated for each file or each block."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.errors import InputError
from mrdamper.messages import Message, option
from mrdamper.records.record import Record
from mrdamper.records.units import parse_drive_levels

_COLDEST_C, _HOTTEST_C = -100, 300


def with_drive_levels(records: Sequence[Record], text: str) -> list[Record]:
    levels, unit = parse_drive_levels(str(text))
    return [
        replace(record, drive=drive, drive_unit=unit)
        for record, drive in _spread(records, levels, "drive", unit)
    ]


def with_temperature_levels(records: Sequence[Record], text: str | float) -> list[Record]:
    """`text` is in degrees Celsius: "40C", or "20,40,60C"."""
    try:
        levels = [float(re.sub(r"°?\s*[cC]\s*$", "", each)) for each in re.split("[,;]", str(text))]
    except ValueError:
        levels = []
    if not levels or not all(_COLDEST_C <= level <= _HOTTEST_C for level in levels):
        raise InputError(
            f"Give {option('temperature_level')} in degrees Celsius, from {_COLDEST_C} to "
            f"{_HOTTEST_C}, such as 40C or 20,40,60C, not {text}."
        )
    return [
        replace(record, temperature_c=temperature_c)
        for record, temperature_c in _spread(records, levels, "temperature", "C")
    ]


def _spread(
    records: Sequence[Record], levels: Sequence[float], channel: str, unit: str
) -> Iterator[tuple[Record, Floats]]:
    """Each record with a note of its levels, and their value at every sample."""
    stated = option(f"{channel}_level")
    blocks = [record.block_spans() for record in records]
    counts = [len(spans) for spans in blocks]
    if len(levels) in (1, len(records)):
        levels = tuple(np.repeat(np.broadcast_to(levels, len(records)), counts))
    if len(levels) != sum(counts):
        raise InputError(
            f"{stated} has {len(levels)} levels, for {len(records)} file(s) with "
            f"{sum(counts)} block(s) in all. Give one level, or one for each file or block."
        )
    remaining = iter(levels)
    for record, spans in zip(records, blocks, strict=True):
        own = [next(remaining) for _ in spans]
        listed = ", ".join(f"{level:g}" for level in (own if len(set(own)) > 1 else own[:1]))
        note = Message(f"{record.origin}: the {channel} is {listed} {unit}, from {stated}.")
        values = np.repeat(own, [span.stop - span.start for span in spans])
        yield replace(record, notes=(*record.notes, note)), values
