"""The dyno test that a random run did not have, made on its model, within what the run covered."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from mrdamper.analysis.cycles.characteristics import Characteristics, Removal, characterise
from mrdamper.analysis.cycles.holds import find_holds
from mrdamper.analysis.cycles.measures import RAMP_LEVEL_SHARE, Loop
from mrdamper.analysis.cycles.motions import Sine, same_motion
from mrdamper.analysis.cycles.response import Response
from mrdamper.arrays import Floats
from mrdamper.models.damper import DamperModel
from mrdamper.models.drive import COIL_LAGS
from mrdamper.records.drive_levels import drive_scale
from mrdamper.records.record import Record

_DRIVES, _MOST_HELD = 5, 6
#: Of the cycles in order of speed, each counted by its stroke: where the sines are taken.
_SPEED_QUANTILES = (0.2, 0.55, 0.9)
_SAMPLES_IN_A_CYCLE, _CYCLES = 400, 3
#: The drive may spend this share of the time beyond each end of its levels, as it starts and stops.
_STRAY_SHARE = 0.05
#: A cycle with less than this share of the largest stroke is a ripple on it.
_SMALLEST_STROKE = 0.1
_LARGEST_LAG_ERROR, _LAGS_IN_A_HOLD = 0.15, 12


def planned_test(measured: Characteristics) -> Characteristics | None:
    """With only the levels that were meant, if they reach both ends of the drive that was used.

    Held levels are taken before those of a ramp. A random drive's are chance.
    """
    held = [level for level in measured.levels if level.planned and not level.ramping]
    ramped = [level for level in measured.levels if level.ramping]
    for levels in (held, held + ramped):
        if levels and _reach_both_ends([level.drive for level in levels], measured.records):
            return replace(measured, levels=tuple(levels))
    return None


def _reach_both_ends(levels: Sequence[float], records: Sequence[Record]) -> bool:
    """Of the drive that was used. The wait before a random sweep is a level at one end only."""
    drives = [np.abs(record.drive) for record in records if record.drive is not None]
    ends = [np.quantile(drive, [_STRAY_SHARE, 1 - _STRAY_SHARE]) for drive in drives]
    reach = RAMP_LEVEL_SHARE * drive_scale(*records)
    outer = [np.min(ends), np.max(ends)] if ends else []
    return all((np.abs(np.abs(levels) - end) <= reach).any() for end in outer)


def tested_loops(
    shown: Characteristics, measured: Characteristics, places: Sequence[int]
) -> list[Loop]:
    """The motions of these records: the levels `shown`, and the cycles that are unlike them."""
    loops: list[Loop] = [
        level
        for row in shown.matrix
        for level in row
        if shown.model or any(cycle.file - 1 in places for cycle in level.cycles)
    ]
    for cycles in (measured.cycles[at] for at in places):
        least_mm = _SMALLEST_STROKE * max((cycle.amplitude_mm for cycle in cycles), default=0)
        large = [cycle for cycle in cycles if cycle.amplitude_mm >= least_mm]
        others = [c for c in large if not any(same_motion(c, row[0]) for row in shown.matrix)]
        # A few are the start and the end of a sine.
        loops += others if len(others) > len(large) / 2 else []
    return loops


def modelled_test(
    fitted: DamperModel, measured: Characteristics, remove_gas: Removal | None
) -> Characteristics:
    """Sines of the measured strokes and speeds, at held drives. The force keeps its offset."""
    model = fitted.without_rig(keep_zeros=True)
    sines, drives = list(_sines(measured)), _drives(model, measured)
    records = [_run(model, sine, np.full(_CYCLES + 1, drive)) for sine in sines for drive in drives]
    test = characterise(records, remove_gas=remove_gas, faults=[()] * len(records))
    responses = _responses(model, sines[-1], drives) if not measured.responses else ()
    return replace(test, model=model.name, responses=responses)


def _sines(measured: Characteristics) -> Iterator[Sine]:
    """Each is one cycle of the test, from the slowest to the fastest."""
    cycles = measured.all_cycles
    periodic = [cycle for cycle in cycles if cycle.periodic]
    cycles = periodic if len(periodic) > len(cycles) / 2 else cycles
    cycles.sort(key=lambda cycle: cycle.amplitude_mm * cycle.frequency_hz)
    strokes_mm = np.cumsum([cycle.amplitude_mm for cycle in cycles])
    chosen: list[Sine] = []
    for at in np.searchsorted(strokes_mm, np.multiply(_SPEED_QUANTILES, strokes_mm[-1])):
        if not any(same_motion(cycles[at], sine) for sine in chosen):
            chosen.append(cycles[at])
            yield cycles[at]


def _drives(model: DamperModel, measured: Characteristics) -> list[float]:
    """A drive that switched among a few levels has shown nothing of those between."""
    driven = [record for record in measured.records if record.drive is not None]
    if not (driven and model.fitted_range and model.fitted_range.drive):
        return [np.nan]
    holds = list(map(find_holds, driven))
    held = sorted(abs(hold.level) for of_record in holds for hold in of_record)
    levels = np.compress(np.diff(held, prepend=-np.inf) > measured.same_drive, held).tolist()
    if all(holds) and len(levels) <= _MOST_HELD and _reach_both_ends(levels, driven):
        return list(levels)
    low, high = model.fitted_range.drive
    return list(np.linspace(low, high, _DRIVES if model.needs_drive else 1))


def _run(model: DamperModel, sine: Sine, drives: Floats) -> Record:
    """`drives` has one for each cycle. The first is for the model to settle in."""
    drive = drives.repeat(_SAMPLES_IN_A_CYCLE)
    phase = 2 * np.pi * np.arange(len(drive)) / _SAMPLES_IN_A_CYCLE
    motion = Record(
        rate_hz=sine.frequency_hz * _SAMPLES_IN_A_CYCLE,
        displacement_mm=model.reference_position_mm + sine.amplitude_mm * np.sin(phase),
        force_n=np.zeros(len(drive)),
        drive=None if np.isnan(drive[0]) else drive,
        drive_unit=model.drive_unit,
        origin=model.name,
    )
    return replace(motion, force_n=model.simulate(motion)).cut(_SAMPLES_IN_A_CYCLE, len(drive))


def _responses(model: DamperModel, sine: Sine, drives: Sequence[float]) -> tuple[Response, ...]:
    """To a step over the whole range and back, if the records have shown the coil's lags."""
    lags_s = [model.parameters.get(name, 0.0) for name in COIL_LAGS]
    errors_s = [model.standard_errors.get(name, np.inf) for name in COIL_LAGS]
    if not np.less(errors_s, np.multiply(_LARGEST_LAG_ERROR, lags_s)).all():
        return ()
    cycles = 2 + int(_LAGS_IN_A_HOLD * max(lags_s) * sine.frequency_hz)
    steps = np.repeat([drives[0], drives[-1], drives[0]], [cycles + 1, cycles, cycles])
    return characterise(_run(model, sine, steps), faults=[()]).responses
