"""The motions to tune on, in two folds, each of which tests the law that the other tuned."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import msgspec
import numpy as np

from mrdamper.arrays import Floats
from mrdamper.io.channels import AppliedForces
from mrdamper.structures.system.excitation import Loading, loading_of
from mrdamper.structures.system.structure import Structure

#: With fewer, neither the law nor its scatter can be told.
FEWEST_MOTIONS = 6

#: The envelope is the RMS over this share of the motion's length.
_ENVELOPE_SHARE = 0.05
_MATCHING_PASSES = 10


class Motion(NamedTuple):
    loading: Loading
    fold: int
    is_given: bool


def in_folds(
    structure: Structure, given: Sequence[Loading], is_random_road: bool, seed: int
) -> list[Motion]:
    """With too few, more are made. Each joins the fold of the one that it was made from."""

    def strength(loading: Loading) -> float:
        return float(np.sum(_values(loading) ** 2) / loading.rate_hz)

    # In the order 0 1 1 0, from the weakest up, the folds are about equally strong.
    ordered = enumerate(sorted(given, key=strength))
    motions = [Motion(loading, (place + 1) // 2 % 2, True) for place, loading in ordered]
    for place in range(len(given), FEWEST_MOTIONS):
        fold = place % 2 if len(given) == 1 else int(2 * sum(it.fold for it in motions) < place)
        parents = [it for it in motions if it.is_given and (it.fold == fold or len(given) == 1)]
        random = np.random.default_rng([seed, place])
        if is_random_road and structure.road:
            road = msgspec.structs.replace(structure.road, seed=int(random.integers(2**31)))
            made = loading_of(replace(structure, road=road))
        else:
            made = like(parents[place // 2 % len(parents)].loading, random)
        motions.append(Motion(made, fold, False))
    return motions


def like(loading: Loading, random: np.random.Generator) -> Loading:
    """Another with the same Fourier amplitudes, nearly the same envelope, and random phases."""
    values = _values(loading).reshape(len(_values(loading)), -1)
    spectrum, envelope = np.fft.rfft(values, axis=0), _envelope(values)
    phases = np.exp(2j * np.pi * random.random((len(spectrum), 1)))
    made = np.fft.irfft(spectrum * phases, len(values), axis=0)
    for _ in range(_MATCHING_PASSES):
        shaped = np.fft.rfft(made * envelope / _envelope(made), axis=0)
        made = np.fft.irfft(np.abs(spectrum) * np.exp(1j * np.angle(shaped)), len(values), axis=0)
    key = "force_n" if isinstance(loading, AppliedForces) else "acceleration_m_s2"
    changes: dict[str, Any] = {key: made.reshape(_values(loading).shape)}
    return replace(loading, origin=f"a motion like {loading.origin}", **changes)


def _values(loading: Loading) -> Floats:
    return loading.force_n if isinstance(loading, AppliedForces) else loading.acceleration_m_s2


def _envelope(values: Floats) -> Floats:
    from scipy.ndimage import uniform_filter1d

    window = max(round(_ENVELOPE_SHARE * len(values)), 1)
    squares = uniform_filter1d(values**2, window, axis=0)
    return np.asarray(np.sqrt(np.maximum(squares, 0) + 1e-12 * squares.max()))
