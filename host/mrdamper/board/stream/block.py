"""A run of consecutive samples from a board."""

from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from mrdamper.arrays import Floats, Int32s, Mask
from mrdamper.board.stream.calibration import Calibration
from mrdamper.board.stream.events import Event, Health, Loss, Snapshot
from mrdamper.errors import InputError
from mrdamper.estimators.front_end import FrontEnd, Scale
from mrdamper.estimators.quantities import Quantity, live_quantities
from mrdamper.estimators.reported_theta import theta_from_report
from mrdamper.estimators.settings import METHODS, EstimatorSettings
from mrdamper.records.record import DriveUnit
from mrdamper_core import messages
from mrdamper_core import state as layout

if TYPE_CHECKING:
    from mrdamper.models.damper import DamperModel

#: The duty in `control_counts` of a sample that was not controlled.
NOT_CONTROLLED = -1


@dataclass(frozen=True, eq=False, kw_only=True)
class Block:
    """Samples from number `first` on, with no gap among them. It may hold only `events`.

    `counts` has a column for each of displacement, force, drive and temperature; the first three
    are what the estimators saw. Where the drive is not measured, its column is the coil's duty,
    from 0 to 65535. `prediction_counts` has a column for each of RLS, LMS and Projection, in
    sixteenths of a force count. `flags` has the board's flags in its low byte, and the estimators'
    above. `report` is the newest θ in the board's own format, as it was before `report_sample`,
    and `snapshot` is the newest whole state that has learnt anything under these settings.
    Under force control, `control_counts` has the wanted and the reachable force, in force counts,
    and the duty that the controller then set.
    """

    first: int
    rate_hz: float
    counts: Int32s
    prediction_counts: Int32s
    flags: Int32s
    calibration: Calibration
    drive_is_measured: bool
    health: Health
    report: Int32s | None = None
    report_sample: int = 0
    snapshot: Snapshot | None = None
    events: tuple[Event, ...] = ()
    settings: EstimatorSettings = field(default_factory=EstimatorSettings)
    front_end: FrontEnd | None = None
    control_counts: Int32s | None = None

    def __len__(self) -> int:
        return len(self.counts)

    @property
    def end_sample(self) -> int:
        return self.first + len(self)

    @property
    def time_s(self) -> Floats:
        return (self.first + np.arange(len(self))) / self.rate_hz

    @property
    def displacement_mm(self) -> Floats:
        return self.calibration.displacement.to_units(self.counts[:, 0])

    @property
    def force_n(self) -> Floats:
        return self.calibration.force.to_units(self.counts[:, 1])

    @property
    def drive(self) -> Floats | None:
        """Measured or commanded, in `drive_unit`. None if it is not calibrated."""
        scale, _ = self._drive_scale()
        return scale.to_units(self.counts[:, 2]) if scale else None

    @property
    def drive_unit(self) -> DriveUnit | None:
        return self._drive_scale()[1]

    @property
    def temperature_c(self) -> Floats | None:
        scale = self.calibration.temperature
        return scale.to_units(self.counts[:, 3]) if scale else None

    @property
    def wanted_force_n(self) -> Floats | None:
        """What the control law asked for. NaN for a sample without control, or None if all are."""
        return self._controlled(0, self.calibration.force)

    @property
    def reachable_force_n(self) -> Floats | None:
        """The wanted force, held between what the coil could give when off and at its maximum."""
        return self._controlled(1, self.calibration.force)

    @property
    def commanded_drive(self) -> Floats | None:
        """What the controller gave the coil, in the coil's unit. Missing where the wanted is."""
        coil = self.calibration.coil
        return self._controlled(2, coil.scale) if coil else None

    @property
    def predicted_n(self) -> dict[str, Floats]:
        """Each estimator's prediction of the force at `predicted_time_s`, before it saw that."""
        forces = self.calibration.force.to_units(self.prediction_counts / 2**layout.PREDICTION_BITS)
        return dict(zip(METHODS, forces.T, strict=True))

    @property
    def predicted_time_s(self) -> Floats:
        """`time_s`, or a sample earlier with the physical regressor, which works one behind."""
        return self.time_s - self.settings.prediction_lag / self.rate_hz

    @property
    def theta(self) -> dict[str, Floats] | None:
        """Each estimator's newest θ, in mm, s and N. None until the board has reported one."""
        if self.report is None or self.front_end is None:
            return None
        return theta_from_report(self.report, self.settings, self.front_end)

    @property
    def quantities(self) -> tuple[Quantity, ...]:
        """Yield force and the like, as of `snapshot`. Only the physical regressor has any."""
        if not (self.settings.kind.learns_model and self.snapshot and self.front_end):
            return ()
        found = _quantities(self.snapshot, self.settings, self.front_end, self.drive_unit)
        if self.control_counts is None:
            return found
        # Under control the drive follows the motion, and their terms cannot be told apart.
        return tuple(replace(it, determined=False) if it.standard_error else it for it in found)

    @property
    def excited(self) -> bool:
        """Whether the recent motion determines all of θ. If not, only the predictions are good."""
        if self.report is None:
            return False
        return bool(self.health.excited_terms >= self.report[layout.TERMS - layout.REPORT])

    @property
    def clipped(self) -> Mask:
        """A column for each of displacement, force and drive."""
        bits = [messages.DISPLACEMENT_CLIPPED, messages.FORCE_CLIPPED, messages.DRIVE_CLIPPED]
        clipped: Mask = (self.flags[:, None] & bits) != 0
        return clipped

    def columns(self) -> dict[str, Floats]:
        """The channels that it has, under headings with their units."""
        coil = self.calibration.coil
        columns = {
            "time (s)": self.time_s,
            "displacement (mm)": self.displacement_mm,
            "force (N)": self.force_n,
            f"drive ({self.drive_unit})": self.drive,
            "temperature (C)": self.temperature_c,
            "wanted force (N)": self.wanted_force_n,
            "reachable force (N)": self.reachable_force_n,
            f"commanded drive ({coil and coil.unit})": self.commanded_drive,
        }
        return {heading: values for heading, values in columns.items() if values is not None}

    def cut(self, start: int, stop: float) -> "Block":
        """The samples numbered from `start` up to `stop`, with the events among them.

        A loss that reaches beyond `stop` is cut too.
        """
        low, high = (int(min(max(at - self.first, 0), len(self))) for at in (start, stop))
        events = (
            Loss(int(stop), int(stop) - event.first, event.cause)
            if isinstance(event, Loss) and event.first < stop < event.sample
            else event
            for event in self.events
        )
        return replace(
            self,
            first=int(min(self.first + low, stop)),
            counts=self.counts[low:high],
            prediction_counts=self.prediction_counts[low:high],
            flags=self.flags[low:high],
            control_counts=None if self.control_counts is None else self.control_counts[low:high],
            events=tuple(event for event in events if start <= event.sample <= stop),
        )

    def learnt_model(self) -> "DamperModel":
        """Make a model from what the physical regressor had learnt, as of the block's `snapshot`.

        Returns:
            The `DamperModel`.

        Example:
            >>> *_, last = mrdamper.open_recording("run.mrd").blocks()
            >>> last.learnt_model().name
            'physical'
        """
        from mrdamper.estimators.learnt_model import model_from_state

        self.settings.require_model()
        if not (self.snapshot and self.front_end):
            raise InputError("The board has learnt nothing yet. Stream while the damper moves.")
        return model_from_state(self.snapshot.state, self.settings, self.front_end, self.drive_unit)

    def _controlled(self, column: int, scale: Scale) -> Floats | None:
        if (counts := self.control_counts) is None:
            return None
        return np.where(counts[:, 2] == NOT_CONTROLLED, np.nan, scale.to_units(counts[:, column]))

    def _drive_scale(self) -> tuple[Scale | None, DriveUnit | None]:
        if self.drive_is_measured:
            return self.calibration.drive, self.calibration.drive_unit
        coil = self.calibration.coil
        return (coil.scale, coil.unit) if coil else (None, None)


@lru_cache(maxsize=4)
def _quantities(
    snapshot: Snapshot, settings: EstimatorSettings, front: FrontEnd, drive_unit: DriveUnit | None
) -> tuple[Quantity, ...]:
    """Many blocks share a snapshot. One that was in flight as the settings changed says nothing."""
    try:
        return live_quantities(snapshot.state, settings, front, drive_unit)
    except InputError:
        return ()
