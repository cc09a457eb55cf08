"""What a user should know about a fit, and whether its predictions can be trusted.

Trust is withdrawn only from a model that would mislead. Ordinary scatter and a poor block or two
are stated, and stay with the model.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from mrdamper.analysis.fitting.blocks import LEAST_CYCLES, JudgedBlock
from mrdamper.analysis.fitting.uncertainty import Estimate
from mrdamper.messages import option
from mrdamper.models.damper import DamperModel, worded
from mrdamper.models.model import Model
from mrdamper.records.direction import damping_correlation, is_reversed
from mrdamper.records.drive_levels import level_groups
from mrdamper.records.excerpts import cycles_in
from mrdamper.records.faults import Fault
from mrdamper.records.labels import drive_text
from mrdamper.records.noise import is_signal
from mrdamper.records.record import Record
from mrdamper.scores import POOR_ERROR_PERCENT
from mrdamper.tables import number_text
from mrdamper.warning import CodedWarning

#: The standard deviation of ln strength among blocks at one drive. Days differ by 10 to 20%, and
#: two blocks that are a quarter apart have 0.2.
_WIDE_SCATTER, _CLASHING_SCATTER = 0.12, 0.2
#: A model misleads at a drive if it misses the middle one of its blocks by this much.
_MISLEADING_PERCENT = 50
#: Of the least faulty block at one drive. Clipping takes the very ones that set the yield force.
_MOST_CLIPPED, _MOST_LOST = 0.25, 0.75
_FEW_LEVELS, _A_LEVELS_SHARE = 4, 0.15
_LEAST_RESPONSE = 0.03
#: The stroke's amplitude, in multiples of the travel over which the force builds up.
_NEVER_YIELDS = 0.5
_MOST_NAMED = 4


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
            "The held-out force is constant, so it gives no score. Cut it off with "
            f"{option('to')}.",
        )
    elif holdout_error_percent > min(2 * error_percent + 5, POOR_ERROR_PERCENT):
        yield CodedWarning(
            "poor-holdout",
            f"The model misses the held-out part by {holdout_error_percent:.0f}%, against "
            f"{error_percent:.0f}% where it learnt. The motion, drive or temperature differs "
            "there; fit a record that covers it.",
            withdraws_trust=holdout_error_percent > POOR_ERROR_PERCENT,
        )


def about_parameters(
    model: Model, estimates: Sequence[Estimate], converged: bool
) -> Iterator[CodedWarning]:
    if vague := [each.name for each in estimates if each.status == "not determined"]:
        yield CodedWarning(
            "not-determined",
            f"Not determined by these records: {', '.join(vague)}. Other values predict them as "
            "well. Add other amplitudes, frequencies or drives, or fix these with "
            f"{option('fix')}.",
        )
    if pinned := held_back(model, estimates):
        yield CodedWarning(
            "at-bound",
            f"At a bound: {', '.join(pinned)}. The bound sets these values, not the records; "
            f"{option('bound')} moves it.",
        )
    if not converged:
        yield CodedWarning(
            "not-converged", "The search had not quite converged. Try a simpler model."
        )


def held_back(model: Model, estimates: Sequence[Estimate]) -> list[str]:
    """Those at a bound that could be moved. No bound goes past a limit of the equations."""
    limits = {parameter.name: parameter.limits for parameter in model.parameters}
    return [
        each.name
        for each in estimates
        if each.status == "at bound" and not np.isclose(each.value, limits.get(each.name, ())).any()
    ]


def about_hardening(bouc_wen: DamperModel, stroke_mm: float) -> Iterator[CodedWarning]:
    """A fit that wants β + γ ≤ 0 runs off toward an element that never yields."""
    values = bouc_wen.parameters
    if values.get("sigma", 0) > 1 and values["rho"] * stroke_mm < _NEVER_YIELDS:
        yield CodedWarning(
            "hardening",
            "The loop does not level off, and may harden. That is Bouc-Wen with beta + gamma <= 0, "
            "which the normalised form leaves out, so the constants only imitate it.",
        )


def about_motion(runs: Sequence[Record]) -> Iterator[CodedWarning]:
    moving = [run for run in runs if is_signal(run.displacement_mm)]
    if sum(map(cycles_in, moving)) < LEAST_CYCLES:
        yield CodedWarning(
            "less-than-a-cycle",
            "The motion covers less than one cycle, which cannot tell friction from the force "
            "offset. Fit a longer record.",
            withdraws_trust=True,
        )
    for run in moving:
        if is_reversed(damping_correlation(run.displacement_mm, run.force_n)):
            yield CodedWarning(
                "sign-reversed",
                f"In {run.origin} the force aids the motion, which no damper does. One channel's "
                f"sign is reversed: flip it, as in {option('force', 'COLUMN:-1N')}.",
                withdraws_trust=True,
            )
    bare = [run.origin for run in runs if run.temperature_c is None]
    if 0 < len(bare) < len(runs):
        yield CodedWarning(
            "no-temperature",
            f"{bare[0]} has no temperature, so that of the others is not used. State one for each "
            f"file with {option('temperature_level')}.",
        )


def about_drive(model: DamperModel) -> Iterator[CodedWarning]:
    seen = model.fitted_range
    if not (seen and seen.drive and model.needs_drive and seen.drive[0] < seen.drive[1] / 2):
        return
    speed_mm_s = max(map(abs, seen.velocity_mm_s))
    weakest, strongest = (model.at_drive(drive) for drive in seen.drive)
    shares = {"yield_force": 1.0, "damping": speed_mm_s}
    if shares.keys() <= weakest.keys():
        change_n = sum(abs(strongest[name] - weakest[name]) * it for name, it in shares.items())
        if change_n < _LEAST_RESPONSE * sum(weakest[name] * it for name, it in shares.items()):
            yield CodedWarning(
                "drive-stuck",
                "The force does not respond as the drive goes from "
                f"{worded(seen.drive, model.drive_unit)}: the drive's sensor or the coil is dead "
                f"for part of the time. Check both, and the column in {option('drive')}.",
                withdraws_trust=True,
            )


def about_losses(
    model: DamperModel, faults: Sequence[Fault], blocks: Sequence[JudgedBlock]
) -> Iterator[CodedWarning]:
    """Whether what the faults have left still shows the damper at every drive."""
    levels = _by_drive(blocks, model) if faults else []
    if 1 < len(levels) <= _FEW_LEVELS and any(
        fault.channel == "drive" and fault.share > _A_LEVELS_SHARE for fault in faults
    ):
        yield CodedWarning(
            "too-much-spoilt",
            "The drive's readings contradict the force, and so few levels cannot show which of "
            "them is false. Check the drive's sensor and its range, and record again.",
            withdraws_trust=True,
        )
    for level in levels:
        lost = min(block.left_out_samples / block.samples for block in level)
        origins = {block.origin for block in level if block.left_out_samples}
        causes = [fault for fault in faults if fault.origin in origins]
        is_clipped = any(fault.kind == "clipped" for fault in causes)
        if lost > (_MOST_CLIPPED if is_clipped else _MOST_LOST):
            named = ", ".join(dict.fromkeys(fault.name for fault in causes))
            where = "" if level[0].drive is None else f" at a drive of {round(level[0].drive, 3):g}"
            yield CodedWarning(
                "too-much-spoilt",
                f"{lost:.0%} of the samples{where} are faulty ({named}), and the rest may not show "
                "the damper's full force. Record again.",
                withdraws_trust=True,
            )


def about_blocks(model: DamperModel, blocks: Sequence[JudgedBlock]) -> Iterator[CodedWarning]:
    judged = [block for block in blocks if block.verdict != "not judged"]
    if len(judged) < 2:
        return
    poor = sorted((b for b in judged if b.verdict == "poor"), key=lambda b: -b.misfit_percent)
    if poor:
        listed = [
            f"{block.name}{_at_drive(block, model)} by {number_text(block.misfit_percent)}%"
            for block in poor[:_MOST_NAMED]
        ]
        middles = [
            np.median([b.misfit_percent for b in level]) for level in _by_drive(judged, model)
        ]
        yield CodedWarning(
            "poor-blocks",
            f"The model misses {len(poor)} of the {len(judged)} blocks badly: {'; '.join(listed)}"
            f"{'; and more' if poor[_MOST_NAMED:] else ''}. Check their drive and zeros, or fit "
            "them apart if they matter most.",
            withdraws_trust=bool(max(middles) > _MISLEADING_PERCENT),
        )
    learnt = [block for block in judged if math.isfinite(block.strength)]
    yield from _about_strengths(model, learnt)
    offsets_n = [block.offset_n for block in learnt]
    if (
        learnt
        and model.fitted_range
        and np.ptp(offsets_n) > 0.075 * np.ptp(model.fitted_range.force_n)
    ):
        yield CodedWarning(
            "zeros-differ",
            f"The blocks' force zeros differ by {np.ptp(offsets_n):.3g} N. If a sensor was zeroed "
            f"during a record, give each part as a run of its own, with {option('segment')}.",
        )


def _about_strengths(model: DamperModel, blocks: Sequence[JudgedBlock]) -> Iterator[CodedWarning]:
    levels = [sorted(level, key=lambda block: block.strength) for level in _by_drive(blocks, model)]
    logs = [np.log([max(block.strength, 0.01) for block in level]) for level in levels]
    freedom = max(len(blocks) - len(levels), 1)
    scatter = math.sqrt(sum(len(each) * each.var() for each in logs) / freedom)
    if scatter > _WIDE_SCATTER:
        widest = int(np.argmax([np.ptp(each) for each in logs]))
        weakest, *_, strongest = levels[widest]
        yield CodedWarning(
            "blocks-differ",
            f"The blocks differ, and no drive explains it: the force in {weakest.name} and in "
            f"{strongest.name} is {-math.expm1(-np.ptp(logs[widest])):.0%} apart for the same "
            f"motion. If the drive changed, state it with {option('drive_level')}; otherwise fit "
            "them apart.",
            withdraws_trust=scatter > _CLASHING_SCATTER,
        )


def _by_drive(blocks: Sequence[JudgedBlock], model: DamperModel) -> list[list[JudgedBlock]]:
    """To a model of one drive, all are alike."""
    drives = [(block.drive or 0.0) * model.needs_drive for block in blocks]
    return [[blocks[at] for at in level] for level in level_groups(drives)]


def _at_drive(block: JudgedBlock, model: DamperModel) -> str:
    return "" if block.drive is None else f" ({drive_text(block.drive, model.drive_unit)})"
