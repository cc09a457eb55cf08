"""What looks wrong in a record, each as a warning with its remedy."""

from dataclasses import dataclass

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.messages import option
from mrdamper.records.direction import (
    LEAST_CORRELATION,
    coarsened,
    damping_correlation,
    is_reversed,
    roughness,
)
from mrdamper.records.fault_finder import find_faults
from mrdamper.records.faults import bridged
from mrdamper.records.record import Record
from mrdamper.warning import CodedWarning, about

_SMALLEST_STROKE_MM = 0.05
_LARGEST_STROKE_MM = 5000.0
_FEWEST_LEVELS = 8
_PIECES = 8
_PIECE_SAMPLES = 1 << 15
_FEWEST_SAMPLES = 32
_FEWEST_HOLDS, _FEWEST_FOR_HOLDS, _MOST_FOR_HOLDS = 30, 200, 100_000


@dataclass(frozen=True)
class Remedies:
    """The flags that would fix a record. A reader that knows the columns gives exact ones."""

    swap: str = f"exchange the columns of {option('displacement')} and {option('force')}"
    reverse: str = f"give {option('force', 'COLUMN:-1N')}"


def record_warnings(record: Record, remedies: Remedies) -> tuple[str, ...]:
    faults = find_faults(record, quick=True)
    record = bridged(record, faults)  # One spike would mislead every check below.
    found = [_gaps(record)]
    pieces = _pieces(record)
    if problem := _too_little_motion(record, pieces):
        found.append(problem)
    elif record.has_force and np.ptp(record.force_n) == 0:
        found.append(
            CodedWarning(
                "force-constant",
                "the force never changes. Check the load cell, and the column in "
                f"{option('force')}.",
            )
        )
    elif record.has_force:
        found.append(_wrong_way(pieces, remedies) or _implausible_stroke(record))
    return *about(record.origin, found), *(fault.warning() for fault in faults)


def _gaps(record: Record) -> str | None:
    if not record.gaps:
        return None
    first = record.gaps[0]
    missing_s = sum(gap.missing_s for gap in record.gaps)
    return CodedWarning(
        "gaps",
        f"{len(record.gaps)} gap(s) of {missing_s:.4g} s in all, the first at "
        f"{record.start_s + first.index / record.rate_hz:.6g} s, split the record into "
        f"{len(record.gaps) + 1} blocks, and nothing is computed across them. Give "
        f"{option('segment', 'K')} to read one block; unless the log was paused, or keeps only "
        "excerpts, the logger is losing samples.",
    )


def _pieces(record: Record) -> list[tuple[Floats, Floats]]:
    """Unbroken stretches of motion and force: the liveliest few, if the record is long."""
    spans = [
        slice(start, min(start + _PIECE_SAMPLES, span.stop))
        for span in record.segment_spans()
        for start in range(span.start, span.stop - _FEWEST_SAMPLES + 1, _PIECE_SAMPLES)
    ]
    if len(record) > _PIECES * _PIECE_SAMPLES:
        spans.sort(
            key=lambda span: -(span.stop - span.start) * np.ptp(record.displacement_mm[span])
        )
        spans = spans[:_PIECES]
    return [(record.displacement_mm[span], record.force_n[span]) for span in spans]


def _too_little_motion(record: Record, pieces: list[tuple[Floats, Floats]]) -> str | None:
    motion = record.displacement_mm
    stroke_mm = float(np.ptp(motion))
    remedy = "Record a few whole cycles of motion"
    if stroke_mm < _SMALLEST_STROKE_MM:
        cause = f"the displacement spans only {stroke_mm:.2g} mm"
        remedy += f", and check the column and unit in {option('displacement')}"
    elif not pieces:
        cause = f"no block has even {_FEWEST_SAMPLES} samples"
    elif all(_is_noise(*piece) for piece in pieces):
        cause = "the displacement is only noise"
    elif all(_is_coarse(x, stroke_mm) for x, _ in pieces):
        cause = f"the displacement spans under {_FEWEST_LEVELS} steps of its sensor"
    elif not record.gaps and _return_mm(motion, stroke_mm) < 0.05 * stroke_mm:
        cause = "the piston moves one way only"
    else:
        return None
    return CodedWarning(
        "little-motion", f"too little motion to identify a damper: {cause}. {remedy}."
    )


def _is_noise(motion: Floats, force: Floats) -> bool:
    """Rough motion that the force does not follow. White noise can be a real excitation."""
    if roughness(motion) < 1.2:
        return False
    if np.isnan(force[0]) or np.ptp(force) == 0:
        return bool(np.ptp(motion) < 10 * _SMALLEST_STROKE_MM)
    rows = [force[2:-1], motion[3:], motion[2:-1], motion[1:-2], motion[:-3]]
    lagged = np.atleast_2d(np.corrcoef(rows))
    return bool(np.abs(lagged[0, 1:]).max() < max(0.2, 4 / np.sqrt(len(motion))))


