"""RLS, LMS and Projection side by side on any regressor, in either arithmetic."""

from abc import ABC, abstractmethod
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from mrdamper.arrays import Floats, Int32s
from mrdamper.errors import InputError
from mrdamper.estimators import float_kernels, patches
from mrdamper.estimators.fixed_point import new_state, run_kernels
from mrdamper.estimators.paper import PaperRegressor
from mrdamper.estimators.reported_theta import raw_theta
from mrdamper.estimators.settings import METHODS, Arithmetic, EstimatorSettings
from mrdamper.toolchain.host_code import compile_for_host
from mrdamper_core import state as at
from mrdamper_core.arithmetic import LIMIT


class Estimators(ABC):
    """Make one with `new_estimators`. Set `frozen` to predict without learning."""

    frozen = False

    def __init__(self, terms: int) -> None:
        self._terms = terms

    def run(self, regressors: ArrayLike, targets: ArrayLike) -> dict[str, Floats]:
        """Predict each target, and then learn from it.

        Args:
            regressors: A row of terms for each sample.
            targets: The measured value for each row.

        Returns:
            The predictions of "rls", "lms" and "projection", in the targets' unit.

        Example:
            >>> rows = np.random.default_rng(0).standard_normal((500, 2))
            >>> mrdamper.new_estimators(2).run(rows, rows @ [1, 2])["rls"].shape
            (500,)
        """
        rows = np.ascontiguousarray(regressors, dtype=np.float64)
        wanted = np.ascontiguousarray(targets, dtype=np.float64)
        if wanted.ndim != 1 or rows.shape != (len(wanted), self._terms):
            raise InputError(
                f"Give a row of {self._terms} terms for each target, not {rows.shape}."
            )
        if not (np.isfinite(rows).all() and np.isfinite(wanted).all()):
            raise InputError("Regressors and targets must be finite. Leave such samples out.")
        predictions = self.advance(rows, wanted, np.ones(len(wanted), dtype=np.int32))
        return dict(zip(METHODS, predictions.T, strict=True))

    def update(self, regressor: ArrayLike, target: float) -> dict[str, float]:
        """Predict one target, and then learn from it.

        Args:
            regressor: The sample's terms.
            target: Its measured value.

        Returns:
            The prediction of "rls", "lms" and "projection", in the target's unit.

        Example:
            >>> mrdamper.new_estimators(2, start=[1, 2]).update([10, 100], 205)["rls"]
            210.0
        """
        predictions = self.run(np.asarray(regressor)[None], [target])
        return {method: float(values[0]) for method, values in predictions.items()}

    @property
    def theta(self) -> dict[str, Floats]:
        return {method: self.theta_of(estimator) for estimator, method in enumerate(METHODS)}

    @property
    @abstractmethod
    def saturations(self) -> int:
        """How often an estimator has left its range, and started again."""

    @abstractmethod
    def advance(self, regressors: Floats, targets: Floats, moving: Int32s) -> Floats:
        """`run` without its checks, and told when the damper moves. A column for each method."""

    @abstractmethod
    def theta_of(self, estimator: int) -> Floats: ...


def check_arithmetic(arithmetic: str) -> None:
    if arithmetic not in ("float", "fixed"):
        raise InputError(f"There is no arithmetic {arithmetic!r}. Choose float or fixed.")


def new_estimators(
    terms: int,
    settings: EstimatorSettings | None = None,
    *,
    arithmetic: Arithmetic = "float",
    start: ArrayLike | None = None,
    scales: ArrayLike | None = None,
    handover: bool = True,
) -> Estimators:
    """Make RLS, LMS and Projection estimators for a regressor of your own.

    Args:
        terms: How many terms the regressor has.
        settings: The gains.
        arithmetic: "float" for float64, or "fixed" for the board's 32-bit integers. Those need
            `scales`, and take up to 16 terms, and values up to 8 times their scale.
        start: The first θ. By default, zeros.
        scales: The expected peak of each term and then of the target, in their own units, or one
            number for all. LMS and Projection divide a term by twice this, or by twice its true
            peak if that is larger.
        handover: Give LMS and Projection the θ that RLS has after 100 samples.

    Returns:
        The `Estimators`.

    Example:
        >>> rows = np.random.default_rng(0).standard_normal((500, 3))
        >>> estimators = mrdamper.new_estimators(3)
        >>> predicted = estimators.run(rows, rows @ [1, 2, 3])
        >>> estimators.theta["rls"].round(3)
        array([1., 2., 3.])
    """
    check_arithmetic(arithmetic)
    if terms < 1:
        raise InputError("A regressor needs at least one term.")
    settings = replace(settings or EstimatorSettings(), regressor="paper")
    theta = np.zeros(terms) if start is None else patches.checked_theta(start, terms)
    peaks = np.asarray(1e-100 if scales is None else scales, dtype=np.float64)
    if peaks.shape not in ((), (terms + 1,)) or not (np.isfinite(peaks) & (peaks > 0)).all():
        raise InputError(f"Give one scale above 0, or {terms + 1}: each term's, then the target's.")
    peaks = np.full(terms + 1, peaks)
    reseed_samples = patches.RESEED_SAMPLES if handover else 0
    if arithmetic == "float":
        return FloatEstimators(settings, theta, peaks, reseed_samples)
    if scales is None or terms > at.MAX_TERMS:
        raise InputError(f"Fixed point needs scales, and at most {at.MAX_TERMS} terms. Use float.")
    return _FixedEstimators(settings, theta, peaks, reseed_samples)


