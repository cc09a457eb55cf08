"""Faults of a sensor or of the rig, whose samples no model should learn from."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from mrdamper.arrays import Indices, Mask
from mrdamper.records.record import Record
from mrdamper.records.scales import amplitude
from mrdamper.records.wraps import wrapped_by
from mrdamper.tables import Result, number_text
from mrdamper.warning import CodedWarning

ChannelName = Literal["displacement", "force", "drive", "temperature"]
FaultKind = Literal["clipped", "stuck", "spikes", "wrapped", "end-stop"]

#: Each channel's field in a record, and its unit. A drive's unit is the record's.
CHANNELS: dict[ChannelName, tuple[str, str]] = {
    "displacement": ("displacement_mm", "mm"),
    "force": ("force_n", "N"),
    "drive": ("drive", ""),
    "temperature": ("temperature_c", "°C"),
}
_WORDS: dict[FaultKind, tuple[str, str]] = {
    "clipped": ("the {channel} is clipped at {levels}", "Record again with a wider range."),
    "stuck": (
        "the {channel} is dead or frozen, reading {levels},",
        "Check its sensor and wiring.",
    ),
    "spikes": ("the {channel} has spikes, such as {levels},", "Check its sensor and wiring."),
    "wrapped": ("the {channel} wraps round at {levels}", "Check the logger's number format."),
    "end-stop": (
        "the piston meets end stops, beyond {levels},",
        "The model describes the stroke between them.",
    ),
}
_MOST_LISTED = 3
#: After its motion was lost, a model catches up within this much travel, in amplitudes.
_CATCHING_UP = 0.5


@dataclass(frozen=True, eq=False)
class Fault(Result):
    """One kind of fault on one channel of a record.

    `levels` are the values at which it is clipped or stuck, or where the end stops begin. Each row
    of `spans` is a first faulty sample and the one after the last, and `spans_s` their times.
    """

    origin: str
    channel: ChannelName
    kind: FaultKind
    levels: tuple[float, ...]
    unit: str
    share: float
    spans: Indices = field(repr=False)
    spans_s: list[list[float]] = field(repr=False)

    @classmethod
    def of(
        cls,
        record: Record,
        channel: ChannelName,
        kind: FaultKind,
        faulty: Mask,
        levels: Sequence[float],
    ) -> "Fault":
        unit, spans = CHANNELS[channel][1] or str(record.drive_unit), spans_of(faulty)
        times_s = record.time_s[spans - np.arange(2)].tolist()
        share = float(faulty.mean())
        return cls(record.origin, channel, kind, tuple(levels), unit, share, spans, times_s)

    @property
    def samples(self) -> int:
        return int(np.diff(self.spans).sum())

    @property
    def name(self) -> str:
        return "end stop" if self.kind == "end-stop" else f"{self.channel} {self.kind}"

    def warning(self) -> CodedWarning:
        what, remedy = _WORDS[self.kind]
        levels = list(dict.fromkeys(number_text(level, 4) for level in self.levels))[:_MOST_LISTED]
        when = ", ".join(f"{a:.6g} to {b:.6g} s" for a, b in self.spans_s[:_MOST_LISTED])
        if more := len(self.spans_s[_MOST_LISTED:]):
            when += f" and {more} more"
        what = what.format(channel=self.channel, levels=f"{' and '.join(levels)} {self.unit}")
        done = "It was unwrapped" if self.kind == "wrapped" else "A fit leaves them out"
        return CodedWarning(
            self.name.replace(" ", "-"),
            f"{what} in {self.samples} samples ({number_text(100 * self.share, 2)}%): {when}. "
            f"{done}. {remedy}",
        ).about(self.origin)

    def _computed(self) -> dict[str, Any]:
        return {"samples": self.samples, "spans_s": self.spans_s}


def spans_of(mask: Mask) -> Indices:
    """A row for each unbroken stretch that is true: its start and its stop."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def mask_of(spans: ArrayLike, samples: int) -> Mask:
    mask = np.zeros(samples, dtype=np.bool_)
    for start, stop in np.maximum(spans, 0).tolist():
        mask[start:stop] = True
    return mask


def merged(record: Record, faults: Sequence[Fault]) -> tuple[Fault, ...]:
    """With one fault for each channel and kind."""
    joined = []
    for channel, kind in dict.fromkeys((fault.channel, fault.kind) for fault in faults):
        alike = [fault for fault in faults if (fault.channel, fault.kind) == (channel, kind)]
        faulty = mask_of(np.vstack([fault.spans for fault in alike]), len(record))
        levels = [level for fault in alike for level in fault.levels]
        joined.append(Fault.of(record, channel, kind, faulty, levels))
    return tuple(joined)


def bridged(record: Record, faults: Sequence[Fault]) -> Record:
    """With a straight line in place of false readings, which a model can run through unharmed.

    Readings that wrapped get their true values.
    """
    for fault in faults:
        name = CHANNELS[fault.channel][0]
        values, bad = getattr(record, name).copy(), mask_of(fault.spans, len(record))
        if fault.kind in ("stuck", "spikes") and not bad.all():
            values[bad] = np.interp(np.flatnonzero(bad), np.flatnonzero(~bad), values[~bad])
            record = replace(record, **{name: values})
        elif fault.kind == "wrapped" and (lost := wrapped_by(values, fault.channel)) is not None:
            record = replace(record, **{name: values + lost})
    return record


def usable_samples(record: Record, faults: Sequence[Fault]) -> Mask:
    """Of a bridged record: all but the faulty ones, and those that a model needs to recover."""
    usable = np.ones(len(record), dtype=np.bool_)
    for fault in (fault for fault in faults if fault.kind != "wrapped"):
        spans = fault.spans.copy()
        if fault.channel == "displacement" and fault.kind != "end-stop":
            x = record.displacement_mm
            travel_mm = np.cumsum(np.abs(np.diff(x, prepend=x[0], append=x[-1])))
            caught_up_mm = travel_mm[spans[:, 1]] + _CATCHING_UP * amplitude(x)
            spans[:, 0] -= 1  # Its velocity is a central difference.
            spans[:, 1] = np.searchsorted(travel_mm, caught_up_mm) + 1
        usable &= ~mask_of(spans, len(record))
    return usable


def with_faults_of(processed: Record, record: Record, faults: Sequence[Fault]) -> Record:
    """A filtered or corrected copy of the bridged `record`, with its false readings put back.

    A filter rounds off a flat top or a frozen reading, which could then no longer be found.
    """
    for fault in (fault for fault in faults if fault.kind not in ("spikes", "wrapped")):
        name = CHANNELS[fault.channel][0]
        values, time_s = getattr(processed, name).copy(), processed.time_s
        rows = np.rint(np.interp(time_s, record.time_s, np.arange(len(record)))).astype(np.int64)
        is_faulty, readings = mask_of(fault.spans, len(record))[rows], getattr(record, name)[rows]
        if fault.kind == "clipped":
            readings = np.where(readings > np.mean(readings), values.max(), values.min())
        processed = replace(processed, **{name: np.where(is_faulty, readings, values)})
    return processed
