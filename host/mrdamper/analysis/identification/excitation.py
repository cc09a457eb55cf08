"""How many of a regressor's directions the motion excites, as opposed to the sensor's noise.

A pure sine leaves two directions of Kaul's regressor empty. Any noise, even the rounding in
a text file, fills them, so the rank looks full although θ there only describes the noise.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mrdamper.analysis.identification.least_squares import LeastSquares
from mrdamper.analysis.identification.terms import (
    Term,
    history_samples,
    regressor_matrix,
    row_chunks,
)
from mrdamper.records.noise import noise_sd
from mrdamper.records.record import Record

# Roughness beyond this share of a signal's spread is taken for broadband motion, not for noise.
_LARGEST_NOISE_SHARE = 0.05
_NOISE_FILLED = 0.5
_PROBED_CHUNKS = 4


def excited_directions(record: Record, terms: Sequence[Term], fit: LeastSquares) -> int:
    """The rank, less the directions in which displacement noise alone gives half the variance."""
    history = history_samples(terms)
    chunks = list(row_chunks(record.segment_spans(), history))
    chunks = sorted(chunks, key=lambda rows: rows.start - rows.stop)[: len(chunks) // 2 + 1]
    generator = np.random.default_rng(0)
    changes = []
    for rows in chunks[:: math.ceil(len(chunks) / _PROBED_CHUNKS)]:
        piece = record.cut(rows.start - history, rows.stop)
        x = piece.displacement_mm
        noise_mm = min(noise_sd(x), _LARGEST_NOISE_SHARE * float(np.std(x)))
        noisier = replace(piece, displacement_mm=x + generator.normal(0, noise_mm, len(x)))
        inside = slice(history, len(piece))
        change = regressor_matrix(noisier, terms, inside) - regressor_matrix(piece, terms, inside)
        changes.append(change @ fit.whitening)
    stacked = np.vstack(changes)
    shares = np.linalg.eigvalsh(stacked.T @ stacked) * fit.rows / len(stacked)
    return int(np.sum(shares < _NOISE_FILLED))
