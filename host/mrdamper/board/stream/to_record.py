"""A recording as the `Record` that every analysis takes."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.board.stream.block import Block
from mrdamper.board.stream.calibration import Calibration
from mrdamper.board.stream.events import ControlStarted, Triggered
from mrdamper.board.stream.joining import join_blocks
from mrdamper.board.stream.marks import Note, StageBegan
from mrdamper.board.stream.recording import Recording, open_recording
from mrdamper.board.stream.warnings import StreamWarnings
from mrdamper.files import printable
from mrdamper.records.corrections import without_delays
from mrdamper.records.drive_levels import drive_varies
from mrdamper.records.record import DriveUnit, Gap, Record
from mrdamper.warning import coded

_MOST_EDGES_NOTED = 4
#: As a share of the first stage.
_LONGEST_WAIT = 0.1


def load_record(path: Path | str) -> Record:
    """In physical units, with lost samples as gaps, and the delay between channels taken out."""
    recording, origin = open_recording(path), printable(path)
    stream_warnings = StreamWarnings(recording.description)
    parts = list(_parts(recording, stream_warnings))
    numbers = np.concatenate([part.first + np.arange(len(part)) for part in parts])
    missing = np.diff(numbers) - 1
    starts = np.searchsorted(numbers, [stage.sample for stage in recording.events(StageBegan)])
    drive, drive_unit, drive_note = _drive(recording, parts)
    warnings = *recording.warnings, *stream_warnings.warnings()
    record = Record(
        rate_hz=recording.rate_hz,
        displacement_mm=np.concatenate([part.displacement_mm for part in parts]),
        force_n=np.concatenate([part.force_n for part in parts]),
        drive=drive,
        drive_unit=drive_unit,
        temperature_c=_joined([part.temperature_c for part in parts]),
        start_s=parts[0].first / recording.rate_hz,
        gaps=tuple(
            Gap(int(at) + 1, float(missing[at]) / recording.rate_hz)
            for at in np.flatnonzero(missing)
        ),
        level_starts=_level_starts(starts.tolist(), len(numbers), drive),
        origin=origin,
        notes=tuple(f"{origin}: {note}" for note in _notes(recording, drive_note)),
        warnings=tuple(coded(warning).about(origin) for warning in warnings),
    )
    return without_delays(record, parts[-1].calibration.force_delay_s)


def _level_starts(stages: list[int], samples: int, drive: Floats | None) -> tuple[int, ...]:
    """The wait before a sweep belongs with its first stage, unless it is long and that one varies.

    A hold-out of such a block would learn mostly from the wait.
    """
    first, stop, *_ = *stages, samples, samples
    is_long = first > _LONGEST_WAIT * (stop - first) > 0
    is_apart = is_long and drive is not None and drive_varies(drive[first:stop])
    return tuple(sorted({at for at in stages[0 if is_apart else 1 :] if 0 < at < samples}))


def _parts(recording: Recording, stream_warnings: StreamWarnings) -> Iterator[Block]:
    """The samples in as few blocks as there can be, so that each converts to units in one go."""
    seen = 0

    def missed_and_calibration(block: Block) -> tuple[int, Calibration]:
        nonlocal seen
        seen += len(block)
        return block.first + len(block) - seen, block.calibration

    for _, run in groupby(recording.blocks(), missed_and_calibration):
        part = join_blocks(list(run))
        stream_warnings.add(part)
        if len(part):
            yield part


def _joined(channels: list[Floats | None]) -> Floats | None:
    present = [values for values in channels if values is not None]
    return np.concatenate(present) if len(present) == len(channels) else None


def _drive(
    recording: Recording, parts: list[Block]
) -> tuple[Floats | None, DriveUnit | None, str | None]:
    if stated := recording.about.get("drive_level"):
        level, unit = stated
        return np.full(recording.samples, level), unit, f"the drive was stated as {level:g} {unit}"
    drive = _joined([part.drive for part in parts])
    if drive is None or len({part.drive_unit for part in parts}) > 1:
        return None, None, None
    if parts[0].drive_is_measured:
        return drive, parts[0].drive_unit, "the drive is as measured"
    if drive.any() or recording.events(StageBegan):
        return drive, parts[0].drive_unit, "the drive is as commanded, not measured"
    # The coil may well have been on a supply of its own.
    return None, None, None


def _notes(recording: Recording, drive_note: str | None) -> Iterator[str]:
    if drive_note:
        yield drive_note
    if recording.recalibration:
        yield "recalibrated since it was recorded"
    edges = recording.events(Triggered)
    for edge in edges[:_MOST_EDGES_NOTED]:
        way, when = "rose" if edge.rising else "fell", "by" if edge.in_gap else "at"
        yield f"the trigger {way} {when} {edge.sample / recording.rate_hz:.4f} s"
    if len(edges) > _MOST_EDGES_NOTED:
        yield f"the trigger has {len(edges)} edges in all, which `mrdamper diagnose --json` lists"
    for start in recording.events(ControlStarted):
        law = start.law.get("description", "a law")
        yield f"controlled from {start.sample / recording.rate_hz:.3f} s: {law}"
    for note in recording.events(Note):
        yield f"note at {note.sample / recording.rate_hz:.1f} s: {note.text}"
