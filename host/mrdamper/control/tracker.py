"""The board's force tracker on the host, sample by sample, for simulated loops."""

import math

import numpy as np

from mrdamper.control.deployed_words import high_pass_stroke, use_models_force
from mrdamper.control.law import Law
from mrdamper.control.tracker_fit import fit_to_model
from mrdamper.control.tracker_kernels import INPUTS, run_controller
from mrdamper.control.tracker_model import Motion, TrackerModel
from mrdamper.control.tracker_words import control_words
from mrdamper.errors import RunError
from mrdamper.estimators.front_end import COUNT_LIMIT, Axis, FrontEnd
from mrdamper.models.damper import DamperModel
from mrdamper.toolchain.host_code import bind_for_host, compile_for_host
from mrdamper_core import control_state as at
from mrdamper_core import messages

#: For want of better knowledge: a structure's first mode, and a share of the sensor's range.
_USUAL_FREQUENCY_HZ = 5.0
_USUAL_SHARE_OF_RANGE = 0.2
_NOISE_SHARE_OF_RANGE = 1e-4
_SAMPLES_TO_SETTLE = 200


def usual_motion(stroke_mm: float, noise_mm: float, centre_mm: float = 0.0) -> Motion:
    speed_mm_s = 2 * math.pi * _USUAL_FREQUENCY_HZ * stroke_mm
    return Motion(
        centre_mm=centre_mm, stroke_mm=stroke_mm, speed_mm_s=speed_mm_s, noise_mm=noise_mm
    )


class Tracker:
    """Makes a damper like `model` follow `law`, by the board's own kernel.

    `stroke_mm` and `force_n` are the sensors' full scales. `delay_s` is from the instant of the
    readings to that at which their drive acts. One that `is_streamed` is given its force at each
    step, and takes only its rate from `law`.
    """

    def __init__(
        self,
        model: DamperModel | TrackerModel,
        law: Law,
        *,
        max_drive: float,
        stroke_mm: float,
        force_n: float,
        delay_s: float = 0.002,
        max_power_percent: float | None = None,
        is_streamed: bool = False,
    ) -> None:
        if isinstance(model, DamperModel):
            noise_mm = _NOISE_SHARE_OF_RANGE * stroke_mm
            motion = usual_motion(_USUAL_SHARE_OF_RANGE * stroke_mm, noise_mm)
            model = fit_to_model(model, max_drive, motion, law.rate_hz, delay_s)
        self.model, self._rate_hz = model, law.rate_hz
        self._mm, self._n = stroke_mm / COUNT_LIMIT, force_n / COUNT_LIMIT
        self._drive_per_duty = model.max_drive / messages.FULL_DUTY
        self.words = control_words(
            model,
            None if is_streamed else law,
            FrontEnd(law.rate_hz, Axis(self._mm), Axis(self._n)),
            delay_s=delay_s,
            max_duty=messages.FULL_DUTY,
            max_power_percent=max_power_percent,
        )
        self._row = np.zeros(INPUTS, dtype=np.int32)
        self._step = bind_for_host(run_controller, self.words, self._row, 1, 1, self._row, 0, 0)
        self._watch = bind_for_host(run_controller, self.words, self._row, 1, 0, self._row, 0, 0)

    @property
    def scales(self) -> tuple[float, float, float]:
        """The mm and the N in a count, and the drive in a step of the duty."""
        return self._mm, self._n, self._drive_per_duty

    def deployed(self, has_load_cell: bool = True) -> "Tracker":
        """As `deploy` sets it up: with a high-pass filter on the stroke, and perhaps no force."""
        high_pass_stroke(self.words, self._rate_hz)
        if not has_load_cell:
            use_models_force(self.words)
        return self

    def settled(self) -> "Tracker":
        """As it is after a while at rest."""
        rows = np.zeros(INPUTS * _SAMPLES_TO_SETTLE, dtype=np.int32)
        compile_for_host(run_controller)(self.words, rows, _SAMPLES_TO_SETTLE, 1, rows, 0, 0)
        return self

    @property
    def strength(self) -> float:
        """The damper's force over the model's, as the tracker finds it."""
        return float(self.words[at.STRENGTH]) / (1 << at.STRENGTH_BITS)

    def step(
        self, stroke_mm: float, force_n: float, wanted_n: float | None = None
    ) -> tuple[float, float]:
        """The drive, and the wanted force. A given `wanted_n` takes the filter's place."""
        words, row = self.words, self._row
        row[0], row[1] = _counts(stroke_mm / self._mm), _counts(force_n / self._n)
        if wanted_n is not None:
            words[at.PATIENCE_SAMPLES], row[2] = 1, _counts(wanted_n / self._n)
            words[at.DEMAND_LEAD] = 0  # as for a force that is streamed to the board
        if trip := self._step():
            why = "overflowed" if trip == messages.CONTROL_OVERFLOW else "diverged"
            raise RunError(
                f"The force tracker {why}. Check the law's units, and the damper's model."
            )
        return words.item(at.DUTY) * self._drive_per_duty, words.item(at.WANTED) * self._n

    def watch(self, stroke_mm: float, drive: float) -> None:
        """Follow the motion and the coil through a sample whose drive is set by someone else."""
        self._row[0] = _counts(stroke_mm / self._mm)
        self._row[2] = round(at.UNIT * drive / self.model.max_drive)
        self._watch()


def _counts(value: float) -> int:
    return round(min(max(value, -COUNT_LIMIT), COUNT_LIMIT - 1))
