"""From a board's counts to physical units, and the text in which the board stores that."""

import json
import math
from dataclasses import asdict, dataclass
from typing import Any

from mrdamper.errors import InputError
from mrdamper.estimators.front_end import Scale
from mrdamper.records.record import DriveUnit
from mrdamper.schema import check_version, checked, parse_json
from mrdamper_core.messages import CHANNELS, FULL_DUTY

FORMAT_VERSION = 1

# Far beyond any sensor, and well within what the board's words can be worked out from.
_LEAST_GAIN, _MOST_GAIN, _MOST_ZERO_COUNTS, _LONGEST_DELAY_S = 1e-15, 1e9, 2.0**31, 1.0


@dataclass(frozen=True)
class CoilCalibration:
    """The coil's driver gives `full_duty` volts or amperes at 100% PWM, and none at 0%.

    The board refuses any drive above `maximum`.
    """

    unit: DriveUnit
    full_duty: float
    maximum: float

    def __post_init__(self) -> None:
        if self.unit not in ("V", "A"):
            raise InputError(f'The coil\'s unit must be "V" or "A", not {self.unit!r}.')
        if not 0 < self.maximum <= self.full_duty < math.inf:
            raise InputError(
                f"The coil's maximum ({self.maximum:g} {self.unit}) must be above 0, and no more "
                f"than its driver gives at full duty ({self.full_duty:g} {self.unit})."
            )

    @property
    def scale(self) -> Scale:
        """Of the duty, from 0 to 65535."""
        return Scale(self.full_duty / FULL_DUTY)


@dataclass(frozen=True, kw_only=True)
class Calibration:
    """Scales to mm, N, `drive_unit` and °C. `drive` is for a measured drive channel.

    `force_delay_s` is how far the force channel lags the displacement. Blocks are not shifted by
    it; a record made from them is. The board turns the coil off beyond ±`force_limit_n`.
    """

    displacement: Scale
    force: Scale
    drive: Scale | None = None
    drive_unit: DriveUnit | None = None
    temperature: Scale | None = None
    force_delay_s: float = 0.0
    coil: CoilCalibration | None = None
    force_limit_n: float | None = None
    note: str = ""

    def __post_init__(self) -> None:
        if self.drive is not None and self.drive_unit not in ("V", "A"):
            raise InputError('A measured drive needs its drive_unit, "V" or "A".')
        if not math.isfinite(self.force_delay_s):
            raise InputError(f"The delay between channels cannot be {self.force_delay_s} s.")
        if self.force_limit_n is not None and not 0 < self.force_limit_n < math.inf:
            raise InputError(f"The force limit must be above 0 N, not {self.force_limit_n}.")

    def check_whole(self) -> None:
        """Refuse what could not be read back or used. Nothing is stored without this."""
        try:
            text = self.to_json()
        except TypeError as error:
            raise InputError(
                f"The calibration must hold plain numbers and text: {error}."
            ) from None
        read_back = Calibration.from_json(text)
        scales = {name: getattr(read_back, name) for name in CHANNELS}
        scales["coil"] = read_back.coil and read_back.coil.scale
        for name, scale in scales.items():
            if scale and not (
                _LEAST_GAIN <= abs(scale.per_count) <= _MOST_GAIN
                and abs(scale.zero_counts) <= _MOST_ZERO_COUNTS
            ):
                raise InputError(
                    f"No sensor has the {name}'s gain of {scale.per_count:g} for each count and "
                    f"zero at {scale.zero_counts:g} counts. Check the numbers and their units."
                )
        if abs(self.force_delay_s) > _LONGEST_DELAY_S:
            raise InputError(f"A delay of {self.force_delay_s:g} s is too long. Check its unit.")

    def as_dict(self) -> dict[str, Any]:
        return {"version": FORMAT_VERSION, **asdict(self)}

    def to_json(self) -> str:
        return json.dumps(self.as_dict(), separators=(",", ":"))

    @classmethod
    def from_json(cls, text: str | bytes) -> "Calibration":
        return cls.from_dict(parse_json(text, "The damaged calibration"))

    @classmethod
    def from_dict(cls, document: dict[str, Any]) -> "Calibration":
        where, remedy = "The calibration is damaged", "Run `mrdamper calibrate` again."
        document = checked(document, dict[str, Any], where, remedy)
        check_version(document, FORMAT_VERSION, "The calibration")
        calibration = checked(document, cls, where, remedy)
        # A misspelt force limit must not pass for none.
        if unknown := sorted(_keys(document) - _keys(calibration.as_dict())):
            raise InputError(f"{where}: it has an unknown key, {unknown[0]}. {remedy}")
        return calibration


def _keys(document: dict[str, Any]) -> set[str]:
    tables = {name: table for name, table in document.items() if isinstance(table, dict)}
    return {*document, *(f"{name}.{key}" for name, table in tables.items() for key in table)}
