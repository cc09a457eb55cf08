"""The steps of a calibration, one after another. Nothing reaches the board until it is stored."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import date
from typing import Any

from mrdamper.board.calibration import maths
from mrdamper.board.device.readings import Reading
from mrdamper.board.stream.calibration import Calibration, CoilCalibration
from mrdamper.board.stream.description import Channel, Description
from mrdamper.board.stream.warnings import calibration_warnings
from mrdamper.errors import InputError
from mrdamper.estimators.front_end import Scale
from mrdamper.messages import option
from mrdamper.records.record import DriveUnit
from mrdamper.warning import CodedWarning

Listen = Callable[[], dict[str, Reading]]


class Calibrator:
    """Changes `calibration`, and lists the `changes` in words. `listen` takes a fresh reading.

    A step that is refused raises `InputError`, and changes nothing. Quantities are text with a
    unit, as a user would type them.
    """

    def __init__(self, description: Description, calibration: Calibration, listen: Listen) -> None:
        self.calibration = calibration
        self.changes: list[str] = []
        self.listen = listen
        self.description = description
        self._warnings: list[str] = []

    def warnings(self) -> list[str]:
        return [*self._warnings, *calibration_warnings(self.description, self.calibration)]

    def restore(self, calibration: Calibration) -> None:
        calibration.check_whole()
        self.calibration = calibration
        self.changes.append("Restored a saved calibration.")

    def zero(self, *names: str) -> None:
        if "drive" in names and self.calibration.drive is None:
            raise InputError(
                f"The drive channel has no scale to zero. Add {option('drive_sensitivity')}."
            )
        readings, scales = self.listen(), {}
        for name in names:
            maths.check_steady(readings[name])
            scales[name] = replace(getattr(self.calibration, name), zero_counts=readings[name].mean)
        self._change(f"Zeroed the {' and '.join(names)}.", **scales)
        if any(readings[name].channel.is_encoder for name in names):
            self._warn(
                "encoder-zero",
                "An encoder counts from where it stood at power-up, so this zero lasts until the "
                "board restarts. The size of its count is kept.",
            )

    def known_value(self, name: str, text: str) -> None:
        """The channel now bears this value: its zero, or else a point that sets its gain."""
        value, _ = maths.parse_quantity(text, maths.UNITS[name])
        if value:
            self.span(name, [(value, self.listen()[name])])
        else:
            self.zero(name)

    def span(self, name: str, points: Sequence[tuple[float, Reading]]) -> None:
        before = getattr(self.calibration, name)
        scale, nonlinearity = maths.spanned(before, points)
        if before.zero_counts == 0 and not self._channel(name).is_encoder:
            self._warn(
                "never-zeroed",
                f"The {name} was never zeroed, so any offset has gone into its gain. Run "
                "`mrdamper calibrate --zero` with nothing applied, then do this again.",
            )
        if nonlinearity > maths.GAIN_TOLERANCE:
            self._warn(
                "nonlinear-sensor",
                f"The {name} readings miss a straight line by {nonlinearity:.1%}, so the "
                "calibration is no better than that. Look for friction or slack in the fixture.",
            )
        ratio = scale.per_count / before.per_count
        reversal = ", so its sign is reversed" if ratio < 0 else ""
        self._change(f"Multiplied the {name}'s gain by {ratio:.5g}{reversal}.", **{name: scale})

    def sensitivity(self, name: str, text: str) -> None:
        channel = self._channel(name)
        bases = ("V", "A") if name == "drive" else (maths.UNITS[name],)
        if channel.is_encoder:
            per_volt, unit, per = maths.parse_count_size(text), "mm", "count"
        else:
            (per_volt, unit), per = maths.parse_sensitivity(text, *bases), "V"
        before = getattr(self.calibration, name)
        scale = Scale(per_volt * channel.volts_per_count, before.zero_counts if before else 0.0)
        more = {"drive_unit": unit} if name == "drive" else {}
        self._change(f"Set the {name} to {per_volt:.6g} {unit}/{per}.", **{name: scale}, **more)

    def thermometer(self, text: str) -> None:
        scale = maths.thermometer(text, self._channel("temperature"))
        self._change("Set the temperature's scale.", temperature=scale)

    def force_delay(self, text: str | None = None) -> None:
        """Without `text`, it is measured on a spring that is being cycled."""
        if text is None:
            delay_s = maths.delay_on_spring(self.listen())
        elif abs(delay_s := maths.parse_quantity(text, "s")[0]) > 0.1:
            raise InputError(f"A delay of {delay_s:g} s is too long. For milliseconds, write 2ms.")
        self._change(f"The force lags by {1000 * delay_s:.3f} ms.", force_delay_s=delay_s)

    def check_sign(self) -> None:
        if not maths.is_reversed(self.listen(), self.calibration):
            self.changes.append("The force's sign is right: the damper takes energy.")
            return
        force = self.calibration.force
        self._change("Reversed the force.", force=replace(force, per_count=-force.per_count))
        self._warn(
            "sign-reversed",
            "The damper seemed to give energy, so the force is now reversed. If it was the "
            "displacement that fell on extension, calibrate that again and repeat this check.",
        )

    def coil(self, full_duty: str | None, maximum: str | None) -> None:
        """`full_duty` is what the driver gives at 100% PWM. Either may stay as it was."""
        old = self.calibration.coil
        if full_duty is not None and full_duty.strip()[-1:].isalpha():
            full, base = maths.parse_quantity(full_duty, "V", "A")
        elif full_duty is None and old:
            full, base = old.full_duty, old.unit
        else:
            raise InputError(
                f"Say what the coil's driver gives at full duty: {option('coil', '12V')}, or 2A."
            )
        unit: DriveUnit = "V" if base == "V" else "A"
        if maximum is not None:
            most = maths.parse_quantity(maximum, unit)[0]
        elif old and old.unit == unit:
            most = old.maximum
        else:
            raise InputError(
                f"Say how many {unit} the damper's coil may have, with {option('coil_max')}."
            )
        said = f"The coil has {full:g} {unit} at full duty, and at most {most:g} {unit}."
        self._change(said, coil=CoilCalibration(unit, full, most))

    def force_limit(self, text: str) -> None:
        if text == "none":
            self._change("Removed the force limit.", force_limit_n=None)
            return
        limit_n = maths.parse_quantity(text, "N")[0]
        self._change(f"The coil goes off beyond {limit_n:g} N.", force_limit_n=limit_n)

    def _warn(self, code: str, message: str) -> None:
        self._warnings.append(CodedWarning(code, message))

    def _channel(self, name: str) -> Channel:
        if name not in self.description.channels:
            raise InputError(f"The board has no {name} channel. Give it one with `mrdamper flash`.")
        return self.description.channels[name]

    def _change(self, said: str, **fields: Any) -> None:
        changed = replace(self.calibration, note=f"changed {date.today()}", **fields)
        changed.check_whole()
        self.calibration = changed
        self.changes.append(said)