def _is_coarse(motion: Floats, stroke_mm: float) -> bool:
    steps = np.abs(np.diff(motion))
    smallest = steps[steps > 0].min(initial=np.inf)
    return bool(smallest * _FEWEST_LEVELS > stroke_mm and np.mean(steps == 0) > 0.3)


def _return_mm(motion: Floats, stroke_mm: float) -> float:
    """How far the piston ever comes back against its net travel."""
    if abs(motion[-1] - motion[0]) < 0.9 * stroke_mm:
        return stroke_mm
    onward = motion if motion[-1] > motion[0] else -motion
    return float(np.max(np.maximum.accumulate(onward) - onward))


def _repeats(values: Floats) -> float | None:
    """How many rows each value fills, if the logger repeats a slow channel.

    A coarse sensor repeats values too, but unevenly, and then moves by its smallest step.
    """
    steps = np.abs(np.diff(values[:_MOST_FOR_HOLDS]))
    changes = np.flatnonzero(steps)
    if len(values) < _FEWEST_FOR_HOLDS or len(changes) < _FEWEST_HOLDS:
        return None
    holds = np.diff(changes)
    usual = holds[np.abs(holds - np.median(holds)) <= 1]
    is_regular = len(usual) > 0.8 * len(holds) and np.mean(holds == 1) < 0.02
    is_slow = is_regular and np.median(steps[changes]) > 2.5 * steps[changes].min()
    return float(usual.mean()) if is_slow else None


def find_repeats(record: Record) -> tuple[float, str] | None:
    """The true rate of a slow channel that the logger repeated to fill its rows, and a note."""
    channels = {"displacement": record.displacement_mm, "force": record.force_n}
    rows, channel = max((_repeats(values) or 0, name) for name, values in channels.items())
    note = (
        f"{record.origin}: the {channel} changes only once in {rows:.3g} samples, so it was "
        "measured at a lower rate, and then repeated."
    )
    return (record.rate_hz / rows, note) if rows else None


def _implausible_stroke(record: Record) -> str | None:
    stroke_mm = float(np.ptp(record.displacement_mm))
    if stroke_mm <= _LARGEST_STROKE_MM:
        return None
    return CodedWarning(
        "implausible-stroke",
        f"the displacement spans {stroke_mm / 1e3:.3g} m. Check the unit in "
        f"{option('displacement')}.",
    )


def _wrong_way(pieces: list[tuple[Floats, Floats]], remedies: Remedies) -> str | None:
    """A damper only takes energy in, and its force is never smoother than its motion.

    Swapping the channels turns the loop round just as a reversed sign does, so the energy alone
    cannot tell the two apart. The roughness can: force has the corners, motion does not.
    """
    loops = [loop for piece in pieces if (loop := _loop(*piece))]
    if not loops:
        return None
    measures = [(loop.damping, loop.swapped_damping, loop.log_roughness) for loop in loops]
    damping, swapped_damping, log_roughness = np.average(
        measures, axis=0, weights=[loop.weight for loop in loops]
    )
    swapped = "force and displacement look swapped: the displacement is the rougher of the two"
    if swapped_damping > LEAST_CORRELATION and log_roughness > np.log(1.1):
        return CodedWarning(
            "channels-swapped",
            f"{swapped}, and the loop runs backwards. To fix it, {remedies.swap}.",
        )
    if swapped_damping < -0.6 and log_roughness > np.log(1.5):
        return CodedWarning(
            "channels-swapped",
            f"{swapped}. To fix it, {remedies.swap}; the force's sign may then need reversing.",
        )
    if not is_reversed(damping):
        return None
    unsure = log_roughness > -np.log(1.03)
    return CodedWarning(
        "sign-reversed",
        "the force's sign looks reversed: the damper gives out energy, where it should take it in. "
        f"To fix it, {remedies.reverse}."
        + (" Swapped force and displacement would look the same here." if unsure else ""),
    )


@dataclass(frozen=True)
class _Loop:
    damping: float
    swapped_damping: float
    log_roughness: float
    weight: float


def _loop(motion: Floats, force: Floats) -> _Loop | None:
    samples = len(motion)
    if _repeats(motion):  # Its stairs are the logger's, and would pass for a force's corners.
        fresh = np.flatnonzero(np.diff(motion)) + 1
        motion = np.interp(np.arange(samples), fresh, motion[fresh])
    motion, force = coarsened(motion, force)
    of_motion, of_force = roughness(motion), roughness(force)
    if not (of_motion and of_force):
        return None
    return _Loop(
        damping=damping_correlation(motion, force),
        swapped_damping=damping_correlation(force, motion),
        log_roughness=float(np.log(of_motion / of_force)),
        weight=float(samples * motion.std() * force.std()),
    )