def detect_motion(displacement: Floats, band: float, rest_samples: int, state: Floats) -> Int32s:
    """1 until `rest_samples` after the last travel beyond `band`. `state` is carried on."""
    moving = np.empty(len(displacement), dtype=np.int32)
    follow = compile_for_host(float_kernels.follow_travel)
    follow(len(moving), np.ascontiguousarray(displacement), band, rest_samples, state, moving)
    return moving


class FloatEstimators(Estimators):
    """`smallest_peaks` has each term's, and then the target's."""

    def __init__(
        self,
        settings: EstimatorSettings,
        start: Floats,
        smallest_peaks: Floats,
        reseed_samples: int,
        floor_bits: int = PaperRegressor.floor_bits,
        rest_floor_bits: int = PaperRegressor.rest_floor_bits,
    ) -> None:
        super().__init__(len(start))
        shift = patches.input_shift(settings.forgetting_factor)
        self._state = float_kernels.State.new(start, smallest_peaks)
        self._settings = float_kernels.Settings(
            forgetting=float(settings.forgetting_factor),
            lms_gain=float(settings.lms_gain),
            projection_gain=float(settings.projection_gain),
            projection_alpha=float(settings.projection_alpha),
            floor=2.0 ** (shift - floor_bits),
            rest_floor=2.0**-rest_floor_bits,
            reseed_samples=reseed_samples,
            keeps_start=bool(start.any()),
            recovery_samples=patches.recovery_samples(settings),
        )

    @property
    def saturations(self) -> int:
        return int(self._state.counters[float_kernels.RESTARTS])

    def advance(self, regressors: Floats, targets: Floats, moving: Int32s) -> Floats:
        predictions = np.empty((len(targets), len(METHODS)))
        rows = np.ascontiguousarray(regressors), np.ascontiguousarray(targets), moving
        run = compile_for_host(float_kernels.run_float)
        run(self._settings, self._state, len(targets), *rows, bool(self.frozen), predictions)
        return predictions

    def theta_of(self, estimator: int) -> Floats:
        theta: Floats = getattr(self._state, METHODS[estimator]).copy()
        return theta


class _FixedEstimators(Estimators):
    _COUNTS_AT_SCALE = 1 << 20

    def __init__(
        self, settings: EstimatorSettings, start: Floats, scales: Floats, reseed_samples: int
    ) -> None:
        super().__init__(len(start))
        self._per_count = scales / self._COUNTS_AT_SCALE
        self._theta_per_raw = self._per_count[-1] / self._per_count[:-1]
        self._state = new_state()
        self._start = start
        peaks = np.full(len(start), float(self._COUNTS_AT_SCALE))
        setup = [
            (at.TERMS, [len(start)]),
            (at.RESEED_SAMPLES, [reseed_samples]),
            *patches.smallest_ranges(peaks, self._COUNTS_AT_SCALE),
            *patches.start_theta(start / self._theta_per_raw),
            *patches.gains(settings),
        ]
        patches.apply(setup, self._state)

    @property
    def saturations(self) -> int:
        return int(self._state[at.SATURATIONS])

    def advance(self, regressors: Floats, targets: Floats, moving: Int32s) -> Floats:
        counts = np.rint(np.column_stack([regressors, targets]) / self._per_count)
        if np.abs(counts).max(initial=0) > LIMIT >> 6:
            raise InputError("A value is more than 8 times its scale. Give larger scales.")
        patches.apply(patches.freeze(self.frozen), self._state)
        rows = np.column_stack([counts, moving]).astype(np.int32)
        predictions, _ = run_kernels(self._state, rows, self._terms)
        scaled: Floats = predictions * (self._per_count[-1] / 2**at.PREDICTION_BITS)
        return scaled

    def theta_of(self, estimator: int) -> Floats:
        if self._state[at.REQUESTS]:
            return self._start.copy()
        raw = raw_theta(self._state[at.REPORT :], estimator, self._terms)
        return np.asarray(raw * self._theta_per_raw)
