"""Runs a damper's model through another record, and says how far the result can be believed."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from mrdamper.arrays import Floats, Mask
from mrdamper.display import Displayed
from mrdamper.errors import InputError
from mrdamper.io.read import RecordLike, read_record
from mrdamper.messages import option
from mrdamper.models.damper import DamperModel
from mrdamper.models.smoothing import smoothing_for
from mrdamper.models.validity import check_only_drive, is_off_centre, limits_met
from mrdamper.records.noise import is_signal, noise_sd
from mrdamper.records.record import Record
from mrdamper.records.scales import centre_of_motion_mm
from mrdamper.records.training import (
    FEWEST_SAMPLES,
    drives_under_motion,
    settled_samples,
    without_untested_rests,
)
from mrdamper.scores import POOR_ERROR_PERCENT, Score
from mrdamper.warning import CodedWarning, is_trusted

#: Beyond this factor either way, a strength is more than a damper changes by between days.
_USUAL_STRENGTH = 1.5
_NOTABLE_NOISE_SHARE = 0.05  # of the force's spread
_NOISE_SAMPLES = 20_000
#: An error this small needs no explaining.
_SLIGHT_ERROR_PERCENT = 2
#: The model must explain half of the force's variance, or its strength is a guess.
_MOST_SHAPE_ERROR_PERCENT = 70.7


@dataclass(frozen=True, eq=False, kw_only=True)
class Prediction(Displayed):
    """A free run through `record`, scored from `first_scored` on. With no force, scores are NaN.

    `model` has the zeros and the `strength` that were used. `band_n` is a posterior's 90% band, low
    then high, and `band_covers` says what is in it. `notes` say what was taken from the record.
    """

    predicted_n: Floats = field(repr=False)
    model: DamperModel
    record: Record = field(repr=False)
    strength: float | None = field(default=None, repr=False)
    first_scored: int = field(default=0, repr=False)
    band_n: tuple[Floats, Floats] | None = field(default=None, repr=False)
    band_covers: str = field(default="", repr=False)
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    _figure = "models.prediction_figure"

    @cached_property
    def _scored(self) -> Mask:
        fitted = self.model.fitted_range
        known = without_untested_rests(self.record, fitted.drive if fitted else None)
        scored = known | ~known[self.first_scored :].any()  # A log of one rest is scored whole.
        scored[: self.first_scored] = False
        return scored

    @property
    def within_band(self) -> Mask:
        low_n, high_n = self.band_n or (self.predicted_n, self.predicted_n)
        return (low_n <= self.record.force_n) & (self.record.force_n <= high_n)

    @property
    def coverage_90(self) -> float | None:
        """The share of the scored measurements that lie within the band."""
        is_known = self.band_n and self.record.has_force
        return float(self.within_band[self._scored].mean()) if is_known else None

    @cached_property
    def score(self) -> Score:
        return Score.of(self.predicted_n[self._scored], self.record.force_n[self._scored])

    @property
    def rmse_n(self) -> float:
        return self.score.rmse_n

    @property
    def error_percent(self) -> float:
        return self.score.error_percent

    def _computed(self) -> dict[str, Any]:
        optional = {
            "strength": self.strength,
            "coverage_90": self.coverage_90,
            "band_covers": self.band_covers or None,
        }
        return {
            "model": self.model.name,
            "trusted": is_trusted(self.warnings),
            "samples": len(self.record),
            "scored_samples": int(self._scored.sum()),
            "rmse_n": self.rmse_n,
            "error_percent": self.error_percent,
            "lowest_n": float(self.predicted_n.min()),
            "highest_n": float(self.predicted_n.max()),
            "reference_position_mm": self.model.reference_position_mm,
            "force_offset_n": self.model.force_offset_n,
        } | {key: value for key, value in optional.items() if value is not None}

    def summary(self) -> str:
        lines = [
            "{model}, {samples} samples: the force runs from {lowest_n:.4g} to {highest_n:.4g} N."
        ]
        if self.strength is not None:
            lines.append(
                f"The first {self.first_scored} samples give a strength of {self.strength:.3f}, "
                "and are not scored."
            )
        if self.record.has_force:
            lines.append(
                "Free-run error: {rmse_n:.4g} N RMS, {error_percent:.3g}% of the force's spread."
            )
        if self.coverage_90 is not None:
            lines.append("The 90% band holds {coverage_90:.1%} of the measured samples.")
        if self.band_covers:
            lines.append("{band_covers}")
        return "\n".join([*self.notes, "\n".join(lines).format_map(self._computed())])

    def columns(self) -> dict[str, Floats]:
        columns = {
            "time (s)": self.record.time_s,
            "force (N)": self.record.force_n,
            "predicted (N)": self.predicted_n,
        }
        if self.band_n:
            columns["low 90 (N)"], columns["high 90 (N)"] = self.band_n
        return columns


def predict(
    model: DamperModel,
    record: RecordLike,
    *,
    centre: bool | None = None,
    adapt_s: float | None = None,
) -> Prediction:
    """Simulate a record's force from its motion, drive and temperature alone.

    If the record's sensor is noisier than the fit's, the motion is filtered first. A model that was
    fitted at one drive refuses a record at another.

    Args:
        model: The damper's model.
        record: A `Record`, a file or a DataFrame. It need not have a force.
        centre: Whether the sensors were zeroed anew. The reference position is then the middle of
            the motion, and the force's zero is the mean difference from the measured force. By
            default that is done if the zeros have plainly moved.
        adapt_s: Take the zeros and the strength from this first part, in s, and score the rest.

    Returns:
        A `Prediction`, with `predicted_n` in N, and its `rmse_n` and `error_percent`.

    Example:
        >>> mrdamper.predict(mrdamper.spencer_1997(), "run.csv").error_percent < 1
        True
    """
    record = read_record(record, need_force=adapt_s is not None)
    for drive in drives_under_motion([record]):
        check_only_drive(model, drive, record.drive_unit, record.origin)
    model, notes = _for_its_noise(model, record)
    if adapt_s is not None:
        found = _adapted(model, record, adapt_s)
    else:
        found = Prediction(predicted_n=model.simulate(record), model=model, record=record)
        if centre or (centre is None and _zeros_have_moved(found)):
            found = centred(model, record)
    if (taken := _zeros_in_words(found.model)) != (own := _zeros_in_words(model)):
        notes += (f"{record.origin}: took the sensors' zeros from it, {taken}, in place of {own}.",)
    warnings = (*record.warnings, *limits_met(found.model, record), *_error_warnings(found))
    return replace(found, notes=notes, warnings=warnings)


def _zeros_in_words(model: DamperModel) -> str:
    return f"{model.reference_position_mm:.4g} mm and {model.force_offset_n:.4g} N"


def _zeros_have_moved(found: Prediction) -> bool:
    """The motion lies to one side of the fitted range, or most of the error is steady."""
    score = found.score
    is_steady = (score.model_mean_n - score.measured_mean_n) ** 2 > score.rmse_n**2 / 2
    return (is_steady and score.error_percent > _SLIGHT_ERROR_PERCENT) or is_off_centre(
        found.model, found.record
    )


def centred(model: DamperModel, record: Record) -> Prediction:
    """With the record's own sensor zeros, and no warnings."""
    model = replace(model, reference_position_mm=centre_of_motion_mm([record]))
    predicted_n = model.simulate(record)
    score = Prediction(predicted_n=predicted_n, model=model, record=record).score
    shift_n = score.measured_mean_n - score.model_mean_n if record.has_force else 0.0
    model = replace(model, force_offset_n=model.force_offset_n + shift_n)
    return Prediction(predicted_n=predicted_n + shift_n, model=model, record=record)


