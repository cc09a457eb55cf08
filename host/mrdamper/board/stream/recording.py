"""Reads a recording: a finished one, one that is still being written, or what a crash left."""

import json
import sqlite3
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from mrdamper.board.stream import file_format
from mrdamper.board.stream.block import Block
from mrdamper.board.stream.calibration import Calibration
from mrdamper.board.stream.cycle_rows import CycleRows, recalibrated, unpack_cycles
from mrdamper.board.stream.damage import Damage, damage_in, damage_warning
from mrdamper.board.stream.description import Description
from mrdamper.board.stream.events import Event, Health, Loss, Snapshot
from mrdamper.board.stream.marks import Mark
from mrdamper.board.stream.recorder import COMPLETE
from mrdamper.board.stream.sql_tables import BlockRow, Tables, read_tables
from mrdamper.board.stream.warnings import ended_early
from mrdamper.display import Displayed
from mrdamper.errors import InputError
from mrdamper.estimators.settings import EstimatorSettings
from mrdamper.files import printable
from mrdamper.messages import option
from mrdamper.warning import CodedWarning
from mrdamper_core.state import LAYOUT_VERSION

if TYPE_CHECKING:
    import pandas as pd

_Kind = TypeVar("_Kind", bound=Event | Mark)


@dataclass(frozen=True, kw_only=True)
class Recording(Displayed):
    """What a recording held when it was opened. Samples stay on disk until `blocks` reads them.

    `ending` is "complete", a few words on what cut the run short, or None if it was never closed.
    `calibration` is the last that was in force, or the `recalibration` that replaces them all.
    If the file `is_damaged`, `damage` lists what was lost, and those samples are gaps.
    `duration_s` includes every gap, one at the end too.
    """

    path: Path
    description: Description
    rate_hz: float
    started: str
    ending: str | None
    samples: int
    recorded_calibration: Calibration
    recalibration: Calibration | None
    about: dict[str, Any]
    is_damaged: bool
    damage: tuple[Damage, ...]
    first_sample: int
    duration_s: float
    _events_by_block: dict[int, list[Event | Mark]]
    tables: Tables = field(repr=False)
    _figure = "run.run_figure"

    @property
    def calibration(self) -> Calibration:
        return self.recalibration or self.recorded_calibration

    @property
    def warnings(self) -> tuple[str, ...]:
        """Why it may hold less than the whole run, or other units than were meant."""
        return tuple(self._warnings())

    def _warnings(self) -> Iterator[str]:
        if self.is_damaged:
            yield damage_warning(self.damage, self.rate_hz, self.tables.version > 1)
        elif self.ending is None:
            message = "It was never closed: it is still being written, or its recorder was cut off."
            yield CodedWarning("recording-unclosed", message)
        elif self.ending != COMPLETE:
            yield ended_early(self.ending)
        if self.about.get("recalibration") and not self.recalibration:
            yield CodedWarning(
                "calibration-damaged",
                "Its recalibration cannot be used, so it is read as it was recorded. Replace "
                f"that with `mrdamper calibrate --recording`, or add {option('reset')} to drop it.",
            )

    def summary(self) -> str:
        return (
            f"{printable(self.path)}, {self.samples} samples in {self.duration_s:g} s at "
            f"{self.rate_hz:g} Hz, begun {self.started}"
        )

    def to_pandas(self) -> "pd.DataFrame":
        """Put the samples in a DataFrame, as they came: the force's delay is not taken out.

        Returns:
            A row for each sample, by its time in s. Each column's name ends in its unit.

        Example:
            >>> force_n = mrdamper.open_recording("run.mrd").to_pandas()["force (N)"]
        """
        import pandas as pd

        return pd.concat([pd.DataFrame(it.columns()) for it in self.blocks() if len(it)]).set_index(
            "time (s)"
        )

    def events(self, kind: type[_Kind]) -> list[_Kind]:
        """List the recording's events of one kind.

        Args:
            kind: Their class, such as `mrdamper.Trip` or `mrdamper.Note`.

        Returns:
            The events, in the order that they came. Each has its `sample`.

        Example:
            >>> [it.level for it in mrdamper.open_recording("run.mrd").events(mrdamper.LevelHeld)]
            [0, 2]
        """
        arrived = (event for events in self._events_by_block.values() for event in events)
        return [event for event in arrived if isinstance(event, kind)]

    def cycle_rows(self) -> CycleRows:
        """The measures of each cycle, if it is of an endurance test."""
        rows = unpack_cycles(self.tables.cycles.values())
        new = self.recalibration
        return recalibrated(rows, self.recorded_calibration, new) if new else rows

    def blocks(self) -> Iterator[Block]:
        """Read the stream again, much as the board gave it.

        Returns:
            An iterator of `Block`s.

        Example:
            >>> recording = mrdamper.open_recording("run.mrd")
            >>> sum(len(block) for block in recording.blocks()) == recording.samples
            True
        """
        held = _Held(self)
        with _explained(self.path):
            for row in self.tables.block_rows():
                arrived = self._events_by_block.get(row.id, ())
                events = tuple(event for event in arrived if isinstance(event, Event))
                held.update(row, events)
                samples = file_format.unpack_words(row.samples).reshape(
                    -1, file_format.SAMPLE_WORDS
                )
                control = file_format.unpack_words(row.control) if row.control else None
                yield Block(
                    first=row.first_sample,
                    rate_hz=self.rate_hz,
                    counts=samples[:, file_format.COUNTS],
                    prediction_counts=samples[:, file_format.PREDICTIONS],
                    flags=samples[:, file_format.FLAGS],
                    control_counts=None if control is None else control.reshape(-1, 3),
                    drive_is_measured=self.about["drive_is_measured"],
                    events=events,
                    **held.fields,
                )


