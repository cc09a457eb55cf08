"""From a law and its tracker to all that a board stores in order to run them on its own."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mrdamper.arrays import Int32s
from mrdamper.board.device.board_setup import force_limits
from mrdamper.board.device.stored_controller import Replay, StoredController
from mrdamper.board.force_control import arming, commissioning
from mrdamper.board.stream.calibration import Calibration
from mrdamper.control.deployed_words import high_pass_stroke, use_models_force
from mrdamper.control.law import Law
from mrdamper.control.tracker_kernels import run_controller
from mrdamper.control.tracker_model import Motion, TrackerModel, Units
from mrdamper.estimators.front_end import COUNT_LIMIT, Axis, FrontEnd
from mrdamper.models.damper import DamperModel
from mrdamper.records.record import Record
from mrdamper.toolchain.host_code import compile_for_host
from mrdamper_core import control_state as at

#: The replay is five cycles of so many samples, which outlasts the observer's settling.
_REPLAY_CYCLE, _REPLAY_CYCLES = 24, 5
_FORCES_IN_RANGE = 4


class Demand(NamedTuple):
    """What a board is asked to do. `motion` is the one to expect, if that is known."""

    law: Law
    motion: Motion | None
    max_drive: float
    max_power_percent: float
    has_load_cell: bool


def stored_controller(
    demand: Demand, damper: DamperModel, seen: Record, front: FrontEnd, calibration: Calibration
) -> StoredController:
    """`seen` is a moment of the board's own readings."""
    law, _, _, max_power_percent, has_load_cell = demand
    coil, limit_n = calibration.coil, calibration.force_limit_n
    assert coil
    tracker = _tracker(demand, damper, seen, front)
    if not has_load_cell:
        front = _with_room_for(tracker.force_n, front)
    words = arming.starting_words(tracker, law, front, coil, max_power_percent)
    high_pass_stroke(words, front.rate_hz)
    if not has_load_cell:
        use_models_force(words, (limit_n or np.inf) / abs(front.force.per_count))
    units = Units(tracker.motion, tracker.force_n, front)
    scales = [
        front.displacement.per_count,
        units.velocity_mm_s / 2**at.FINE_BITS,
        units.force_n / at.UNIT,
        coil.scale.per_count,
        front.rate_hz,
    ]
    about = {"drive_unit": coil.unit, "force_limit_n": limit_n, "load_cell": has_load_cell}
    return StoredController(
        law=arming.law_document(law, tracker, max_power_percent, coil.unit) | about,
        rate_millihertz=round(1000 * front.rate_hz),
        max_duty=int(words[at.MAX_DUTY]),
        has_load_cell=has_load_cell,
        force_limits=force_limits(calibration),
        log_scales=np.array(scales, np.float32).view(np.int32).tolist(),
        words=words.tolist(),
        replay=_replay(words, tracker, front),
    )


def _tracker(demand: Demand, damper: DamperModel, seen: Record, front: FrontEnd) -> TrackerModel:
    """The high-pass filter centres the stroke. With no load cell, the model's offset stays."""
    seen = replace(seen, displacement_mm=seen.displacement_mm - seen.displacement_mm.mean())
    is_steady = not len(demand.law.outputs)
    motion = demand.motion or commissioning.expected_motion(damper, seen, front, is_steady)
    motion = replace(motion, centre_mm=0.0)
    if not demand.has_load_cell:
        # The wanted force includes any preload, as it does with a load cell.
        alone = replace(damper.without_rig(), force_offset_n=damper.force_offset_n)
        return commissioning.derived(alone, seen, demand.max_drive, motion)
    if commissioning.is_moving(seen, front):
        commissioning.check_sign(seen)
    return commissioning.from_model(damper, seen, demand.max_drive, motion)


def _with_room_for(force_n: float, front: FrontEnd) -> FrontEnd:
    """The controller has forces in the load cell's counts. With none, any scale will do."""
    half_span = front.force.half_span_counts
    if force_n < half_span * abs(front.force.per_count):
        return front
    return replace(front, force=Axis(_FORCES_IN_RANGE * force_n / half_span, 0.0, half_span))


def _replay(words: Int32s, tracker: TrackerModel, front: FrontEnd) -> Replay:
    """A sine of the usual speed, and a force that resists it."""
    phase = 2 * np.pi * np.arange(_REPLAY_CYCLE) / _REPLAY_CYCLE
    stroke_mm = tracker.motion.speed_mm_s / (phase[1] * front.rate_hz) * np.sin(phase)
    force_n = tracker.offset_n + tracker.force_n / 2 * np.cos(phase)
    counts = [stroke_mm / front.displacement.per_count, front.force.to_counts(force_n), 0 * phase]
    cycle = np.clip(np.column_stack(counts), -COUNT_LIMIT / 2, COUNT_LIMIT / 2).astype(np.int32)
    rows, ended = np.tile(cycle, (_REPLAY_CYCLES, 1)), words.copy()
    compile_for_host(run_controller)(ended, rows.ravel(), len(rows), 1, rows.ravel(), 0, 0)
    return Replay(cycle.ravel().tolist(), len(rows), ended[: at.DUTY + 1].tolist())
