"""Steps a damper's model sample by sample, keeping its state."""

import copy
import math

import numpy as np
from numpy.typing import ArrayLike

from mrdamper.arrays import Floats
from mrdamper.errors import InputError
from mrdamper.models.compiled import kernel_of
from mrdamper.models.damper import DamperModel, check_temperature
from mrdamper.models.loops import Channels, run_samples
from mrdamper.models.smoothing import SMOOTHER


class Simulator:
    """Steps a damper's model sample by sample, for a simulation of your own.

    It uses only past and present samples, and agrees with `predict`. The first sample only places
    the damper: unloaded, with its coil settled.

    A compiled loop of your own takes `kernel`, `parameters` and `state` as arguments, and calls
    `kernel(parameters.ctypes, state.ctypes, position_mm, velocity_mm_s, drive, dt_s)` for the force
    in N. That is the bare damper, with neither the sensors' zeros nor their noise filter. To try a
    step, take it on a copy of `state`.

    Args:
        model: The damper's model.
        rate_hz: The sample rate, in Hz. With none, each step must be given its `dt_s`.
        temperature_c: The temperature to begin at, in °C. By default, the model's reference.

    Example:
        >>> damper = mrdamper.Simulator(mrdamper.spencer_1997(), rate_hz=1000)
        >>> force_n = [damper.step(0.1 * n, 100, drive=1.5) for n in range(100)]
    """

    def __init__(
        self,
        model: DamperModel,
        rate_hz: float | None = None,
        *,
        temperature_c: float | None = None,
    ) -> None:
        if rate_hz is not None and not 0 < rate_hz < math.inf:
            raise InputError(f"The rate must be above 0 Hz, not {rate_hz}.")
        self.model, self.rate_hz = model, rate_hz
        self.kernel = kernel_of(model.equations)
        self.parameters = model.values()
        self.state = np.zeros(len(model.equations.states))
        self._smoother_states = np.zeros((2, len(SMOOTHER.states)))
        self._temperature_c: float | None = None
        self._warm(temperature_c)

    def step(
        self,
        displacement_mm: float,
        velocity_mm_s: float,
        drive: float = 0.0,
        *,
        dt_s: float | None = None,
        temperature_c: float | None = None,
    ) -> float:
        """Take the next sample.

        Args:
            displacement_mm: The displacement, in mm.
            velocity_mm_s: The velocity, in mm/s.
            drive: The drive, in the model's V or A.
            dt_s: The time since the last sample, in s. By default, 1 / `rate_hz`.
            temperature_c: The damper's temperature in °C, which holds until another is given.

        Returns:
            The force at that instant, in N.

        Example:
            >>> damper = mrdamper.Simulator(mrdamper.spencer_1997(), rate_hz=1000)
            >>> damper.step(0, 0)
            -71.5
        """
        dt = self._interval_s(dt_s)
        if not math.isfinite(displacement_mm + velocity_mm_s + drive):
            raise InputError("The displacement, velocity and drive must be finite.")
        self._warm(temperature_c)
        x, v = float(displacement_mm - self.model.reference_position_mm), float(velocity_mm_s)
        if self.model.smoothing:
            (x,), (v,) = self._smoothed(np.array([x]), np.array([v]), dt)
        force_n = self.kernel(self.parameters.ctypes, self.state.ctypes, x, v, float(drive), dt)
        return force_n + self.model.force_offset_n

    def run(
        self,
        displacement_mm: ArrayLike,
        velocity_mm_s: ArrayLike,
        drive: ArrayLike = 0.0,
        dt_s: float | None = None,
        *,
        temperature_c: ArrayLike | None = None,
    ) -> Floats:
        """Take several samples, faster than `step` would. One value may stand for all of them.

        Args:
            displacement_mm: The displacement, in mm.
            velocity_mm_s: The velocity, in mm/s.
            drive: The drive, in the model's V or A.
            dt_s: The time between samples, in s. By default, 1 / `rate_hz`.
            temperature_c: The damper's temperature in °C, which holds until another is given.

        Returns:
            The force at each sample, in N.

        Example:
            >>> damper = mrdamper.Simulator(mrdamper.spencer_1997(), rate_hz=1000)
            >>> damper.run(0.1 * np.arange(100), 100, drive=1.5).shape
            (100,)
        """
        dt = self._interval_s(dt_s)
        values, channels = self.take_inputs(
            displacement_mm, velocity_mm_s, drive, dt, temperature_c
        )
        thermal = self.model.equations.thermal_columns
        force_n = run_samples(self.kernel, values, thermal, self.state, channels, dt)
        return force_n + self.model.force_offset_n

    def take_inputs(
        self,
        displacement_mm: ArrayLike,
        velocity_mm_s: ArrayLike,
        other: ArrayLike,
        dt_s: float,
        temperature_c: ArrayLike | None,
    ) -> tuple[Floats, Channels]:
        """All of `run` but the steps: the parameters and the channels for one of `loops`."""
        given = [displacement_mm, velocity_mm_s, other]
        given += [] if temperature_c is None else [temperature_c]
        try:
            rows = np.array(np.broadcast_arrays(*given), float).reshape(len(given), -1)
        except (TypeError, ValueError) as error:
            raise InputError("Give numbers, as many of each input, or one for all.") from error
        if not np.isfinite(rows).all():
            raise InputError("Every input must be finite. Remove samples that are not.")
        values, temperature = self.parameters, rows[3:].ravel()
        if len(temperature):
            check_temperature(temperature.min())
            check_temperature(temperature.max())
            values = self.model.values()
            self._warm(temperature[-1])
        x, v = self._smoothed(rows[0] - self.model.reference_position_mm, rows[1], dt_s)
        return values, (x, v, rows[2], temperature)

    def reset(self) -> None:
        """Forget every sample, so that the next one places the damper anew.

        Example:
            >>> damper = mrdamper.Simulator(mrdamper.spencer_1997(), rate_hz=1000)
            >>> force_n = damper.run(0.1 * np.arange(100), 100)
            >>> damper.reset()
            >>> damper.step(0, 0)
            -71.5
        """
        self.state[:] = self._smoother_states[:] = 0

    def copy(self) -> "Simulator":
        """Copy the simulator, to try a step without taking it.

        Returns:
            Another simulator in the same state, which goes its own way.

        Example:
            >>> damper = mrdamper.Simulator(mrdamper.spencer_1997(), rate_hz=1000)
            >>> damper.copy().step(1, 50) == damper.step(1, 50)
            True
        """
        return copy.deepcopy(self, {id(self.kernel): self.kernel, id(self.model): self.model})

    def _smoothed(self, x: Floats, v: Floats, dt_s: float) -> tuple[Floats, Floats]:
        if not self.model.smoothing:
            return x, v
        kernel, channels = kernel_of(SMOOTHER), (x, v, v, np.empty(0))
        x, v = (
            run_samples(kernel, values, SMOOTHER.thermal_columns, state, channels, dt_s)
            for values, state in zip(
                self.model.smoothing.values, self._smoother_states, strict=True
            )
        )
        return x, v

    def _warm(self, temperature_c: float | None) -> None:
        if temperature_c is not None and temperature_c != self._temperature_c:
            self.parameters[:] = self.model.values(temperature_c)
            self._temperature_c = temperature_c

    def _interval_s(self, dt_s: float | None) -> float:
        if dt_s is None and self.rate_hz:
            return 1 / self.rate_hz
        if dt_s is None or not 0 < dt_s < math.inf:
            raise InputError(f"Give the simulator a rate_hz, or a dt_s above 0, not {dt_s}.")
        return float(dt_s)
