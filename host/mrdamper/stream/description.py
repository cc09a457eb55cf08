"""What a board says of itself when the host connects."""

from dataclasses import dataclass

from mrdamper.estimators.front_end import Axis, FrontEnd
from mrdamper.schema import checked, parse_json
from mrdamper.stream.calibration import Calibration, Scale
from mrdamper_core.messages import FULL_DUTY


@dataclass(frozen=True)
class Channel:
    """One input. It is clipped at or beyond `low` and `high`, which are counts."""

    low: int
    high: int
    volts_per_count: float


@dataclass(frozen=True, kw_only=True)
class Description:
    """`channels` has "displacement" and "force", and may have "drive" and "temperature".

    `rate_hz` is the rate at which the board samples unless told otherwise. `terms` names the terms
    of each regressor that the firmware has.
    """

    protocol: int
    state_version: int
    board: str
    runtime: str
    python: str
    sensor: str
    channels: dict[str, Channel]
    rate_hz: float
    has_coil: bool
    terms: dict[str, list[str]]

    def in_volts(self) -> Calibration:
        """What stands in for a missing calibration: one volt reads as 1 mm, or as 1 N."""
        return Calibration(
            displacement=Scale(self.channels["displacement"].volts_per_count),
            force=Scale(self.channels["force"].volts_per_count),
            note="not calibrated: volts at the converter",
        )

    def front_end(self, calibration: Calibration, rate_hz: float) -> FrontEnd:
        """What the estimators must know of the counts that this board gives them."""

        def axis(name: str, scale: Scale) -> Axis:
            channel = self.channels[name]
            return Axis(scale.per_count, scale.zero_counts, (channel.high - channel.low) / 2)

        drive = None
        if "drive" in self.channels:
            drive = axis("drive", calibration.drive) if calibration.drive else None
        elif calibration.coil:
            drive = Axis(calibration.coil.scale.per_count, 0.0, FULL_DUTY)
        displacement = axis("displacement", calibration.displacement)
        return FrontEnd(rate_hz, displacement, axis("force", calibration.force), drive)

    @classmethod
    def from_json(cls, text: str) -> "Description":
        """Ignores unknown keys, so that firmware may add some within one protocol version."""
        where = "The board's description"
        return checked(parse_json(text, where), cls, where, "Run `mrdamper flash`.")