def _adapted(model: DamperModel, record: Record, seconds: float) -> Prediction:
    """With the zeros and the strength of the first `seconds`."""
    elapsed_s = record.time_s - record.start_s
    samples = int(np.searchsorted(elapsed_s, seconds - 0.5 / record.rate_hz))
    if not (math.isfinite(seconds) and FEWEST_SAMPLES <= samples <= len(record) - 2):
        raise InputError(
            f"{option('adapt')} {seconds:g} must take at least {FEWEST_SAMPLES} samples of "
            f"{record.origin}, and leave some of its {elapsed_s[-1]:.4g} s to score."
        )
    first = record.cut(0, samples)
    if not is_signal(first.displacement_mm):
        raise InputError(
            f"The damper is at rest in the first {seconds:g} s of {record.origin}, which cannot "
            f"show its strength. Raise {option('adapt')} until it takes in a cycle of motion."
        )
    model = replace(model, reference_position_mm=centre_of_motion_mm([first]), force_offset_n=0.0)
    kept = settled_samples(first)
    score = Score.of(model.simulate(first)[kept], first.force_n[kept])
    if not (score.strength > 0 and score.shape_error_percent <= _MOST_SHAPE_ERROR_PERCENT):
        raise InputError(
            f"The model does not follow the force in the first {seconds:g} s of {record.origin}, "
            f"so they give no strength. Raise {option('adapt')}, or check the force's sign and "
            "the drive."
        )
    model = replace(model.scaled(score.strength), force_offset_n=score.offset_n)
    return Prediction(
        predicted_n=model.simulate(record),
        model=model,
        record=record,
        strength=score.strength,
        first_scored=samples,
    )


def _for_its_noise(model: DamperModel, record: Record) -> tuple[DamperModel, tuple[str, ...]]:
    """The model with a filter that suits the record's sensor, and a note if that is a new one."""
    first = record.cut(0, min(len(record), _NOISE_SAMPLES))
    needed, own = smoothing_for([first]), model.smoothing
    if not needed or (own and (own.looks_ahead or needed.noise_mm < 2 * own.noise_mm)):
        return model, ()
    filtered = replace(model, smoothing=replace(needed, looks_ahead=True))
    noisy_n = model.simulate(first)
    if noise_sd(noisy_n - filtered.simulate(first)) <= _NOTABLE_NOISE_SHARE * noisy_n.std():
        return model, ()
    return filtered, (f"{record.origin} is noisier than the fit's records. {needed.in_words()}",)


def _error_warnings(found: Prediction) -> Iterator[CodedWarning]:
    if found.strength and not 1 / _USUAL_STRENGTH < found.strength < _USUAL_STRENGTH:
        yield CodedWarning(
            "unusual-strength",
            f"A strength of {found.strength:.3g} is far more than a damper changes by between "
            "days. Check the force's unit and the drive.",
        )
    if found.error_percent > POOR_ERROR_PERCENT:
        yield CodedWarning(
            "poor-prediction",
            f"The model misses this record by {found.error_percent:.0f}%. "
            "Check its units, sign and drive.",
            withdraws_trust=True,
        )
