"""What an endurance test has shown, as it ends or from its recording."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mrdamper.analysis.campaign.campaign import Campaign
from mrdamper.analysis.cycles.measures import Loop
from mrdamper.analysis.cycles.motions import motion_text
from mrdamper.analysis.cycles.phases import MeanLoop, Phased
from mrdamper.analysis.endurance.watch import FIRST_CYCLES, LATEST_CYCLES, Change, Reading, Watch
from mrdamper.arrays import Floats
from mrdamper.board.stream.cycle_rows import MEASURES, CycleRows
from mrdamper.board.stream.file_format import is_endurance
from mrdamper.board.stream.recording import Recording, open_recording
from mrdamper.board.stream.run_summary import RunSummary
from mrdamper.board.stream.to_record import load_record
from mrdamper.display import Displayed
from mrdamper.errors import InputError
from mrdamper.records.labels import counted, drive_text
from mrdamper.records.record import DriveUnit
from mrdamper.tables import Table, by_heading, declared, values_of


@dataclass(frozen=True)
class EndurancePlan:
    """What a test is to do. Its recording keeps this."""

    cycles: int
    drive: float
    drive_unit: DriveUnit
    stop_at_loss_percent: float | None = None


class End(NamedTuple):
    """The mean loop of the cycles from `first` to `last`."""

    first: int
    last: int
    loop: MeanLoop


@dataclass(frozen=True, eq=False, kw_only=True)
class Endurance(Displayed):
    """An endurance test, with every part that was added to its recording.

    `strength` is the peak force at the end, over that at the start. `loss_percent` is what is left
    of that fall when warming and a slower motion are allowed for. Both are NaN, and `first` and
    `last` are None, if no cycle was counted. `missed_cycles` would have fitted into the pauses, and
    are not among the `cycles`. `to_pandas()` has a row for each cycle that was measured.
    """

    cycles: int
    strength: float
    loss_percent: float
    missed_cycles: int
    first: Reading | None
    last: Reading | None
    changes: tuple[Change, ...]
    warnings: tuple[str, ...]
    plan: EndurancePlan = field(repr=False)
    recording: Path = field(repr=False)
    run: RunSummary | None = field(default=None, repr=False)
    _figure, _index = "endurance.endurance_figure", ("cycle",)

    @classmethod
    def of(cls, watch: Watch, plan: EndurancePlan, recording: Path) -> "Endurance":
        first, last = watch.first, watch.last
        changes = tuple(sorted(watch.changes, key=lambda change: change.cycle))
        return cls(
            cycles=last.cycle if last else 0,
            strength=last.peak_force_n / first.peak_force_n if first and last else math.nan,
            loss_percent=100 * watch.loss if last else math.nan,
            missed_cycles=watch.missed,
            first=first,
            last=last,
            changes=changes,
            warnings=tuple(change.warning() for change in changes),
            plan=plan,
            recording=recording,
        )

    @property
    def complete(self) -> bool:
        return self.cycles >= self.plan.cycles

    @cached_property
    def rows(self) -> CycleRows:
        """They are read only now, so that a test takes no more memory as it goes on."""
        rows = open_recording(self.recording).cycle_rows()
        return rows[: np.searchsorted(rows["number"], self.cycles, "right")]

    def summary(self) -> str:
        done = counted(self.cycles, "cycle") + f" of {self.plan.cycles:,}" * (not self.complete)
        text = f"{done} at {drive_text(self.plan.drive, self.plan.drive_unit)}"
        if self.first:
            text += f", {motion_text(self.first)}; strength {self.strength:.1%}"
        return text + f"; {self.missed_cycles:,} more were missed" * bool(self.missed_cycles)

    def table(self) -> Table:
        ends = [it for it in (self.first, self.last) if it]
        return Table.of("The first cycles, and the last", by_heading(Reading, ends))

    def columns(self) -> dict[str, Any]:
        rows = self.rows
        return {"cycle": rows["number"], **{name: rows[name] for name in ("start_s", *MEASURES)}}

    def headed_columns(self) -> dict[str, Floats]:
        """For a CSV file, with the headings that `cycles` gives any other record."""
        headings = {key: column.heading for key, column in declared(Loop).items() if column}
        headings |= {"start_s": "start (s)", "drive": f"drive ({self.plan.drive_unit})"}
        return {headings.get(key, key): values for key, values in self.columns().items()}

    def ends(self) -> list[End]:
        """The first loops and the last, of those whose samples were kept."""
        starts_s, periods_s = self.rows["start_s"], 1 / self.rows["frequency_hz"].astype(float)
        kept = []
        for part in load_record(self.recording).segments():
            first, stop = np.searchsorted(starts_s, part.time_s[[0, -1]])
            at = np.arange(first, stop)
            kept += [(part, it) for it in at[starts_s[at] + periods_s[at] < part.time_s[-1]]]
        ends = []
        for some in filter(None, (kept[:FIRST_CYCLES], kept[-LATEST_CYCLES:])):
            phased = [
                Phased.of(part, (starts_s[[at]] - part.start_s) * rate, periods_s[[at]] * rate)
                for part, at in some
                for rate in [part.rate_hz]
            ]
            numbers = self.rows["number"][[some[0][1], some[-1][1]]].tolist()
            ends.append(End(numbers[0], numbers[1], Phased.joined(phased).mean_loop()))
        return ends

    def _computed(self) -> dict[str, Any]:
        return {**(values_of(self.run) if self.run else {}), "complete": self.complete}


def plan_of(recording: Recording) -> EndurancePlan:
    if "endurance" not in recording.about:
        raise InputError(
            f"{recording.path} is not an endurance test. Give a recording of "
            "`mrdamper sweep endurance`."
        )
    return EndurancePlan(**recording.about["endurance"])


def watch_of(recording: Recording) -> Watch:
    watch = Watch(plan_of(recording).drive, recording.rate_hz)
    watch.add(recording.cycle_rows())
    return watch


def read_endurance(path: Path | str) -> Endurance:
    """Read an endurance test: one that has ended, one that is still going, or what a crash left.

    Args:
        path: A recording that `sweep_endurance` made.

    Returns:
        The count of cycles, the damper's strength, and each change that was named.

    Example:
        >>> _ = mrdamper.sweep_endurance(board, "life.mrd", cycles=5, drive=1.5)
        >>> mrdamper.read_endurance("life.mrd").cycles
        5
    """
    recording = open_recording(path)
    found = Endurance.of(watch_of(recording), plan_of(recording), recording.path)
    return replace(found, warnings=(*recording.warnings, *found.warnings))


def find_endurance_tests(campaign: Campaign) -> dict[int, Endurance]:
    """Those of its runs that are such tests and have cycles, by their places."""
    paths = {at: run.path for at, run in enumerate(campaign.runs) if is_endurance(run.path)}
    return {at: test for at, path in paths.items() if (test := read_endurance(path)).cycles}
