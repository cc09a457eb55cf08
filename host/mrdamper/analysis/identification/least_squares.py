"""Batch least squares, by a QR factor that grows a chunk at a time."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dgeqrf

from mrdamper.arrays import Floats
from mrdamper.errors import InputError

# With every term scaled to length 1, a direction this much weaker than the strongest is rounding.
_RANK_TOLERANCE = 1e-10


@dataclass(frozen=True, eq=False)
class LeastSquares:
    """Where `rank` is short of the number of terms, `theta` is one of many equally good answers.

    The terms that take part in that freedom have NaN for a standard error. `whitening` is a square
    root of the pseudo-inverse of ΦᵀΦ, with one column for each direction that the data determine.
    """

    theta: Floats
    standard_errors: Floats
    rank: int
    rows: int
    whitening: Floats


def triangular_factor(chunks: Iterable[tuple[Floats, Floats]]) -> tuple[Floats, int]:
    """R of [Φ y] = QR, and the number of rows, from chunks of (Φ, y).

    R holds all that any regression of y on columns of Φ needs. ΦᵀΦ would too, but it squares the
    condition number, and neighbouring lags of a smooth signal are already close to collinear.
    """
    factor, rows = np.zeros((0, 0)), 0
    for matrix, target in chunks:
        width = matrix.shape[1] + 1
        stack = np.empty((width + len(matrix), width), order="F")
        stack[:width] = factor if factor.size else 0
        stack[width:, :-1] = matrix
        stack[width:, -1] = target
        factor = np.triu(dgeqrf(stack, overwrite_a=True)[0][:width])
        rows += len(matrix)
    if not np.isfinite(factor).all():
        raise InputError("The regressor overflows. Check the units of the channels.")
    return factor, rows


def solve(chunks: Iterable[tuple[Floats, Floats]]) -> LeastSquares:
    """Kaul's equation 2, with standard errors that take the residuals as independent."""
    factor, rows = triangular_factor(chunks)
    if rows < max(len(factor), 1):
        raise InputError("Least squares needs more samples than terms. Give a longer record.")
    regressor, target = factor[:, :-1], factor[:, -1]
    lengths = np.linalg.norm(regressor, axis=0)
    lengths[lengths == 0] = 1
    left, strengths, right = np.linalg.svd(regressor / lengths, full_matrices=False)
    rank = int(np.sum(strengths > _RANK_TOLERANCE * strengths[0]))
    whitening = right[:rank].T / strengths[:rank] / lengths[:, None]
    theta = whitening @ (left[:, :rank].T @ target)
    noise = np.linalg.norm(target - regressor @ theta) / np.sqrt(rows - rank)
    standard_errors = noise * np.linalg.norm(whitening, axis=1)
    standard_errors[np.linalg.norm(right[rank:], axis=0) > 1e-6] = np.nan
    return LeastSquares(theta, standard_errors, rank, rows, whitening)
