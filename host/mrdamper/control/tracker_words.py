"""The force tracker's whole state at the start, as the board's words."""

import math

import numpy as np
from scipy import linalg

from mrdamper.arrays import Int32s
from mrdamper.control.law import Law
from mrdamper.control.model_words import (
    COEFFICIENT_BITS,
    model_words,
    put,
    put_look_ahead,
    put_sharpness,
)
from mrdamper.control.tracker_model import RESISTING, TrackerModel, Units
from mrdamper.errors import InputError
from mrdamper.estimators.front_end import FrontEnd
from mrdamper_core import control_state as at
from mrdamper_core.arithmetic import LIMIT
from mrdamper_core.control_model import TO_FINE
from mrdamper_core.control_state import UNIT
from mrdamper_core.controller import OFFSET_BITS

LOWEST_RATE_HZ, HIGHEST_RATE_HZ = 200, 1000

#: ε, as a share of the force that the coil usually adds.
_LEAST_ACTIVE_SHARE = 0.12
#: Where the coil has little effect, its level fades in this time.
_FADING_S = 0.015
_ADAPTATION_S = 0.2
#: The most energy that may be saved up for a burst, as a time at the maximum.
_BURST_S = 1.0


def control_words(
    model: TrackerModel,
    law: Law | None,
    front: FrontEnd,
    *,
    delay_s: float,
    max_duty: int,
    max_power_percent: float | None = None,
) -> Int32s:
    """The controller's whole state at the start. With no `law`, it follows a streamed force."""
    is_steady = law is not None and law.is_steady
    law = law or Law(rate_hz=front.rate_hz)
    check_rate(law, front.rate_hz)
    units = Units(model.motion, model.force_n, front)
    words = model_words(model.motion, model.shape, units, front, delay_s)
    put_look_ahead(words, model.motion, model.shape, units)
    if law.friction_n:
        put_sharpness(words, at.SLIDING_SHARPNESS, units.velocity_mm_s / law.friction_velocity_mm_s)
    _put_coefficients(words, model, law, units)
    if len(law.outputs):
        _put_filter(words, law, units)

    per_n = UNIT / units.force_n
    words[at.STRENGTH] = 1 << at.STRENGTH_BITS
    words[at.OFFSET] = round(np.clip(model.offset_n * per_n, -(2**20), 2**20)) << OFFSET_BITS
    least_n = _LEAST_ACTIVE_SHARE * model.active_force_n
    words[at.LEAST_ACTIVE_FORCE] = min(round(abs(per_n) * least_n), UNIT)
    words[at.KEPT_LEVEL] = round(UNIT * math.exp(-1 / (_FADING_S * front.rate_hz)))
    words[at.USUAL_FORCE] = round(abs(per_n) * model.force_n / 2)
    words[at.ADAPTATION] = round(UNIT / (_ADAPTATION_S * front.rate_hz))
    words[at.MAX_DUTY] = max_duty
    words[at.MEAN_POWER] = int(UNIT * checked_power_percent(max_power_percent) / 100)
    words[at.SUSTAINED_SHARE] = math.isqrt(UNIT * int(words[at.MEAN_POWER]))
    words[at.MOST_CREDIT] = round(UNIT * _BURST_S * front.rate_hz)
    share = np.array([least_share(law, model.max_drive, max_power_percent)])
    put(words, at.LEAST_SHARE, UNIT * np.append(share, model.shape.level_at(share)))
    if is_steady:
        words[at.REST_SAMPLES] = 0
    return words


def check_rate(law: Law | None, rate_hz: float) -> None:
    if not LOWEST_RATE_HZ <= rate_hz <= HIGHEST_RATE_HZ:
        raise InputError(
            f"Control needs {LOWEST_RATE_HZ} to {HIGHEST_RATE_HZ} samples a second, not "
            f"{rate_hz:g}. Use 500."
        )
    if law and len(law.outputs) and not math.isclose(law.rate_hz, rate_hz, rel_tol=0.01):
        raise InputError(
            f"The law's filter was designed for {law.rate_hz:g} Hz, and the board samples at "
            f"{rate_hz:g} Hz. Design it for that rate."
        )


