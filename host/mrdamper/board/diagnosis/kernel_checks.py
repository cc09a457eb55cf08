"""Feeds a board known samples, and holds what each of its kernels gives to this computer's bits."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from mrdamper.arrays import Int32s
from mrdamper.board.device.connection import Connection
from mrdamper.board.force_control.arming import law_document
from mrdamper.board.stream.block import Block
from mrdamper.board.stream.control_replay import check_control_replay
from mrdamper.board.stream.joining import unbroken_runs
from mrdamper.board.stream.replay_check import ReplayCheck, check_replay
from mrdamper.control.law import Law
from mrdamper.control.tracker_model import Motion, TrackerModel, TrackerShape
from mrdamper.control.tracker_words import control_words
from mrdamper.errors import RunError
from mrdamper.estimators.front_end import Axis, FrontEnd
from mrdamper.estimators.physical_constants import PhysicalConstants
from mrdamper.estimators.settings import EstimatorSettings
from mrdamper_core.messages import FULL_DUTY

_KNOWN_SAMPLES = 240  # beyond the first reseeding of LMS and Projection

# The known samples' damper, with a count as a nanometre and as 0.1 mN, and a law with every term.
_FRONT = FrontEnd(500, Axis(1e-6), Axis(1e-4))
_MOTION = Motion(centre_mm=0, stroke_mm=4, speed_mm_s=400, noise_mm=1e-3)
_MODEL = TrackerModel(
    motion=_MOTION,
    shape=replace(TrackerShape.usual_for(_MOTION), drive_exponent=1.2, level_slope=1.5),
    passive=np.array([[0.1, 33, 1, 100, 20, 20], [0.05, 33, 1, 80, 10, 10]]),
    active=np.array([0, 1, 1, 0, 0, 0]),
    yield_n=np.array([250, 200]),
    offset_n=0,
    max_drive=1,
    force_n=400,
    active_force_n=250,
    error_percent=0,
)
_LAW = Law(
    damping_n_s_mm=1,
    stiffness_n_mm=20,
    friction_n=100,
    transition=np.array([[0.9, 0.1], [-0.1, 0.8]]),
    inputs=np.array([[1, 0.01], [0.5, -0.02]]),
    outputs=np.array([1, -2]),
)


def _paper(board: Connection) -> tuple[bool, str]:
    return _verdict(check_replay(_estimated(board, EstimatorSettings(regressor="paper"))))


def _physical(board: Connection) -> tuple[bool, str]:
    """With the drive's terms and without, since a Pico has other code for each."""
    undriven = replace(PhysicalConstants.for_motion(amplitude_mm=10), uses_drive=False)
    settings = (EstimatorSettings(regressor="physical", physical=it) for it in (undriven, None))
    return _verdict(*(check_replay(_estimated(board, it)) for it in settings))


def _control(board: Connection) -> tuple[bool, str]:
    """A board that is fed works out its duties, and never sets one."""
    words = control_words(_MODEL, _LAW, _FRONT, delay_s=1e-3, max_duty=FULL_DUTY)
    blocks = board.feed(_known_counts())
    board.coil.start_control(words, law_document(_LAW, _MODEL), board.coil.epoch)
    return _verdict(check_control_replay(blocks))


KERNEL_CHECKS: dict[str, Callable[[Connection], tuple[bool, str]]] = {
    "Kaul's kernels": _paper,
    "physical kernels": _physical,
    "control kernels": _control,
}


def _known_counts() -> Int32s:
    """A damper with friction, under two sines and a stepped drive, over most of 24 bits."""
    n = np.arange(_KNOWN_SAMPLES)
    x = 3e6 * np.sin(n / 9) + 1e6 * np.sin(n / 2.3)
    drive = 2e6 * (n // 50 % 3)
    force = (1e6 + drive) * np.tanh(np.gradient(x) / 1e5) + x / 3
    return np.column_stack([x, force, drive]).astype(np.int32)


def _estimated(board: Connection, settings: EstimatorSettings) -> list[Block]:
    board.stop()
    board.configure(settings)
    board.reset_estimators()
    sent = _known_counts()
    blocks = list(board.feed(sent))
    for run in unbroken_runs(blocks):
        if not np.array_equal(run.counts[:, :3], sent[run.first :][: len(run)]):
            raise RunError("The samples came back changed. Run `mrdamper flash`.")
    return blocks


def _verdict(*replays: ReplayCheck) -> tuple[bool, str]:
    for it in replays:
        if it.different or it.states_different:
            return False, (
                f"{it.different} of {it.compared} samples and {it.states_different} states differ "
                "from this computer's. Run `mrdamper flash`; if it stays so, report it."
            )
        if it.compared < _KNOWN_SAMPLES:
            said = f"Only {it.compared} of {_KNOWN_SAMPLES} samples came through."
            return False, f"{said} Check the cable."
    return True, f"{sum(it.compared for it in replays)} samples agree in every bit."
