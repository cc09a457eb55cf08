"""Pairs channels by their time, and never by row, where a file gives each a clock of its own."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from mrdamper.errors import InputError
from mrdamper.io.columns import Choice, recognise
from mrdamper.io.names import DRIVE, TEMPERATURE, TIME, words
from mrdamper.io.raw_table import RawColumn, RawTable
from mrdamper.records.resample import resample_values

# In samples. Clocks closer than this are the same.
_SAME_INSTANT = 1e-3


def own_clocks(
    table: RawTable, taken: Sequence[RawColumn], given: Choice | None
) -> dict[RawColumn, Choice]:
    """Each channel's column of times, if they have several. `given` lends them its unit."""
    others = [column for column in table.columns if column not in taken]
    clocks = {c: found[0] for c in others if (found := recognise(table, TIME, [c]))}
    if given:
        for column in [column for column, clock in clocks.items() if not clock.unit]:
            clocks[column] = replace(clocks[column], spelling=given.spelling, factor=given.factor)
        clocks[given.column] = given
    clocks = {column: clock for column, clock in clocks.items() if clock.unit}
    for order in (None, table.columns, table.columns[::-1]):
        found_for = (_before(c, order, clocks) if order else _named_for(c, clocks) for c in taken)
        own = {column: clock for column, clock in zip(taken, found_for, strict=True) if clock}
        if len(own) == len(taken):
            return own if len({clock.column for clock in own.values()}) > 1 else {}
    return {}


def _named_for(channel: RawColumn, clocks: Mapping[RawColumn, Choice]) -> Choice | None:
    """`force.time` for `force.data`, or `t_force` for `force`."""
    parent = channel.heading.rpartition(".")[0]
    for column, clock in clocks.items():
        is_sibling = parent and column.heading.rpartition(".")[0] == parent
        rest = [word for word in words(column.name) if not TIME.is_named_by(word)]
        is_named = rest and rest == words(channel.name)
        if (is_sibling or is_named) and len(column.values) == len(channel.values):
            return clock
    return None


def _before(
    channel: RawColumn, order: Sequence[RawColumn], clocks: Mapping[RawColumn, Choice]
) -> Choice | None:
    """The nearest before it. One further off must also run on, as a cycle's own time does not."""
    for distance, column in enumerate(reversed(order[: order.index(channel)])):
        fits = column in clocks and len(column.values) == len(channel.values)
        if fits and not (distance and (np.diff(column.values) <= 0).any()):
            return clocks[column]
    return None


def onto_clock(channel: Choice, own: Choice, common: Choice) -> Choice:
    known = np.isfinite(own.values())
    time_s, values = own.values()[known], channel.column.values[known]
    if (np.diff(time_s) <= 0).any():
        raise InputError(
            f"{channel.label!r} has times of its own, which stand still or run back. "
            "Export the channels on one clock."
        )
    moved = np.interp(common.values(), time_s, values, left=np.nan, right=np.nan)
    return replace(channel, column=replace(channel.column, values=moved, rate=None))


def align_waveforms(channels: Sequence[Choice]) -> tuple[Sequence[Choice], str | None]:
    """Bring channels with their own start and rate to the slowest that matters, with a note."""
    rates = [channel.column.rate for channel in channels if channel.column.rate]
    if len(rates) < len(channels):
        return channels, None
    rates_hz = np.array([rate.hz for rate in rates])
    starts_s = np.array([channel.column.start_s for channel in channels])
    if not np.ptp(rates_hz) and np.ptp(starts_s) * rates_hz[0] < _SAME_INSTANT:
        return channels, None
    ends_s = starts_s + np.array([len(c.column.values) - 1 for c in channels]) / rates_hz
    lead = min(range(len(rates)), key=lambda at: (_is_slow(channels[at]), rates_hz[at]))
    rate, origin_s = rates[lead], starts_s[lead]
    first = math.ceil((starts_s.max() - origin_s) * rate.hz - _SAME_INSTANT)
    count = math.floor((ends_s.min() - origin_s) * rate.hz + _SAME_INSTANT) + 1 - first
    clocks = ", ".join(
        f"{channel.label!r} at {hz:g} Hz from {start_s:g} s"
        for channel, hz, start_s in zip(channels, rates_hz, starts_s, strict=True)
    )
    if count < 2:
        raise InputError(
            f"the channels do not overlap in time ({clocks}). Choose channels of one run."
        )
    moved = []
    for channel, hz, start_s in zip(channels, rates_hz, starts_s, strict=True):
        values, stride = channel.column.values, hz / rate.hz
        offset = (origin_s + first / rate.hz - start_s) * hz
        # A filter would ring at each step of a drive, and would spread a missing value.
        if _is_slow(channel) or not np.isfinite(values).all():
            values = np.interp(offset + stride * np.arange(count), np.arange(len(values)), values)
        else:
            values = resample_values(values, stride, count, offset)
        moved.append(replace(channel, column=replace(channel.column, values=values, rate=rate)))
    return moved, f"the channels were paired by time, at {rate.hz:g} Hz: {clocks}"


def _is_slow(channel: Choice) -> bool:
    return channel.role in (DRIVE, TEMPERATURE)
