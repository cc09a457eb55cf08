"""The sweep that identifies a damper before control, within the limits that control will have.

Nothing is known of the damper yet, so the drive first rises in steps. Each is held for a whole
stroke, and the next goes only half as far as the force so far says would be safe. Random levels
then follow, up to the highest that this found. A limit on power puts rests between the levels.
"""

import math
from dataclasses import replace

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.board.force_control.survey import Survey
from mrdamper.board.runs.programme import Programme, Waiting
from mrdamper.control.exercise import random_shares
from mrdamper.errors import InputError
from mrdamper.messages import option
from mrdamper.records.record import Record
from mrdamper.records.scales import amplitude

#: The share that the sweep may use of the room between the coil-off force and its limit.
_USABLE_ROOM = 0.8
_FIRST_SHARE = 1 / 8
#: What the coil's maximum might multiply the force by: for the first step, and for a later one,
#: which may leave a driver's dead band.
_WIDEST_DYNAMIC_RANGE, _USUAL_DYNAMIC_RANGE = 30.0, 8.0
_LEAST_RISE = 1.15
_SETTLING_S, _LOOKING_S = 0.1, 0.1
_SHORTEST_STEP_S = 0.3
_SWEEP_S, _LONGEST_WAIT_S = 4.0, 60.0
_SWEEP_CYCLES, _FEWEST_ROUNDS, _LEVELS_IN_ROUND = 3, 3, 12
_HOLDS_S = (0.01, 0.05)
#: A level lasts this much longer than its hold, until the next command has acted.
_COMMAND_S = 0.1
_BACKING_OFF = 0.8


