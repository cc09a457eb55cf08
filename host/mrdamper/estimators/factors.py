"""Reads RLS's factors and the normal equations out of the identifier's words."""

import numpy as np

from mrdamper.arrays import Floats, Int32s
from mrdamper_core import state as at
from mrdamper_core.autoscaling import SCALED_BITS
from mrdamper_core.normal_equations import AVERAGING_BITS, LOW_BITS, MOMENT_BITS, SMOOTHING_BITS


def information(state: Int32s) -> Floats:
    """Σ λᵏ φ φᵀ in raw units: Uᵀ D U, less the floor under D, which no sample put there."""
    terms = int(state[at.TERMS])

    def words(first: int, count: int = terms) -> Floats:
        return state[first : first + count].astype(np.float64)

    exponents, shift = words(at.ROW_EXPONENTS), float(state[at.INPUT_SHIFT])
    upper = np.eye(terms)
    upper[np.triu_indices(terms, 1)] = words(at.U, terms * (terms - 1) // 2)
    upper += np.triu(upper, 1) * (2 ** (exponents[:, None] - 28) - 1)
    diagonal = words(at.D) * 4 ** (15 - exponents + shift)
    floors = words(at.PEAKS) ** 2 * 4 ** (shift - state[at.FLOOR_BITS])
    upper *= 2 ** (words(at.RANGES) - SCALED_BITS)
    known: Floats = upper.T * np.maximum(diagonal - floors, 0) @ upper
    return known


def moments(state: Int32s) -> Floats:
    """The normal equations' Σ u uᵀ in raw units, where u is the terms and then the force."""
    columns = int(state[at.TERMS]) + 1
    words = state[at.MOMENTS : at.MOMENTS + columns * (columns + 1)].astype(np.float64)
    upper = np.zeros((columns, columns))
    upper[np.triu_indices(columns)] = words[::2] + words[1::2] * 2**LOW_BITS
    per_unit = 2.0 ** (state[at.MOMENT_RANGES : at.MOMENT_RANGES + columns] - MOMENT_BITS)
    sums: Floats = (upper + np.triu(upper, 1).T) * np.outer(per_unit, per_unit)
    return sums


def raw_peaks(state: Int32s) -> Floats:
    """Each column's recent peak. The force's is the last."""
    peaks = state[at.PEAKS : at.PEAKS + at.COLUMNS].astype(np.float64)
    return np.ldexp(peaks, state[at.RANGES : at.RANGES + at.COLUMNS] - SCALED_BITS)


def equivalent_noise(mean_slow_error: float) -> float:
    """The white noise that leaves the same mean |error| after the board's smoothing."""
    return float(mean_slow_error * np.sqrt(np.pi / 2 * (2 ** (SMOOTHING_BITS + 1) - 1)))


def noise_counts(state: Int32s) -> float:
    """RLS's recent error, as white noise. The sum that it comes from resolves half a count."""
    return equivalent_noise(max(state[at.SLOW_ERROR_SIZE] / 2**AVERAGING_BITS, 0.5))