def checked_power_percent(percent: float | None) -> float:
    if percent is not None and not 1 <= percent <= 100:
        raise InputError(f"The limit on the coil's mean power is 1 to 100%, not {percent:g}%.")
    return 100.0 if percent is None else percent


def least_share(law: Law, max_drive: float, max_power_percent: float | None) -> float:
    """The law's least drive over `max_drive`. One that the limits forbid is refused."""
    most = max_drive * math.sqrt(checked_power_percent(max_power_percent) / 100)
    if law.least_drive > 1.001 * most:  # The coil's maximum is rounded to a whole duty.
        raise InputError(
            f"The law's least drive is {law.least_drive:.4g}, and the limits on the drive and the "
            f"power allow {most:.4g}. Lower it, or raise them."
        )
    return min(law.least_drive, most) / max_drive


def _put_coefficients(words: Int32s, model: TrackerModel, law: Law, units: Units) -> None:
    # To a reversed sensor, compression is positive.
    sides = slice(None, None, int(units.sign))
    positive, negative = model.passive[sides]
    wanted = [law.damping_n_s_mm, law.stiffness_n_mm, 0, 0, 0, 0, law.friction_n]
    forces = np.array([wanted, [*negative, 0], [*model.active, 0], [*(positive - negative), 0]])
    per_n = 2**COEFFICIENT_BITS / units.force_n
    coefficients = forces * units.terms * per_n
    if np.abs(coefficients[0]).max() >= LIMIT:
        raise InputError(
            f"The law ({law.describe()}) asks for some 30 times the {model.force_n:.3g} N that "
            "this damper gives, or more. Check its units: N, mm and s."
        )
    if np.abs(coefficients).max() >= LIMIT:
        raise InputError(
            f"The damper works {model.motion.centre_mm:.4g} mm from the displacement's zero, which "
            "is too far for so short a stroke. Set the zero at its middle: `mrdamper calibrate`."
        )
    put(words, at.COEFFICIENTS, coefficients[:-1].ravel())
    put(words, at.USED_TERMS, [len(np.trim_zeros(row, "b")) for row in coefficients[:-1]])
    put(words, at.POSITIVE_COEFFICIENTS, coefficients[-1, RESISTING])
    put(words, at.YIELD_FORCES, np.clip(model.yield_n[sides] * units.sign * per_n, -LIMIT, LIMIT))


def _put_filter(words: Int32s, law: Law, units: Units) -> None:
    """In input-normal form: the states are whitened by their controllability Gramian."""
    transition, basis = linalg.matrix_balance(law.transition, permute=False)
    inputs = np.linalg.solve(basis, law.inputs) * [units.position_mm, units.force_n]
    driven = inputs @ inputs.T
    # A little noise on every state keeps the Gramian definite where the inputs miss one.
    sizes = np.diag(linalg.solve_discrete_lyapunov(transition, driven))
    noise = 1e-12 * np.diag(np.where(sizes > 0, sizes, 1.0))
    root = np.linalg.cholesky(linalg.solve_discrete_lyapunov(transition, driven + noise))
    states = len(root)
    matrix = np.zeros((states, at.LAW_COLUMNS))
    matrix[:, : at.LAW_INPUTS + states] = np.linalg.solve(
        root, np.hstack([inputs, transition @ root])
    )
    outputs = law.outputs @ basis @ root / units.force_n
    exponent = math.frexp(np.abs(outputs).max())[1]
    words[at.LAW_STATES] = states
    words[at.LAW_SHIFT] = exponent - TO_FINE
    put(words, at.LAW_OUTPUT, outputs * 2.0 ** (COEFFICIENT_BITS - exponent))
    put(words, at.LAW_MATRIX, np.clip(matrix, -1, 1).ravel() * 2**COEFFICIENT_BITS)
