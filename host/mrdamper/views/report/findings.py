"""What a reader should conclude from a test, in a few plain sentences."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from mrdamper.analysis.campaign.campaign import has_two_drives
from mrdamper.analysis.comparison.result import REGRESSORS, Comparison, MethodScore
from mrdamper.analysis.cycles.characteristics import Characteristics
from mrdamper.analysis.cycles.coverage import NextTest
from mrdamper.analysis.cycles.levels import WAYS, Level
from mrdamper.analysis.cycles.measures import Loop
from mrdamper.analysis.cycles.motions import motion_text, same_motion
from mrdamper.records.drive_levels import SAME_LEVEL_SHARE, are_distinct, drive_scale
from mrdamper.records.labels import (
    METHOD_TITLES,
    drive_text,
    joined,
    listed,
    range_text,
    record_names,
)
from mrdamper.tables import number_text
from mrdamper.views.report.for_readers import without_advice
from mrdamper.warning import coded
from mrdamper.warning_codes import CAUSES

if TYPE_CHECKING:
    from mrdamper.structures.simulation.reach import Reach
    from mrdamper.views.report.result import Report

_MOST_WARNINGS_QUOTED = 2
_CLIPPED = " A sensor clipped, so the true value is larger."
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


def conclude(report: "Report", tested: Sequence[Loop], reach: "Reach | None") -> list[Finding]:
    """Warnings about the data come first, since they qualify all the rest."""
    measured, compared = report.characteristics, report.comparison
    findings = [_about_data(report), *_about_fading(measured), *_about_force(report.shown)]
    findings.append(_about_response(report.timed))
    if compared is None:
        findings.append(Finding("Model", "None could be learnt: see the warnings.", True))
    else:
        findings += [*about_methods(compared, tested), *_about_repetition(tested)]
    return [*findings, *_about_next_test(report.next_test, measured, compared, reach)]


def about_methods(compared: Comparison, tested: Sequence[Loop] = ()) -> list[Finding]:
    """`tested` are the motions that the model was fitted to."""
    validated = (
        [Finding("Validation", compared.validation.summary())] if compared.validation else []
    )
    others = *_about_posterior(compared), *_about_tracking(compared)
    return [*_about_model(compared, tested), *validated, *others]


def signed_text(force_n: float) -> str:
    return f"{'−' if force_n < 0 else '+'}{number_text(abs(force_n))}"


def _about_data(report: "Report") -> Finding:
    of_records = {text for record in report.characteristics.records for text in record.warnings}
    faults = [
        without_advice(text)
        for text in report.warnings
        if text in of_records or coded(text).code in CAUSES["Sensors and records"]
    ]
    if faults:
        more = " More faults are among the warnings." * (len(faults) > _MOST_WARNINGS_QUOTED)
        return Finding("Data", " ".join(faults[:_MOST_WARNINGS_QUOTED]) + more, caution=True)
    if report.warnings:
        return Finding("Data", "No sensor shows a fault, but the warnings limit the results.")
    return Finding("Data", "The checks find nothing wrong.")


def _about_fading(found: Characteristics) -> Iterator[Finding]:
    if fade := found.main_fade:
        text = f"In {found.records[fade.first.record].origin} {fade.in_words(found.drive_unit)}"
        yield Finding("Fading" if fade.strength < 1 else "Drift", text, caution=True)


def _source(found: Characteristics) -> str:
    return " This is from the model." if found.model else ""


def _about_force(found: Characteristics) -> Iterator[Finding]:
    if not (cycles := found.all_cycles):
        yield Finding("Force", "There is no sound, whole cycle to measure.", caution=True)
        return
    if level := found.strongest:
        rebound, compression = (signed_text(level.net_force_n(way)) for way in WAYS)
        text = (
            f"At {joined(drive_text(level.drive, found.drive_unit), motion_text(level))}, the "
            f"force at peak speed is {rebound} N in rebound and {compression} N in compression."
        )
    else:
        top = max(cycles, key=lambda cycle: cycle.peak_force_n)
        text = f"No level was held. The strongest cycle is at {motion_text(top)}."
    loop = level or top
    text += (
        f" The peak force, which is half the range, is {number_text(loop.peak_force_n)} N, and a "
        f"cycle dissipates {number_text(loop.energy_j)} J."
    )
    yield Finding("Force", text + _source(found) + _CLIPPED * loop.clipped)
    yield _about_range(found)


def _about_range(found: Characteristics) -> Finding:
    if not found.dynamic_ranges:
        return Finding("Dynamic range", "Not measured: it needs one motion at two held drives.")
    span = max(found.dynamic_ranges, key=lambda span: span.force_ratio)
    ratio = number_text(span.force_ratio, 2)
    least = number_text(min(each.force_ratio for each in found.dynamic_ranges), 2)
    text = (
        f"From {found.change_text(span.low_drive, span.high_drive)} the peak force goes from "
        f"{number_text(span.low_force_n)} N to {number_text(span.high_force_n)} N, a ratio of "
        f"{ratio}, at {motion_text(span)}."
    )
    text += f" At other motions it is as low as {least}." * (least != ratio)
    return Finding("Dynamic range", text + _source(found) + _CLIPPED * span.clipped)


def _about_response(found: Characteristics) -> Finding:
    times = [
        f"{number_text(s.time_to_63_ms, 2)} ms from {found.change_text(s.from_drive, s.to_drive)}"
        for s in found.largest_steps
    ]
    if not times:
        text = "Not measured: it needs large steps of the drive, a cycle of motion or more apart."
        return Finding("Response time", text)
    text = f"The force makes 63% of its change in {listed(times)}."
    return Finding("Response time", text + _source(found))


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
        text += ", with a θ for each block." if found.blocks > 1 else "."
    yield Finding("Tracking", text, caution=not rmse_n < found.persistence_rmse_n)


def _in_words(method: MethodScore) -> str:
    regressor = "Kaul's" if method.kind == "paper" else f"the {method.kind}"
    return f"{METHOD_TITLES[method.name]} on {regressor} regressor"


def _percent(method: MethodScore) -> str:
    return f"{number_text(method.holdout_error_percent or 0.0)}%"


def _about_model(found: Comparison, tested: Sequence[Loop]) -> Iterator[Finding]:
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
        text += f".{_worst_record(chosen, found)}{_valid_range(found, tested)}"
        if untrusted := bool(found.final and not found.final.trusted):
            text += " Fitted to all the data it cannot be trusted: see the warnings."
        yield Finding("Model", text, untrusted)
    for method in found.methods:
        if method.kind == "saved":
            text = f"{method.name} misses the same data by {_percent(method)}. If it was fitted "
            yield Finding("Saved model", text + "to these runs, that flatters it.")


def _worst_record(method: MethodScore, found: Comparison) -> str:
    errors = [error or 0.0 for error in method.record_errors_percent]
    error, name = max(zip(errors, record_names(found.records), strict=True))
    return f" Its worst run is {name}, with {number_text(error)}% on its own held-out part." * (
        len(errors) > 1
    )


def _valid_range(found: Comparison, tested: Sequence[Loop]) -> str:
    model = (found.final or found.fits[found.recommended or ""]).model
    if (seen := model.fitted_range) is None:
        return ""
    if not tested:
        return f" Its range: {seen.in_words(model.drive_unit)}."
    limits = [
        f"amplitude {range_text([loop.amplitude_mm for loop in tested])} mm",
        f"frequency {range_text([loop.frequency_hz for loop in tested])} Hz",
        f"speed up to {number_text(max(loop.peak_velocity_mm_s for loop in tested))} mm/s",
    ]
    if seen.drive:
        # The range's ends have the drive's noise, and a level's drive has not.
        drives, same = [abs(loop.drive) for loop in tested], 2 * SAME_LEVEL_SHARE * seen.drive[1]
        ends = [next((it for it in drives if abs(it - end) <= same), end) for end in seen.drive]
        texts = dict.fromkeys(drive_text(end, model.drive_unit) for end in ends)
        limits.append(f"drive {' to '.join(texts)}")
    if seen.temperature_c:
        limits.append(f"{range_text(seen.temperature_c)} °C")
    return f" Its range: {', '.join(limits)}."


def _about_repetition(tested: Sequence[Loop]) -> Iterator[Finding]:
    if tested and all(same_motion(loop, tested[0]) for loop in tested):
        yield Finding(
            "Limit",
            f"The test repeats one motion, {motion_text(tested[0])}, so the held-out part is much "
            "like the part that was learnt. Expect larger errors at other amplitudes and "
            "frequencies.",
            caution=True,
        )


def _about_next_test(
    gap: NextTest | None,
    measured: Characteristics,
    compared: Comparison | None,
    reach: "Reach | None",
) -> Iterator[Finding]:
    if gap is None:
        return
    unit, near = measured.drive_unit, gap.nearest
    motion = f"±{gap.amplitude_mm:g} mm at {gap.frequency_hz:g} Hz"
    motion += f" ({number_text(gap.peak_velocity_mm_s)} mm/s)"
    drives = [drive_text(drive, unit) for drive in (gap.drive, near.drive)]
    if are_distinct(gap.drive, near.drive, drive_scale(*measured.records)):
        # A lone cycle's drive is a mean, which may never have been held.
        where = f" and {drives[0]}"
        nearest = motion_text(near) + f" at {drives[1]}" * isinstance(near, Level)
    else:
        where, nearest = ", at each drive" if unit else "", motion_text(near)
    is_tested = gap.octaves < _SMALLEST_GAP
    if reach:
        advice = "The tests come close to" if is_tested else "Run"
        text = f"{reach.in_words()}. {advice} {motion}{where}. The nearest test is {nearest}."
    elif is_tested:
        text = f"No large gap is left within the range. The largest is at {motion}{where}."
    else:
        text = f"Run {motion}{where}. That is the largest gap in the range: "
        text += f"the nearest test is {nearest}."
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
