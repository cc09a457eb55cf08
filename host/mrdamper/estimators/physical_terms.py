"""The physical regressor's terms in float64, in mm, s and N: the `physical` model's own states."""

from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.estimators.physical_constants import PhysicalConstants
from mrdamper.models.compiled import Loop, compile_loop, named_floats
from mrdamper.models.library.physical import MODEL
from mrdamper.models.model import Step
from mrdamper.models.rig import KG_MM_S2_IN_N
from mrdamper.records.record import Record
from mrdamper_core.physical_regressor import DRIVEN_TERMS, UNDRIVEN_TERMS

#: The model's parameter for each term after the constant, in the board's order.
COEFFICIENTS = MODEL.parameter_names[: DRIVEN_TERMS - 1]

POSITION_TERM, VELOCITY_TERM = 1, 3

_CHUNK_SAMPLES = 1 << 16


class PhysicalTerms:
    """Follows one unbroken run, in as many pieces as the caller likes."""

    def __init__(self, constants: PhysicalConstants, rate_hz: float) -> None:
        values = np.array([*_parameters(constants).values()])
        self._parameters = values.view(named_floats(MODEL.parameter_names))
        self._states = np.zeros(1, named_floats(MODEL.states))
        self._interval_s = 1 / rate_hz
        self._count = DRIVEN_TERMS if constants.uses_drive else UNDRIVEN_TERMS

    def advance(self, position_mm: Floats, velocity_mm_s: Floats, drive: Floats) -> Floats:
        rows = np.empty((len(position_mm), self._count))
        channels = tuple(map(np.ascontiguousarray, (position_mm, velocity_mm_s, drive)))
        loop = compile_loop(_loop_around, MODEL)
        loop(self._parameters, self._states, channels, self._interval_s, rows)
        return rows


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
    rows = np.empty((len(position_mm), UNDRIVEN_TERMS))
    parameters = SimpleNamespace(**_parameters(constants))
    states = SimpleNamespace(**dict.fromkeys(MODEL.states, 0.0))
    channels = position_mm.tolist(), velocity_mm_s.tolist(), [0.0] * len(rows)
    _loop_around(MODEL.step)([parameters], [states], channels, 1 / rate_hz, rows)
    return rows


def _parameters(constants: PhysicalConstants) -> dict[str, float]:
    return MODEL.complete(dict.fromkeys(COEFFICIENTS, 0.0) | constants.as_parameters())


def _loop_around(step: Step) -> Loop:
    def gather_terms(p: Any, states: Any, channels: Any, dt: float, rows: Floats) -> None:
        x, v, u = channels
        s = states[0]
        for at in range(len(x)):
            step(p[0], s, x[at], v[at], u[at], dt)
            undriven = (1.0, x[at], KG_MM_S2_IN_N * s.a, v[at], s.thinning, s.w1, s.w2, s.w3, s.w4)
            for term in range(UNDRIVEN_TERMS):
                rows[at, term] = undriven[term]
            for term in range(UNDRIVEN_TERMS, rows.shape[1]):
                rows[at, term] = s.level * rows[at, term - DRIVEN_TERMS + UNDRIVEN_TERMS]

    return gather_terms
