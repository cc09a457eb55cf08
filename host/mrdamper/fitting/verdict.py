"""What a user should know about a fit, and whether its predictions can be trusted."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.fitting.uncertainty import Estimate
from mrdamper.models.damper import DamperModel
from mrdamper.records.direction import damping_correlation, is_reversed
from mrdamper.records.drive_levels import DISTINCT_LEVEL_SHARE, drive_scale
from mrdamper.records.excerpts import cycles_in
from mrdamper.records.noise import is_signal, noise_sd
from mrdamper.records.record import Record
from mrdamper.records.scales import amplitude
from mrdamper.scores import POOR_ERROR_PERCENT
from mrdamper.warning import CodedWarning

#: Blocks at one drive whose forces differ by these shares get a warning, and are not trusted.
_BLOCKS_DIFFER, _BLOCKS_CLASH = 0.1, 0.25


def about_errors(
    error_percent: float, holdout_error_percent: float | None
) -> Iterator[CodedWarning]:
    if not error_percent <= POOR_ERROR_PERCENT:
        yield CodedWarning(
            "poor-fit",
            f"The fit is poor: it misses its own records by {error_percent:.0f}%. Check the "
            "columns, give the drive if it changed, or try another model.",
            withdraws_trust=True,
        )
    elif holdout_error_percent is None:
        return
    elif np.isnan(holdout_error_percent):
        yield CodedWarning(
            "constant-held-out-force",
            "The held-out force is constant, so it gives no score. Cut it off with --to.",
        )
    elif holdout_error_percent > min(2 * error_percent + 5, POOR_ERROR_PERCENT):
        yield CodedWarning(
            "poor-holdout",
            f"The model misses the held-out part by {holdout_error_percent:.0f}%, against "
            f"{error_percent:.0f}% where it learnt. The motion, drive or temperature differs "
            "there; fit a record that covers it.",
            withdraws_trust=holdout_error_percent > POOR_ERROR_PERCENT,
        )


def about_parameters(estimates: Sequence[Estimate]) -> Iterator[CodedWarning]:
    if vague := [each.name for each in estimates if each.status == "not determined"]:
        yield CodedWarning(
            "not-determined",
            f"Not determined by these records: {', '.join(vague)}. Other values predict them as "
            "well. Add other amplitudes, frequencies or drives, or fix these with --fix.",
        )
    if pinned := [each.name for each in estimates if each.status == "at bound"]:
        yield CodedWarning(
            "at-bound",
            f"At a bound: {', '.join(pinned)}. The bound sets these values, not the records; "
            "--bound moves it.",
        )


def about_motion(runs: Sequence[Record]) -> Iterator[CodedWarning]:
    moving = [run for run in runs if is_signal(run.displacement_mm)]
    if sum(map(cycles_in, moving)) < 0.8:
        yield CodedWarning(
            "less-than-a-cycle",
            "The motion covers less than one cycle, which cannot tell friction from the force "
            "offset. Fit a longer record.",
            withdraws_trust=True,
        )
    for run in moving:
        if is_reversed(damping_correlation(run.displacement_mm, run.force_n)):
            yield CodedWarning(
                "reversed-sign",
                f"In {run.origin} the force aids the motion, which no damper does. One channel's "
                "sign is reversed: flip it, as in --force COLUMN:-1N.",
                withdraws_trust=True,
            )
        if (noise := _velocity_noise_share(run)) > 0.15:
            yield CodedWarning(
                "noisy-velocity",
                f"In {run.origin} about {noise:.0%} of the velocity is sensor noise or too fast "
                "for the rate, which biases the damping. If it is noise, use --resample.",
            )


def about_blocks(model: DamperModel, runs: Sequence[Record]) -> Iterator[CodedWarning]:
    """Each block's force regressed on the model's: slopes and offsets should be alike."""
    lines = [
        _Line.through(block, force_n[span])
        for run in runs
        for force_n in [model.simulate(run)]
        for block, span in zip(run.blocks(), run.block_spans(), strict=True)
        if len(block) >= 30 and is_signal(block.displacement_mm) and cycles_in(block) >= 0.8
    ]
    lines = lines[:: len(lines) // 200 + 1]
    same = DISTINCT_LEVEL_SHARE * drive_scale(*runs)
    alike = [(a, b) for a, b in combinations(lines, 2) if abs(a.drive - b.drive) <= same]
    if alike:
        first, second = max(alike, key=lambda pair: _apart(pair[0].slope, pair[1].slope))
        if (apart := _apart(first.slope, second.slope)) > _BLOCKS_DIFFER:
            yield CodedWarning(
                "blocks-differ",
                f"The blocks differ, and no drive explains it: the force in {first.name} and in "
                f"{second.name} is {apart:.0%} apart for the same motion. If the drive changed, "
                "state it with --drive-level; otherwise fit them apart.",
                withdraws_trust=apart > _BLOCKS_CLASH,
            )
    offsets_n = [line.offset_n for line in lines]
    if lines and np.ptp(offsets_n) > 0.15 * max(amplitude(run.force_n) for run in runs):
        yield CodedWarning(
            "zeros-differ",
            f"The blocks' force zeros differ by {np.ptp(offsets_n):.3g} N. "
            "If the sensors were zeroed between files, add --centre.",
        )


@dataclass(frozen=True)
class _Line:
    name: str
    drive: float
    slope: float
    offset_n: float

    @classmethod
    def through(cls, block: Record, predicted_n: Floats) -> "_Line":
        centred_n = predicted_n - predicted_n.mean()
        return cls(
            f"{block.origin} from {block.start_s:.4g} s",
            0.0 if block.drive is None else float(np.mean(np.abs(block.drive))),
            float(centred_n @ block.force_n / (centred_n @ centred_n or 1)),
            float(np.mean(block.force_n - predicted_n)),
        )


def _apart(first: float, second: float) -> float:
    return abs(first - second) / (max(abs(first), abs(second)) or 1)


def _velocity_noise_share(run: Record) -> float:
    """White noise of σ gives central differences of σ/√2."""
    if len(run) < 30:
        return 0.0
    noise_mm = noise_sd(run.displacement_mm)
    return float(min(noise_mm * run.rate_hz / np.sqrt(2) / np.std(run.velocity_mm_s), 1))
