"""What a reader should conclude from a test, in a few plain sentences."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from mrdamper.analysis.campaign.campaign import has_two_drives
from mrdamper.analysis.comparison.result import REGRESSORS, Comparison, MethodScore
from mrdamper.analysis.cycles.characteristics import Characteristics
from mrdamper.analysis.cycles.coverage import NextTest
from mrdamper.analysis.cycles.levels import motion_text, same_motion
from mrdamper.analysis.cycles.measures import Loop
from mrdamper.analysis.cycles.response import Response
from mrdamper.records.drive_levels import are_distinct, drive_scale
from mrdamper.records.labels import (
    METHOD_TITLES,
    counted,
    drive_text,
    listed,
    range_text,
    record_names,
)
from mrdamper.records.record import Record
from mrdamper.tables import number_text

_MOST_WARNINGS_QUOTED = 2
# Nearer than this, in octaves, a new test would add little.
_SMALLEST_GAP = 0.5
#: The share of held-out samples in a 90% band, beyond which the band is too narrow or too wide.
_FAIR_COVERAGE = (0.8, 0.97)


@dataclass(frozen=True)
class Finding:
    """A `caution` limits what the other findings can be used for."""

    topic: str
    text: str
    caution: bool = False


def conclude(
    records: Sequence[Record],
    measured: Characteristics,
    compared: Comparison | None,
    gap: NextTest | None,
) -> list[Finding]:
    """Warnings about the data come first, since they qualify all the rest."""
    findings = [_about_data(records), *_about_force(measured), _about_response(measured)]
    if compared is None:
        findings.append(Finding("Model", "None could be learnt: see the warnings.", True))
    else:
        findings += [*about_methods(compared), *_about_repetition(measured, compared)]
    return [*findings, *_about_next_test(gap, measured, compared)]


def about_methods(compared: Comparison) -> list[Finding]:
    validated = (
        [Finding("Validation", compared.validation.summary())] if compared.validation else []
    )
    others = *_about_posterior(compared), *_about_tracking(compared)
    return [*_about_model(compared), *validated, *others]


def _about_data(records: Sequence[Record]) -> Finding:
    warnings = list(dict.fromkeys(warning for record in records for warning in record.warnings))
    if not warnings:
        seconds = number_text(sum(len(record) / record.rate_hz for record in records))
        return Finding("Data", f"The checks find nothing wrong in {seconds} s of data.")
    text = " ".join(warnings[:_MOST_WARNINGS_QUOTED])
    if unquoted := len(warnings[_MOST_WARNINGS_QUOTED:]):
        text += f" See {counted(unquoted, 'more warning')} below."
    return Finding("Data", text, caution=True)


def _about_force(found: Characteristics) -> Iterator[Finding]:
    if not (cycles := found.all_cycles):
        yield Finding("Force", "There is no whole cycle to measure.", caution=True)
        return
    loop: Loop = max(found.levels or cycles, key=lambda loop: loop.peak_force_n)
    drive = drive_text(loop.drive, found.drive_unit) if found.levels else ""
    yield Finding(
        "Force",
        f"The strongest {'steady cycles reach' if found.levels else 'cycle reaches'} "
        f"{number_text(loop.peak_force_n)} N (half the range), with {number_text(loop.energy_j)} J "
        f"dissipated in a cycle, at {drive and drive + ', '}{motion_text(loop)}.",
    )
    yield from _about_range(found)


def _about_range(found: Characteristics) -> Iterator[Finding]:
    if found.dynamic_ranges:
        span = max(found.dynamic_ranges, key=lambda span: span.force_ratio)
        least = min(each.force_ratio for each in found.dynamic_ranges)
        text = (
            f"From {found.change_text(span.low_drive, span.high_drive)} the peak force goes from "
            f"{number_text(span.low_force_n)} N to {number_text(span.high_force_n)} N, a ratio of "
            f"{span.force_ratio:.2g}, at {motion_text(span)}."
        )
        others = f" At other motions it is as low as {least:.2g}." * (least < span.force_ratio)
        yield Finding("Dynamic range", text + others)
    elif step := _largest_step(found.responses, rising=True):
        change = found.change_text(step.from_drive, step.to_drive)
        text = f"The step from {change} multiplies the force by {step.force_ratio:.2g}."
        yield Finding("Dynamic range", text)
    else:
        yield Finding("Dynamic range", "Not measured: it needs one motion at two known drives.")


def _largest_step(responses: Sequence[Response], rising: bool) -> Response | None:
    steps = [step for step in responses if (step.to_drive > step.from_drive) == rising]
    return max(steps, key=lambda step: abs(math.log(step.force_ratio)), default=None)


def _about_response(found: Characteristics) -> Finding:
    steps = filter(None, (_largest_step(found.responses, rising) for rising in (True, False)))
    times = [
        f"{number_text(s.time_to_63_ms, 2)} ms from {found.change_text(s.from_drive, s.to_drive)}"
        for s in steps
    ]
    if not times:
        return Finding("Response time", "Not measured: it needs a step of the drive during motion.")
    return Finding("Response time", f"The force makes 63% of its change in {listed(times)}.")


def _about_tracking(found: Comparison) -> Iterator[Finding]:
    scored = [(m.one_step_rmse_n, m) for m in found.methods if m.one_step_rmse_n is not None]
    recursive = [(rmse_n, method) for rmse_n, method in scored if method.name != "bls"]
    if not recursive or found.persistence_rmse_n is None:
        return
    rmse_n, best = min(recursive, key=lambda pair: pair[0])
    text = (
        f"One step ahead, {_in_words(best)} is the best of the board's estimators, with an RMSE "
        f"of {number_text(rmse_n)} N. Repeating the last force gives "
        f"{number_text(found.persistence_rmse_n)} N."
    )
    if free := found.best(*REGRESSORS):
        text += f" Run free, {_in_words(free)} does best, and misses by {_percent(free)}"
        text += ", with a theta for each block." if found.blocks > 1 else "."
    yield Finding("Tracking", text, caution=not rmse_n < found.persistence_rmse_n)


def _in_words(method: MethodScore) -> str:
    regressor = "paper's" if method.kind == "paper" else method.kind
    return f"{METHOD_TITLES[method.name]} on the {regressor} regressor"


def _percent(method: MethodScore) -> str:
    return f"{number_text(method.holdout_error_percent or 0.0)}%"


def _about_model(found: Comparison) -> Iterator[Finding]:
    fits = {method.name: method for method in found.methods if method.kind == "fit"}
    if found.recommended is None:
        text = "No fitted model can be trusted: see the warnings."
        if best := found.best("fit"):
            text += f" The best, {best.name}, misses the held-out data by {_percent(best)}."
        yield Finding("Model", text, caution=True)
    else:
        chosen = fits[found.recommended]
        text = f"To simulate, use {chosen.name}: run free, it misses the held-out data by "
        text += _percent(chosen)
        if (usual := fits.get("bouc-wen", chosen)) is not chosen:
            text += f", where Bouc-Wen misses by {_percent(usual)}"
        text += f".{_worst_record(chosen, found)}{_valid_range(found)}"
        if untrusted := bool(found.final and not found.final.trusted):
            text += " Fitted to all the data it cannot be trusted: see the warnings."
        yield Finding("Model", text, untrusted)
    for method in found.methods:
        if method.kind == "saved":
            text = f"{method.name} misses the same data by {_percent(method)}. If it was fitted "
            yield Finding("Saved model", text + "to these records, that flatters it.")


def _worst_record(method: MethodScore, found: Comparison) -> str:
    errors = [error or 0.0 for error in method.record_errors_percent]
    error, name = max(zip(errors, record_names(found.records), strict=True))
    return f" Its worst record is {name}, with {number_text(error)}% on its own held-out part." * (
        len(errors) > 1
    )


def _valid_range(found: Comparison) -> str:
    model = (found.final or found.fits[found.recommended or ""]).model
    if (seen := model.fitted_range) is None:
        return ""
    limits = [
        f"a stroke of {number_text(seen.position_mm[1] - seen.position_mm[0])} mm",
        f"speeds up to {number_text(max(map(abs, seen.velocity_mm_s)))} mm/s",
    ]
    if seen.drive:
        ends = dict.fromkeys(drive_text(end, model.drive_unit) for end in seen.drive)
        limits.append(" to ".join(ends))
    if seen.temperature_c:
        limits.append(f"{range_text(seen.temperature_c)} °C")
    return f" It has seen {listed(limits)}."


def _about_repetition(measured: Characteristics, compared: Comparison) -> Iterator[Finding]:
    levels = measured.levels
    everywhere = len({level.record for level in levels}) == len(measured.records)
    if everywhere and all(same_motion(level, levels[0]) for level in levels):
        yield Finding(
            "Limit",
            f"The test repeats one motion, {motion_text(levels[0])}, so the held-out part is much "
            "like the part that was learnt. Expect larger errors at other amplitudes and "
            "frequencies.",
            caution=True,
        )


def _about_next_test(
    gap: NextTest | None, measured: Characteristics, compared: Comparison | None
) -> Iterator[Finding]:
    if gap is None:
        return
    unit, near = measured.drive_unit, gap.nearest
    motion = f"±{gap.amplitude_mm:g} mm at {gap.frequency_hz:g} Hz"
    motion += f" ({number_text(gap.peak_velocity_mm_s)} mm/s)"
    drives = [drive_text(drive, unit) for drive in (gap.drive, near.drive)]
    if are_distinct(gap.drive, near.drive, drive_scale(*measured.records)):
        where, nearest = f" and {drives[0]}", f"{motion_text(near)} at {drives[1]}"
    else:
        where, nearest = ", at each drive" if unit else "", motion_text(near)
    text = (
        f"Run {motion}{where}. That is the largest gap in the range: the nearest test is {nearest}."
    )
    if gap.octaves < _SMALLEST_GAP:
        text = f"No large gap is left within the range. The largest is at {motion}{where}."
    if unit and not has_two_drives(measured.records):
        text += " Only one drive was tested, so repeat the runs at others."
    if compared and not compared.validation:
        text += " Keep the new run for validation before you fit it."
    yield Finding("Next test", text)


def _about_posterior(compared: Comparison) -> Iterator[Finding]:
    if (found := compared.posterior) is None:
        return
    if not found.posterior.trusted:
        text = f"The posterior of {found.model.name} cannot be trusted: see the warnings."
        yield Finding("Uncertainty", text, caution=True)
        return
    parameters, coverage = found.posterior.parameters, found.holdout_coverage_90 or 0.0
    vague = [each.name for each in parameters if not each.identifiable]
    text = f"The 90% band of {found.model.name} holds {coverage:.0%} of the held-out samples. "
    if vague:
        text += f"Of its {len(parameters)} parameters, the test does not determine {listed(vague)}."
    else:
        text += f"The test determines all {len(parameters)} parameters."
    yield Finding("Uncertainty", text, not _FAIR_COVERAGE[0] <= coverage <= _FAIR_COVERAGE[1])