class _Held:
    """The fields of a block that stay as they are until a row changes them."""

    def __init__(self, recording: Recording) -> None:
        self.fields: dict[str, Any] = {"health": Health()}
        self._recording = recording
        self._setup: int | None = None
        self._set_up_at = -1

    def update(self, row: BlockRow, events: tuple[Event, ...]) -> None:
        fields, recording = self.fields, self._recording
        if row.calibration or row.settings:
            texts = row.calibration, row.settings
            self._set_up(row, *(text and json.loads(text) for text in texts))
        elif row.setup != self._setup:  # The row that had them is damaged.
            self._set_up(row, *recording.about[f"setup {row.setup}"])
            fields["report"] = None
        if row.health:
            fields["health"] = replace(fields["health"], **json.loads(row.health))
        if recording.description.state_version != LAYOUT_VERSION:
            return  # Its θ and snapshots would be misread.
        if row.report_sample is not None:
            fields["report"] = file_format.unpack_words(row.report) if row.report else None
            fields["report_sample"] = row.report_sample
        # The board learnt in the old units, with constants that were set in them.
        for event in () if recording.recalibration else events:
            if isinstance(event, Snapshot) and event.has_learnt and event.sample > self._set_up_at:
                fields["snapshot"] = event

    def _set_up(self, row: BlockRow, calibration: Any, settings: Any) -> None:
        fields, recording = self.fields, self._recording
        self._setup = row.setup
        if "settings" in fields:
            fields["snapshot"], self._set_up_at = None, row.first_sample
        if calibration:
            fields["calibration"] = recording.recalibration or Calibration.from_dict(calibration)
            description = recording.description
            fields["front_end"] = description.front_end(fields["calibration"], recording.rate_hz)
        if settings:
            fields["settings"] = EstimatorSettings.from_document(settings)


def open_recording(path: Path | str) -> Recording:
    """Open a recording, even one that is still being written or that a crash left.

    All of it is checked now, so any damage is known before a sample is used. To analyse it, use
    `read_record` instead.

    Args:
        path: The .mrd file.

    Returns:
        The `Recording`, with its calibration, its events and its raw `blocks()`.

    Example:
        >>> recording = mrdamper.open_recording("run.mrd")
        >>> recording.ending, recording.is_damaged
        ('complete', False)
    """
    path = Path(path)
    with _explained(path):
        tables = read_tables(path)
        if not tables.version:
            raise InputError(f"{path} is not a recording. Give a file that mrdamper recorded.")
        spans = [span for span in tables.spans.values() if span]
        if not spans:
            remedy = "Record the run again." if tables.is_sound else "It is damaged: copy it again."
            raise InputError(f"{path} holds no samples that can be read. {remedy}")
        about, damage = tables.about, damage_in(tables)
        end_sample = max(span.stop for span in tables.spans.values())
        recalibration = None
        with suppress(InputError):  # It becomes a warning, so that another can replace it.
            recalibration = Calibration.from_dict(about.get("recalibration") or {})
        return Recording(
            path=path,
            description=Description.from_json(json.dumps(about["description"])),
            rate_hz=about["rate_hz"],
            started=about["started"],
            ending=about.get("ending"),
            samples=sum(map(len, spans)),
            recorded_calibration=_last_calibration(tables),
            recalibration=recalibration,
            about=about,
            is_damaged=not tables.is_sound,
            damage=damage,
            first_sample=spans[0].start,
            duration_s=(end_sample - spans[0].start) / about["rate_hz"],
            _events_by_block=_events_by_block(tables, damage),
            tables=tables,
        )


def recalibrate(path: Path | str, calibration: Calibration | None) -> Recording:
    """Read a recording's counts with another calibration from now on.

    The one that it was recorded with stays in it, and None goes back to that.
    """
    if calibration is not None:
        calibration.check_whole()
    recording = open_recording(path)
    if recording.is_damaged:
        raise InputError(
            f"{path} is damaged, and writing to it could lose more. Recalibrate a sound copy."
        )
    try:
        with closing(sqlite3.connect(path)) as database, database:
            if recording.tables.version == 1:
                row = "recalibration", file_format.to_json(calibration)
                database.execute("INSERT OR REPLACE INTO about VALUES (?, ?)", row)
            else:
                file_format.insert_about(database, {"recalibration": calibration})
    except sqlite3.Error as error:
        raise InputError(f"Cannot write to {path}: {error}. Recalibrate a copy.") from error
    return open_recording(path)


def _last_calibration(tables: Tables) -> Calibration:
    if tables.version == 1:
        return Calibration.from_json(tables.last_calibration)
    last = max(int(key.split()[1]) for key in tables.about if key.startswith("setup "))
    return Calibration.from_dict(tables.about[f"setup {last}"][0])


def _events_by_block(tables: Tables, damage: tuple[Damage, ...]) -> dict[int, list[Event | Mark]]:
    """Those of a damaged block come with the next good one, and so does the loss of its samples."""
    numbers, ends = list(tables.spans), [span.stop for span in tables.spans.values()]
    events = defaultdict(list)
    for block, event in tables.events.values():
        events[numbers[min(bisect_left(numbers, block), len(numbers) - 1)]].append(event)
    for each in damage:
        if each.samples and each.end_sample is not None:
            following = numbers[min(bisect_left(ends, each.end_sample), len(numbers) - 1)]
            events[following].append(Loss(each.end_sample, each.samples, "damage"))
    return dict(sorted(events.items()))


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    """Whatever is amiss becomes `InputError`."""
    try:
        yield
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except (ValueError, LookupError, TypeError) as error:
        raise InputError(
            f"{path} is damaged beyond repair ({error!r}). Copy it again from the original, with "
            f"any {path.name}-wal that lies beside it."
        ) from error
