"""All that one record's cycles show, from its faults to its levels."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mrdamper.analysis.cycles.fading import Fade, find_fade
from mrdamper.analysis.cycles.holds import Hold, find_holds, find_steps
from mrdamper.analysis.cycles.levels import Level, Stretch, find_stretches
from mrdamper.analysis.cycles.measures import THINNEST_LOOP, Cycle, find_cycles, fullness
from mrdamper.analysis.cycles.motions import SMALLEST_STEP, same_motion
from mrdamper.analysis.cycles.response import Response, find_responses
from mrdamper.analysis.cycles.short_holds import last_period
from mrdamper.arrays import Mask
from mrdamper.records.drive_levels import SAME_LEVEL_SHARE
from mrdamper.records.fault_finder import find_faults
from mrdamper.records.faults import Fault, FaultKind, bridged, mask_of
from mrdamper.records.labels import counted, drive_text, listed
from mrdamper.records.record import Record
from mrdamper.warning import CodedWarning, about

#: A straight line can stand in for this share of a cycle.
MOST_BRIDGED = 0.02
#: In periods: the time to settle that is allowed after a step that could not be timed.
_UNTIMED_SETTLING = 0.3
#: A level that a record comes back to so often, with no gap, is one. There and back again is two.
_FEWEST_RETURNS = 3
_LONG_LEVEL, _ORDERLY_SHARE = 5, 0.6


@dataclass(frozen=True, eq=False)
class Measured:
    """`record` has its false readings bridged."""

    record: Record
    cycles: tuple[Cycle, ...]
    levels: list[Level]
    responses: list[Response]
    fades: list[Fade]
    warnings: list[str]


def measure_record(
    given: Record, file: int, full_scale: float, faults: Sequence[Fault] | None = None
) -> Measured:
    """`file` counts from 1. `faults` are sought, unless they are known."""
    faults = find_faults(given) if faults is None else faults
    record = bridged(given, faults)
    stuck, clipped = (_faulty(record, faults, kind) for kind in ("stuck", "clipped"))
    holds = find_holds(record)
    steps = [s for s in find_steps(record, holds) if not stuck[s.before.start : s.after.stop].any()]
    responses, warnings = find_responses(record, steps)
    by_levels = {(it.from_drive, it.to_drive): it for it in responses}
    arrivals = {s.after: by_levels.get((s.before.level, s.after.level)) for s in steps}
    every, short = _with_holds(record, find_cycles(record, file, full_scale), holds, arrivals)
    cycles = [sound for cycle in every if (sound := _sound(cycle, stuck, clipped))]
    apart = {it.cycles[0].start: it.phased for it in short}
    stretches = find_stretches(record, cycles, full_scale, apart)
    levels, fades = _levels_and_fades(record, stretches, full_scale)
    levels = _marked_if_planned(record, levels, holds, cycles)
    changed = {c.start for fade in fades for c in fade.cycles[len(fade.first.cycles) :]}
    doubts = [
        *_about_cycles(every),
        *_about_holds(holds, levels, cycles, full_scale, record.drive_unit),
        *(fade.warning(record.drive_unit) for fade in fades),
    ]
    return Measured(
        record,
        tuple(replace(c, steady=False) if c.start in changed else c for c in cycles),
        levels,
        responses if len(cycles) >= len(every) / 2 else [],
        fades,
        [*(fault.warning() for fault in faults), *about(record.origin, doubts), *warnings],
    )


def _faulty(record: Record, faults: Sequence[Fault], kind: FaultKind) -> Mask:
    alike = (it for it in faults if it.kind == kind and it.channel != "temperature")
    return mask_of([span for fault in alike for span in fault.spans], len(record))


def _marked_if_planned(
    record: Record, levels: list[Level], holds: Sequence[Hold], cycles: Sequence[Cycle]
) -> list[Level]:
    """A level is no chance if it lies in a hold, or if long levels make up most of its block."""
    held = mask_of([(hold.start, hold.stop) for hold in holds], len(record))
    lasting = [c for x in levels if x.ramping or len(x.cycles) >= _LONG_LEVEL for c in x.cycles]
    edges = [0, *(span.stop for span in record.block_spans())]
    of_long, of_all = (np.histogram([c.start for c in it], edges)[0] for it in (lasting, cycles))
    is_orderly = np.repeat(of_long > _ORDERLY_SHARE * of_all, np.diff(edges))

    def is_planned(level: Level) -> bool:
        first = level.cycles[0]
        is_long = len(level.cycles) >= _LONG_LEVEL and is_orderly[first.start]
        return bool(record.drive is None or held[first.start : first.stop].any() or is_long)

    return [replace(level, planned=is_planned(level)) for level in levels]


def _sound(cycle: Cycle, stuck: Mask, clipped: Mask) -> Cycle | None:
    """None if it cannot be the damper's. A spring's loop has no energy, whichever way it runs."""
    rows = slice(cycle.start, cycle.stop)
    if np.count_nonzero(stuck[rows]) > MOST_BRIDGED * len(stuck[rows]) or _is_backwards(cycle):
        return None
    if clipped[rows].any():
        cycle = replace(cycle, clipped=True)
    return replace(cycle, energy_j=0.0, damping_n_s_mm=0.0) if cycle.energy_j < 0 else cycle


def _is_backwards(cycle: Cycle) -> bool:
    pull_n = cycle.rebound_force_n - cycle.compression_force_n
    return fullness(cycle) < -THINNEST_LOOP or (cycle.periodic and pull_n < -cycle.peak_force_n / 4)


def _with_holds(
    record: Record,
    found: Sequence[Cycle],
    holds: Sequence[Hold],
    arrivals: dict[Hold, Response | None],
) -> tuple[list[Cycle], list[Stretch]]:
    """No cycle is steady before the force has settled. A hold with none gets its last period."""
    cycles, short = list(found), []
    starts, stops = [c.start for c in cycles], [c.stop for c in cycles]
    for hold in holds:
        places = range(bisect_right(stops, hold.start), bisect_left(starts, hold.stop))
        if not (around := [found[at] for at in places if found[at].periodic]):
            continue
        response, settled = arrivals.get(hold), hold.start
        if response:
            settled += round(response.settling_ms * record.rate_hz / 1000)
        elif hold in arrivals:
            settled += round(_UNTIMED_SETTLING * record.rate_hz / around[0].frequency_hz)
        for at in places:
            is_cut = hold in arrivals and starts[at] < settled
            cycles[at] = replace(cycles[at], steady=False) if is_cut else cycles[at]
        has_none = not any(cycles[at].steady and stops[at] <= hold.stop for at in places)
        if has_none and (stretch := last_period(record, hold, settled, around, response)):
            short.append(stretch)
    # Each takes the place of the cycle that it overlaps most.
    taken = mask_of([(it.cycles[0].start, it.cycles[0].stop) for it in short], len(record))
    kept = [cycle for cycle in cycles if not taken[(cycle.start + cycle.stop) // 2]]
    return sorted([*kept, *(it.cycles[0] for it in short)], key=lambda c: c.start), short


def _levels_and_fades(
    record: Record, stretches: Iterable[Stretch], full_scale: float
) -> tuple[list[Level], list[Fade]]:
    tests: list[list[tuple[Level, Stretch]]] = []
    for stretch in stretches:
        level = stretch.level()
        alike = (test for test in tests if _is_one_test(test[0][0], level, full_scale))
        if test := next(alike, None):
            test.append((level, stretch))
        else:
            tests.append([(level, stretch)])
    stops = [span.stop for span in record.segment_spans()]
    levels, fades = [], []
    for test in tests:
        if fade := find_fade(Stretch.joined([stretch for _, stretch in test])):
            levels.append(fade.first)
            fades.append(fade)
            continue
        unbroken: dict[int, list[tuple[Level, Stretch]]] = {}
        for pair in test:
            unbroken.setdefault(bisect_right(stops, pair[0].cycles[0].start), []).append(pair)
        for returns in unbroken.values():
            apart, parts = zip(*returns, strict=True)
            levels += apart if len(apart) < _FEWEST_RETURNS else [Stretch.joined(parts).level()]
    return sorted(levels, key=lambda level: level.cycles[0].start), fades


def _is_one_test(first: Level, second: Level, full_scale: float) -> bool:
    other_drive = abs(first.drive - second.drive) > SAME_LEVEL_SHARE * full_scale
    is_held = not (first.ramping or second.ramping or other_drive)
    return is_held and same_motion(first, second, SMALLEST_STEP)


def _about_cycles(cycles: Sequence[Cycle]) -> Iterator[CodedWarning]:
    """In random motion, a loop that does not close may well give back what a spring had stored."""
    backwards = [cycle for cycle in cycles if _is_backwards(cycle)]
    if not cycles:
        yield CodedWarning("no-whole-cycle", "it holds no whole cycle. Record for longer.")
    elif any(cycle.periodic for cycle in backwards) or len(backwards) > len(cycles) / 2:
        yield CodedWarning(
            "negative-energy",
            f"{len(backwards)} of {counted(len(cycles), 'loop')} run backwards, which no damper's "
            "do, and are left out. A channel's sign is reversed, or its reading is late or wraps.",
        )


def _about_holds(
    holds: Sequence[Hold],
    levels: Sequence[Level],
    cycles: Sequence[Cycle],
    full_scale: float,
    unit: str | None,
) -> Iterator[CodedWarning]:
    """Of the drives that were held, through periodic motion, for half a cycle or more."""
    periods = [cycle.stop - cycle.start for cycle in cycles if cycle.periodic]
    shortest = np.median(periods) / 2 if periods else np.inf
    dropped = [
        drive_text(drive, unit)
        for drive in sorted({hold.level for hold in holds if len(hold) >= shortest})
        if not any(abs(x.drive - drive) < 2 * SAME_LEVEL_SHARE * full_scale for x in levels)
    ]
    if dropped:
        yield CodedWarning(
            "short-holds",
            f"there is no level at {listed(dropped)}, where no sound cycle was whole and settled. "
            "Hold each drive for two cycles or more.",
        )
