"""What a board says of itself when the host connects."""

from dataclasses import astuple, dataclass, field
from typing import ClassVar

from mrdamper.board.stream.calibration import Calibration
from mrdamper.estimators.front_end import Axis, FrontEnd, Scale
from mrdamper.schema import checked, parse_json
from mrdamper_core.messages import FULL_DUTY

# An encoder has no range. The estimators' defaults, which follow a sensor's, take it to have this.
_ENCODER_HALF_SPAN_MM, _ENCODER_LEAST_HALF_SPAN = 20.0, 1024.0


@dataclass(frozen=True)
class Channel:
    """One input. It is clipped at or beyond `low` and `high`, which are counts."""

    low: int
    high: int
    volts_per_count: float
    is_encoder: ClassVar[bool] = False


class EncoderChannel(Channel):
    """It has no volts, so its `volts_per_count` is 1."""

    is_encoder = True


@dataclass(frozen=True, kw_only=True)
class Description:
    """`channels` has "displacement" and "force", and may have "drive" and "temperature".

    `rate_hz` is the rate at which the board samples unless told otherwise. `features` has its
    "trigger" and "encoder", if any.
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
    features: list[str] = field(default_factory=list)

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
            half_span = (channel.high - channel.low) / 2
            if channel.is_encoder:
                likely = max(_ENCODER_HALF_SPAN_MM / abs(scale.per_count), _ENCODER_LEAST_HALF_SPAN)
                half_span = min(half_span, likely)
            return Axis(scale.per_count, scale.zero_counts, half_span)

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
        said = checked(parse_json(text, where), cls, where, "Run `mrdamper flash`.")
        if "encoder" in said.features:
            said.channels["displacement"] = EncoderChannel(*astuple(said.channels["displacement"]))
        return said
