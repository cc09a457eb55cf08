"""What a user should be told about a run, in the same words while it lasts and when it is read."""

from collections import Counter
from collections.abc import Iterator

from mrdamper.board.stream.block import Block
from mrdamper.board.stream.calibration import Calibration
from mrdamper.board.stream.description import Description
from mrdamper.board.stream.events import Fault, Loss, LossCause, Reconnected, Trip
from mrdamper.messages import option
from mrdamper.warning import CodedWarning
from mrdamper_core.messages import CHANNELS

_LOSS_REMEDIES: dict[LossCause, str] = {
    "link": "on the link. Try a shorter cable, and keep it away from the coil's wires.",
    "host too slow": "because the computer fell behind. Close other programs, or lower the rate.",
    "overrun": "because the board could not keep up. Lower the rate.",
    "sensor": "to bad readings from the converter. Check its wiring.",
    "reset": "while the board restarted. Check its power supply.",
    "log": "while the deployed board saved a trip, or its clearing, with the coil off.",
}
_OUTAGE_REMEDY = "while the link was down. Check that the cable is plugged in firmly."
_CODES = {Trip: "trip", Fault: "sensor-fault", Reconnected: "reconnected"}
_ENCODER_RESET = (
    "encoder-reset",
    "The board restarted, and its encoder counts from a new zero. Fit the two parts apart.",
)


def unscaled_channels(description: Description, calibration: Calibration) -> list[str]:
    """Those of displacement and force that still read in volts at the converter."""
    return [
        name
        for name in ("displacement", "force")
        if abs(getattr(calibration, name).per_count) == description.channels[name].volts_per_count
    ]


def calibration_warnings(description: Description, calibration: Calibration) -> Iterator[str]:
    unscaled = unscaled_channels(description, calibration)
    if description.channels["displacement"].is_encoder and "displacement" in unscaled:
        unscaled.remove("displacement")
        yield CodedWarning(
            "not-calibrated",
            "Not calibrated: displacement reads in the encoder's counts, not in mm. Give the size "
            "of one, such as `mrdamper calibrate --displacement-sensitivity 5um/count`.",
        )
    if unscaled:
        yield CodedWarning(
            "not-calibrated",
            f"Not calibrated: {' and '.join(unscaled)} read in volts at the converter, not in mm "
            f"or N. Run `mrdamper calibrate`; its {option('recording')} then corrects a run made "
            "before.",
        )


def clipping_remedy(channel: str) -> str:
    if channel != "force":
        return "Lower its amplifier's gain."
    return (
        "The load cell may be overloaded, so use a lower drive or speed, or a larger cell. A wider "
        "range of the amplifier will do only if the cell is rated for that force."
    )


def ended_early(why: str) -> CodedWarning:
    return CodedWarning("ended-early", f"The run ended early: {why}")


class StreamWarnings:
    """Gathers one warning for each kind of trouble in a stream, however often it comes."""

    def __init__(self, description: Description) -> None:
        self.lost_samples = 0
        self._lost_by_remedy: Counter[str] = Counter()
        self.clipped_samples: Counter[str] = Counter()
        self._description = description
        self._has_encoder = description.channels["displacement"].is_encoder
        self._first_s: dict[tuple[str, str], float] = {}
        self._calibrations: set[Calibration] = set()

    def add(self, block: Block) -> None:
        if len(block):
            self._calibrations.add(block.calibration)
        counts = block.clipped.sum(axis=0).tolist()
        self.clipped_samples += Counter(dict(zip(CHANNELS, counts, strict=False)))
        for event in block.events:
            if isinstance(event, Loss):
                self.lost_samples += event.missing
                if event.is_outage(block.rate_hz):
                    self._lost_by_remedy[_OUTAGE_REMEDY] += event.missing
                elif event.cause != "damage":  # The recording says where that is.
                    self._lost_by_remedy[_LOSS_REMEDIES[event.cause]] += event.missing
            elif isinstance(event, Trip | Fault | Reconnected):
                about = _CODES[type(event)], event.message
                self._first_s.setdefault(about, event.sample / block.rate_hz)
                if isinstance(event, Reconnected) and event.was_reset and self._has_encoder:
                    self._first_s.setdefault(_ENCODER_RESET, event.sample / block.rate_hz)

    def warnings(self) -> Iterator[str]:
        for calibration in self._calibrations:
            yield from calibration_warnings(self._description, calibration)
        for name, count in self.clipped_samples.items():
            message = f"The {name} is clipped in {count} samples. {clipping_remedy(name)}"
            yield CodedWarning(f"{name}-clipped", message)
        for remedy, count in self._lost_by_remedy.items():
            yield CodedWarning("samples-lost", f"{count} samples were lost {remedy}")
        for (code, message), time_s in self._first_s.items():
            yield CodedWarning(code, f"At {time_s:.2f} s: {message}")
