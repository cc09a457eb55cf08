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
    """What the coil's driver gives, and the most that the coil may have.

    Args:
        unit: "V" or "A".
        full_duty: The driver's output at 100% PWM, in that unit. At 0% it gives none.
        maximum: The board refuses any drive above this, in that unit.

    Example:
        >>> coil = mrdamper.CoilCalibration("V", full_duty=12, maximum=10)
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
    """How a board's counts stand for mm, N, V or A, and °C. `calibrate` makes one.

    Args:
        displacement: Its `Scale`, to mm.
        force: Its `Scale`, to N.
        drive: The `Scale` of a measured drive, to `drive_unit`.
        drive_unit: "V" or "A".
        temperature: Its `Scale`, to °C.
        force_delay_s: How far the force lags the displacement, in s. A `Record` has this taken out,
            and a `Block` does not.
        coil: What the coil's driver gives, and the most that the coil may have.
        force_limit_n: The board turns the coil off beyond this force, in N, in either direction.
        note: Any text.

    Example:
        >>> to_mm, to_n = mrdamper.Scale(4e-6), mrdamper.Scale(6e-4)
        >>> board.store_calibration(mrdamper.Calibration(displacement=to_mm, force=to_n))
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
        """Put the calibration in Python's plain types.

        Returns:
            Its fields, and the format's `version`.

        Example:
            >>> mrdamper.open_recording("run.mrd").calibration.as_dict()["coil"]["maximum"]
            2.25
        """
        return {"version": FORMAT_VERSION, **asdict(self)}

    def to_json(self) -> str:
        """Write the calibration as the board stores it.

        Returns:
            The JSON text.

        Example:
            >>> text = mrdamper.open_recording("run.mrd").calibration.to_json()
        """
        return json.dumps(self.as_dict(), separators=(",", ":"))

    @classmethod
    def from_json(cls, text: str | bytes) -> "Calibration":
        """Read a calibration.

        Args:
            text: From `to_json`, or from a file that `mrdamper calibrate --save` wrote.

        Returns:
            The `Calibration`.

        Example:
            >>> calibration = mrdamper.open_recording("run.mrd").calibration
            >>> mrdamper.Calibration.from_json(calibration.to_json()) == calibration
            True
        """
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
