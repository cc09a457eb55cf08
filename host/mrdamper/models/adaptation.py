"""Another run or another day: the same damper, with other sensor zeros and another strength.

The strength is the factor on the model's force, less its offset, that fits a run best.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mrdamper import scores
from mrdamper.arrays import Floats, Mask
from mrdamper.errors import InputError
from mrdamper.messages import option
from mrdamper.models.damper import DamperModel, Scatter
from mrdamper.models.limits import limits_met
from mrdamper.records.drive_levels import are_distinct, drive_varies
from mrdamper.records.noise import is_signal
from mrdamper.records.record import Record
from mrdamper.records.scales import centre_of_motion_mm
from mrdamper.records.training import FEWEST_SAMPLES, run_in_samples

#: The model must explain this share of the force's variance, or its strength is a guess.
_LEAST_EXPLAINED = 0.5
#: A gain, an exponent and saturation let the drive's law pass through this many levels.
_LEVELS_FITTED = 4


@dataclass(frozen=True, eq=False, kw_only=True)
class RunScore:
    """`predicted_n` takes the zeros alone from the run, and `shaped_n` the strength too."""

    error_percent: float
    strength: float
    shape_error_percent: float
    predicted_n: Floats
    shaped_n: Floats
    warnings: tuple[str, ...]


def best_line(model_n: Floats, measured_n: Floats) -> tuple[float, float]:
    """The strength and the offset that bring `model_n` nearest to `measured_n`."""
    varying_n = model_n - model_n.mean()
    squares = float(varying_n @ varying_n)
    strength = float(varying_n @ measured_n) / squares if squares else math.nan
    return strength, float(measured_n.mean() - strength * model_n.mean())


def validate_run(model: DamperModel, record: Record) -> RunScore:
    """How well `model` predicts a run that it never saw, with strength and shape apart."""
    if not record.has_force:
        raise InputError(
            f"{record.origin} has no force to score. Name its column with {option('force')}."
        )
    model = _centred(model, record)
    model_n = model.simulate(record)
    strength, offset_n = best_line(model_n, record.force_n)
    predicted_n = model_n + np.mean(record.force_n - model_n)
    shaped_n = strength * model_n + offset_n
    return RunScore(
        error_percent=scores.error_percent(predicted_n, record.force_n),
        strength=strength,
        shape_error_percent=scores.error_percent(shaped_n, record.force_n),
        predicted_n=predicted_n,
        shaped_n=shaped_n,
        warnings=tuple(limits_met(replace(model, warnings=()), record)),
    )


def adapt(model: DamperModel, record: Record, seconds: float) -> tuple[DamperModel, float, int]:
    """The model with the zeros and strength of the first `seconds`, that strength, and a count
    of those samples.
    """
    if not record.has_force:
        raise InputError(f"{option('adapt')} needs a measured force, and {record.origin} has none.")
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
    model = _centred(model, first)
    kept = settled_samples(first)
    model_n, measured_n = model.simulate(first)[kept], first.force_n[kept]
    strength, offset_n = best_line(model_n, measured_n)
    explained = np.var(strength * model_n) / (np.var(measured_n) or math.inf)
    if not (strength > 0 and explained >= _LEAST_EXPLAINED):
        raise InputError(
            f"The model does not follow the force in the first {seconds:g} s of {record.origin}, "
            f"so they give no strength. Raise {option('adapt')}, or check the force's sign and "
            "the drive."
        )
    return replace(model.scaled(strength), force_offset_n=offset_n), strength, samples


def settled_samples(record: Record) -> Mask:
    """Those that a fit would score: past each run-in, and short of a run's one-sided end."""
    kept = np.zeros(len(record), dtype=bool)
    for run, span in zip(record.segments(), record.segment_spans(), strict=True):
        kept[span.start + run_in_samples(run) : span.stop - 1] = True
    return kept


def scatter_of(
    model: DamperModel,
    runs: Sequence[Record],
    predicted_n: Sequence[Floats] | None = None,
    kept: Sequence[Mask] | None = None,
) -> Scatter | None:
    """Of the `runs` that `model` was fitted to, or None if the fit could follow every one of them.

    `predicted_n` are the model's forces, if at hand, and `kept` the samples that it learnt.
    """
    lines, counted = [], []
    for at, run in enumerate(runs):
        learnt = settled_samples(run) & (True if kept is None else kept[at])
        if learnt.sum() >= FEWEST_SAMPLES and is_signal(run.displacement_mm[learnt]):
            force_n = model.simulate(run) if predicted_n is None else predicted_n[at]
            offset_n = model.force_offset_n
            lines.append(best_line(force_n[learnt] - offset_n, run.force_n[learnt] - offset_n))
            counted.append(run)
    return scatter_of_lines(model, lines, counted)


def scatter_of_lines(
    model: DamperModel, lines: Sequence[tuple[float, float]], runs: Sequence[Record]
) -> Scatter | None:
    """From each run's `best_line`, with the model's offset taken from both forces."""
    freedom = len(runs) - _strengths_fitted(model, runs)
    if freedom < 1 or not np.isfinite(lines).all():
        return None
    strengths, offsets_n = np.transpose(lines)
    return Scatter(
        strength=math.sqrt(np.sum((strengths - 1) ** 2) / freedom),
        offset_n=math.sqrt(np.sum(offsets_n**2) / (len(runs) - 1)),
        runs=len(runs),
        degrees_of_freedom=freedom,
    )


def _strengths_fitted(model: DamperModel, runs: Sequence[Record]) -> int:
    """How many of the runs' strengths the fit could take for an effect of drive or temperature."""
    levels: list[float] = []
    for run in runs if model.needs_drive else ():
        if run.drive is not None and not drive_varies(run.drive):
            level = abs(float(run.drive.mean()))
            levels += [level] if all(are_distinct(level, other) for other in levels) else []
    return min(max(len(levels), 1), _LEVELS_FITTED) + model.needs_temperature


def _centred(model: DamperModel, record: Record) -> DamperModel:
    return replace(model, reference_position_mm=centre_of_motion_mm([record]), force_offset_n=0.0)
