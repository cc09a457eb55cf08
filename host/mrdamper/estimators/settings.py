"""What a user may choose about the estimators."""

import math
from dataclasses import dataclass
from typing import Any, Literal

from mrdamper.errors import InputError
from mrdamper.estimators.physical_constants import PhysicalConstants
from mrdamper.messages import option

METHODS = ("rls", "lms", "projection")

RegressorName = Literal["paper", "physical"]
Arithmetic = Literal["float", "fixed"]


@dataclass(frozen=True, kw_only=True)
class RegressorKind:
    """All that differs between the regressors, apart from their terms.

    One that `learns_model` has constants to tune, quantities such as the yield force, and normal
    equations to solve for a model. The board then sends its state at `snapshot_hz`, unasked.
    """

    forgetting: float
    prediction_lag: int = 0
    learns_model: bool = False
    snapshot_hz: float = 0.0


REGRESSORS: dict[RegressorName, RegressorKind] = {
    "paper": RegressorKind(forgetting=0.98),
    "physical": RegressorKind(
        forgetting=0.995, prediction_lag=1, learns_model=True, snapshot_hz=2.0
    ),
}
_GAIN_LIMITS = {
    "forgetting": (0.5, 1.0),
    "lms_gain": (0.0, 1.99),
    "projection_gain": (0.0, 1.99),
    "projection_alpha": (0.001, 100.0),
}


@dataclass(frozen=True, kw_only=True)
class EstimatorSettings:
    """The estimators' regressor and gains, for the board and for `identify` (docs/estimators.md).

    Args:
        regressor: "paper" for Kaul's terms, or "physical" for a damper's own.
        forgetting: RLS's λ, from 0.5 to 1. By default 0.98, or 0.995 with the physical regressor.
        lms_gain: LMS's gain, from 0 to 1.99.
        projection_gain: Projection's gain, from 0 to 1.99.
        projection_alpha: What Projection adds to its divisor.
        displacement_offset_mm: Taken from the displacement before the regressor sees it, in mm.
        force_offset_n: Taken from the force before the regressor sees it, in N.
        displacement_scale_mm: Each term is scaled by its recent peak. This is the least that the
            displacement's peak is taken to be, in mm.
        force_scale_n: The least that the force's peak is taken to be, in N.
        motion_threshold_mm: Less travel than this, in mm, counts as rest. By default it is 1/1024
            of the converter's span.
        physical: The physical regressor's constants, which `tune_physical` finds. By default they
            suit a stroke of a quarter of the converter's span.

    Example:
        >>> found = mrdamper.identify("run.csv", mrdamper.EstimatorSettings(forgetting=0.99))
    """

    regressor: RegressorName = "paper"
    forgetting: float | None = None
    lms_gain: float = 0.2
    projection_gain: float = 0.2
    projection_alpha: float = 0.1
    displacement_offset_mm: float = 0.0
    force_offset_n: float = 0.0
    displacement_scale_mm: float | None = None
    force_scale_n: float | None = None
    motion_threshold_mm: float | None = None
    physical: PhysicalConstants | None = None

    def __post_init__(self) -> None:
        if self.regressor not in REGRESSORS:
            raise InputError(f"There is no regressor {self.regressor!r}. Choose paper or physical.")
        for name, (low, high) in _GAIN_LIMITS.items():
            value = getattr(self, name)
            if value is not None and not low <= value <= high:
                raise InputError(f"{option(name)} must be from {low:g} to {high:g}, not {value:g}.")
        for name in ("displacement_scale_mm", "force_scale_n", "motion_threshold_mm"):
            value = getattr(self, name)
            if value is not None and not 0 < value < math.inf:
                raise InputError(f"{name} must be above 0, not {value:g}.")
        if not math.isfinite(self.displacement_offset_mm + self.force_offset_n):
            raise InputError("The estimators' offsets must be finite numbers.")

    @property
    def kind(self) -> RegressorKind:
        return REGRESSORS[self.regressor]

    @property
    def forgetting_factor(self) -> float:
        return self.kind.forgetting if self.forgetting is None else self.forgetting

    @property
    def prediction_lag(self) -> int:
        """How many samples late a board's predictions are. A central velocity needs the next."""
        return self.kind.prediction_lag

    def require_model(self, by: str = "A learnt model") -> None:
        if not self.kind.learns_model:
            raise InputError(
                f"{by} needs the physical regressor. Add {option('regressor')} physical."
            )

    @classmethod
    def from_document(cls, document: dict[str, Any]) -> "EstimatorSettings":
        fields = dict(document)
        if fields.get("physical"):
            fields["physical"] = PhysicalConstants(**fields["physical"])
        return cls(**fields)
