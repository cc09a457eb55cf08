"""The faults that show in a record's own signals, with no model of the damper."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from mrdamper.arrays import Mask
from mrdamper.errors import concerning
from mrdamper.records.clipping import clipped_levels
from mrdamper.records.faults import CHANNELS, ChannelName, Fault, bridged, spans_of
from mrdamper.records.noise import is_signal
from mrdamper.records.record import Record
from mrdamper.records.scales import amplitude
from mrdamper.records.spikes import spike_rows
from mrdamper.records.stuck import stuck_displacement, stuck_force, stuck_temperature
from mrdamper.records.training import FEWEST_SAMPLES
from mrdamper.records.wraps import wrapped_by


def find_faults(record: Record, *, quick: bool = False) -> tuple[Fault, ...]:
    """Each kind is sought with the earlier ones bridged, since they would hide it.

    `quick` leaves out stuck channels, which take longer to find than a file takes to read.
    """
    stuck: tuple[ChannelName, ...] = () if quick else ("displacement", "force", "temperature")
    finders: list[Callable[[Record], Iterator[Fault]]]
    finders = [_wrapped, _spikes, *(partial(_stuck, channel) for channel in stuck), _clipped]
    found: list[Fault] = []
    for finder in finders:
        more = list(finder(record))
        found, record = found + more, bridged(record, more)
    return tuple(found)


def stuck_fault(record: Record, channel: ChannelName, stuck: Mask) -> Fault:
    values = getattr(record, CHANNELS[channel][0])
    levels = [float(np.median(values[start:stop])) for start, stop in spans_of(stuck).tolist()]
    return Fault.of(record, channel, "stuck", stuck, levels)


def _wrapped(record: Record) -> Iterator[Fault]:
    for channel in ("displacement", "force"):
        values = getattr(record, CHANNELS[channel][0])
        with concerning(record.origin):
            lost = wrapped_by(values, channel, [gap.index for gap in record.gaps])
        if lost is not None:
            ends = [float(values.min()), float(values.max())]
            yield Fault.of(record, channel, "wrapped", lost != 0, ends)


def _spikes(record: Record) -> Iterator[Fault]:
    gaps = [gap.index for gap in record.gaps]
    for channel, (name, _) in CHANNELS.items():
        values = getattr(record, name)
        if values is not None and len(rows := spike_rows(values, channel, after_gaps=gaps)):
            faulty = np.isin(np.arange(len(record)), rows)
            yield Fault.of(record, channel, "spikes", faulty, [float(values[rows[0]])])


def _stuck(channel: ChannelName, record: Record) -> Iterator[Fault]:
    stuck = np.zeros(len(record), dtype=np.bool_)
    clipped_mm = clipped_levels(record).get(channel, []) if channel == "displacement" else []
    for run, span in zip(record.segments(), record.segment_spans(), strict=True):
        if len(run) < FEWEST_SAMPLES or not is_signal(run.displacement_mm):
            continue
        if channel == "displacement":
            stuck[span] = stuck_displacement(run, amplitude(run.force_n), clipped_mm)
        elif channel == "force":
            stuck[span] = stuck_force(run, amplitude(run.displacement_mm))
        elif run.temperature_c is not None and np.ptp(run.temperature_c) > 0:
            stuck[span] = stuck_temperature(run, run.temperature_c)
    if stuck.any():
        yield stuck_fault(record, channel, stuck)


def _clipped(record: Record) -> Iterator[Fault]:
    for channel, levels in clipped_levels(record).items():
        faulty = np.isin(getattr(record, CHANNELS[channel][0]), levels)
        yield Fault.of(record, channel, "clipped", faulty, levels)
