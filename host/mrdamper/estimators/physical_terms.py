"""The physical regressor's terms in float64, in mm, s and N: the `physical` model's own states."""

import functools
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.estimators.physical_constants import PhysicalConstants
from mrdamper.models.library.physical import MODEL, step
from mrdamper.models.rig import KG_MM_S2_IN_N
from mrdamper.models.vectorised import Lanes, in_lanes
from mrdamper.records.record import Record
from mrdamper.toolchain.host_code import MachineCode
from mrdamper.toolchain.vector_ir import LANES, VectorModule
from mrdamper_core.physical_regressor import DRIVEN_TERMS, UNDRIVEN_TERMS

#: The model's parameter for each term after the constant, in the board's order.
COEFFICIENTS = MODEL.parameter_names[: DRIVEN_TERMS - 1]

POSITION_TERM, _MASS_TERM, VELOCITY_TERM = 1, 2, 3

#: The model's states that the terms are made of.
_KEPT = ("a", "thinning", "w1", "w2", "w3", "w4", "level")
_KEPT_PLACES, _KEPT_COUNT = tuple(enumerate(map(MODEL.states.index, _KEPT))), len(_KEPT)
_CHUNK_SAMPLES = 1 << 16


class PhysicalTerms:
    """Follows one unbroken run, in as many pieces as the caller likes."""

    def __init__(self, constants: PhysicalConstants, rate_hz: float) -> None:
        self._parameters = in_lanes(np.tile([*_parameters(constants).values()], (LANES, 1)))
        self._states = in_lanes(np.zeros((LANES, len(MODEL.states))))
        self._interval_s = np.array([1 / rate_hz])
        self._count = DRIVEN_TERMS if constants.uses_drive else UNDRIVEN_TERMS

    def advance(self, position_mm: Floats, velocity_mm_s: Floats, drive: Floats) -> Floats:
        kept = np.empty((len(position_mm), _KEPT_COUNT))
        channels = (np.ascontiguousarray(it, float) for it in (position_mm, velocity_mm_s, drive))
        _compiled()(self._parameters, self._states, *channels, self._interval_s, len(kept), kept)
        return _terms(position_mm, velocity_mm_s, kept, self._count)


def term_chunks(
    record: Record, constants: PhysicalConstants, offset_mm: float = 0.0
) -> Iterator[tuple[slice, Floats]]:
    """Runs of samples, each with its rows of terms. Every sample has a row."""
    velocity_mm_s = record.velocity_mm_s
    for span in record.segment_spans():
        terms = PhysicalTerms(constants, record.rate_hz)
        for start in range(span.start, span.stop, _CHUNK_SAMPLES):
            rows = slice(start, min(start + _CHUNK_SAMPLES, span.stop))
            x = record.displacement_mm[rows] - offset_mm
            drive = np.zeros(len(x)) if record.drive is None else record.drive[rows]
            yield rows, terms.advance(x, velocity_mm_s[rows], drive)


def interpreted_terms(
    constants: PhysicalConstants, rate_hz: float, position_mm: Floats, velocity_mm_s: Floats
) -> Floats:
    """The undriven terms of a short run, without waiting for the compiler."""
    kept = np.empty((len(position_mm), _KEPT_COUNT))
    parameters: Any = SimpleNamespace(**_parameters(constants))
    states: Any = SimpleNamespace(**dict.fromkeys(MODEL.states, 0.0))
    for row, x, v in zip(kept, position_mm.tolist(), velocity_mm_s.tolist(), strict=True):
        step(parameters, states, x, v, 0.0, 1 / rate_hz)
        row[:] = [getattr(states, name) for name in _KEPT]
    return _terms(position_mm, velocity_mm_s, kept, UNDRIVEN_TERMS)


def _parameters(constants: PhysicalConstants) -> dict[str, float]:
    return MODEL.complete(dict.fromkeys(COEFFICIENTS, 0.0) | constants.as_parameters())


def _terms(position_mm: Floats, velocity_mm_s: Floats, states: Floats, count: int) -> Floats:
    """`states` has a row of the `_KEPT` ones for each sample."""
    rows = np.empty((len(states), count))
    rows[:, 0], rows[:, POSITION_TERM], rows[:, VELOCITY_TERM] = 1.0, position_mm, velocity_mm_s
    rows[:, _MASS_TERM] = KG_MM_S2_IN_N * states[:, 0]
    rows[:, VELOCITY_TERM + 1 : UNDRIVEN_TERMS] = states[:, 1:-1]
    if count > UNDRIVEN_TERMS:
        rows[:, UNDRIVEN_TERMS:] = states[:, -1:] * rows[:, VELOCITY_TERM:UNDRIVEN_TERMS]
    return rows


def _follow_states(
    p: Lanes, s: Lanes, x: Floats, v: Floats, u: Floats, dt: Floats, count: int, kept: Floats
) -> None:
    for at in range(count):
        step(p, s, x[at], v[at], u[at], dt[0])
        for column, state in _KEPT_PLACES:
            kept[_KEPT_COUNT * at + column] = s[state][0]


@functools.cache
def _compiled() -> MachineCode:
    fields = {"Parameters": MODEL.parameter_names, "State": MODEL.states}
    return MachineCode(_follow_states, VectorModule(fields), level=2)