class OpeningSweep:
    """The board trips at `bounds_n`. `power` is the highest mean, over that at `max_drive`."""

    def __init__(
        self,
        programme: Programme,
        survey: Survey,
        coil_off: Record,
        bounds_n: tuple[float, float],
        max_drive: float,
        power: float,
    ) -> None:
        self._programme, self._survey, self._coil_off = programme, survey, coil_off
        self._middle_n, self._reach_n = sum(bounds_n) / 2, (bounds_n[1] - bounds_n[0]) / 2
        self._max_drive, self._power = max_drive, power
        self._rate_hz = coil_off.rate_hz
        self._listened_from = round(coil_off.start_s * self._rate_hz)
        self._changes = [programme.begin("identifying the damper with a sweep of the coil")]
        self._levels = [0.0]

    def follow(self) -> Waiting[tuple[Record, float]]:
        """The record to fit, and the highest drive that keeps the force within its bounds."""
        ceiling, usable_n = yield from self._rise()
        first = self._set(0.0)
        end = yield from self._switch_at_random(first, ceiling, (usable_n + self._reach_n) / 2)
        record = self._survey.record(first, end)
        samples = round(record.start_s * self._rate_hz) + np.arange(len(record))
        # A command that acts on a sample was given after the one before.
        latest = np.searchsorted(self._changes, samples + 1, "right") - 1
        drive = np.take(self._levels, latest)
        return replace(record, drive=drive, drive_unit=self._programme.coil.unit), ceiling

    def _rise(self) -> Waiting[tuple[float, float]]:
        """The highest drive, and the peak force that it is meant to stay under."""
        steps = {0.0: self._coil_off}
        if _strokes(self._coil_off.displacement_mm, self._coil_off.displacement_mm) < 4:
            steps[0.0] = yield from self._hold_for_a_cycle(0.0, 0.0)
        swing_n_per_drive = amplitude(steps[0.0].force_n) / self._programme.coil.maximum
        slope, furthest = _WIDEST_DYNAMIC_RANGE * swing_n_per_drive, _FIRST_SHARE * self._max_drive
        while True:
            *earlier, level = steps
            peaks_n = self._worst_peaks_n(list(steps.values()))
            usable_n = peaks_n[0] + _USABLE_ROOM * (self._reach_n - peaks_n[0])
            if earlier:
                slopes = (peaks_n[-1] - peaks_n[:-1]) / (level - np.array(earlier))
                slope = max(2 * slopes[0], 2 * slopes[-1], _USUAL_DYNAMIC_RANGE * swing_n_per_drive)
                furthest = 2 * level
            following = min(level + (usable_n - peaks_n[-1]) / slope, furthest, self._max_drive)
            if not following > 0:
                raise InputError(
                    "The force comes too close to its limit for the coil to be tried, so control "
                    f"does not start. Use a slower motion, or a higher {option('force_limit')}."
                )
            if following == self._max_drive or following < _LEAST_RISE * level:
                return float(following), float(usable_n)
            # By where in the cycle it begins, a step may last half as long again as the last.
            expected_s = 1.5 * len(steps[level]) / self._rate_hz
            steps[following] = yield from self._hold_for_a_cycle(following, expected_s)

    def _worst_peaks_n(self, steps: list[Record]) -> Floats:
        """Each step's peak at the highest speed to expect: more than was seen, if speeds vary."""
        speeds = np.array([amplitude(step.velocity_mm_s) for step in steps])
        faster = speeds.max() + np.ptp(speeds) - speeds
        return np.asarray(
            [self._peak_n(step.force_n) for step in steps] + _damping_n_s_mm(steps[0]) * faster
        )

    def _peak_n(self, force_n: Floats) -> float:
        return float(np.abs(force_n - self._middle_n).max(initial=0))

    def _hold_for_a_cycle(self, level: float, expected_s: float) -> Waiting[Record]:
        began = yield from self._drive(level, expected_s + _SETTLING_S + _LOOKING_S)
        first = yield from self._programme.until(began, _SETTLING_S)
        end = yield from self._programme.until(first, _SHORTEST_STEP_S)
        while not self._has_cycled(first, end, 1):
            end = yield from self._programme.until(end, _LOOKING_S)
        return self._survey.record(first, end)

    def _switch_at_random(self, first: int, highest: float, too_close_n: float) -> Waiting[int]:
        """Each level is held for a random time, so as not to keep step with the motion."""
        random, rounds, end = np.random.default_rng(0), 0, first
        while (
            rounds < _FEWEST_ROUNDS
            or end - first < _SWEEP_S * self._rate_hz
            or not self._has_cycled(first, end, _SWEEP_CYCLES)
        ):
            rounds += 1
            for share in random_shares(random, _LEVELS_IN_ROUND).tolist():
                hold_s = random.uniform(*_HOLDS_S)
                began = yield from self._drive(share * highest, hold_s)
                seen, end = end, (yield from self._programme.until(began, hold_s))
                runs = self._survey.runs(seen, end)
                if any(self._peak_n(run.force_n) > too_close_n for run in runs):
                    highest *= _BACKING_OFF
        return end

    def _has_cycled(self, first: int, end: int, cycles: int) -> bool:
        lately, so_far = (
            np.concatenate([run.displacement_mm for run in self._survey.runs(since, end)])
            for since in (first, self._listened_from)
        )
        if _strokes(lately, so_far) >= 2 * cycles:
            return True
        if end - first > _LONGEST_WAIT_S * self._rate_hz:
            raise InputError(
                f"The damper made too few strokes in {_LONGEST_WAIT_S:g} s of sweep. Keep the "
                f"actuator running, or give its model: {option('model', 'MODEL.json')}."
            )
        return False

    def _drive(self, level: float, for_s: float) -> Waiting[int]:
        """It rests first, until the mean power so far leaves room for this level."""
        if self._rest_s(level, for_s, self._programme.next_sample) > 0:
            resting_from = self._set(0.0)
            yield from self._programme.until(resting_from, self._rest_s(level, for_s, resting_from))
        return self._set(level)

    def _rest_s(self, level: float, for_s: float, now: int) -> float:
        spans_s = np.append(np.diff([*self._changes, now]) / self._rate_hz, for_s + _COMMAND_S)
        powers = (np.array([*self._levels, level]) / self._max_drive) ** 2
        return float(spans_s @ powers / self._power - math.fsum(spans_s))

    def _set(self, level: float) -> int:
        self._changes.append(self._programme.drive(level))
        self._levels.append(level)
        return self._changes[-1]


def _damping_n_s_mm(record: Record) -> float:
    """Beside friction, a spring and an offset. No more than the whole force can be viscous."""
    velocity = record.velocity_mm_s
    terms = [velocity, np.sign(velocity), record.displacement_mm, np.ones(len(record))]
    fitted = np.linalg.lstsq(np.column_stack(terms), record.force_n)[0][0]
    return float(np.clip(fitted, 0, amplitude(record.force_n) / amplitude(velocity)))


def _strokes(displacement_mm: Floats, whole_motion_mm: Floats) -> int:
    """How often it has gone from one side of the whole motion to the other."""
    away = (displacement_mm - whole_motion_mm.mean()) / whole_motion_mm.std()
    return int(np.count_nonzero(np.diff(np.sign(away[np.abs(away) > 0.5]))))
