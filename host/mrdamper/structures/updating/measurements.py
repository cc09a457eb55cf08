"""Measurements of a structure: simulating them, and matching them to its sensors and loading."""

from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np
from numpy.linalg import norm
from scipy.interpolate import make_interp_spline

from mrdamper.arrays import Floats
from mrdamper.errors import InputError
from mrdamper.io.channels import AppliedForces, Channels, GroundMotion
from mrdamper.messages import option
from mrdamper.structures.dynamics.response import structure_response
from mrdamper.structures.system.columns import match_columns
from mrdamper.structures.system.excitation import Loading, loading_of, loading_rows
from mrdamper.structures.system.structure import Structure
from mrdamper.warning import CodedWarning

_MOST_DRIFT_SAMPLES = 0.25


def simulate_measurements(
    structure: Structure,
    loading: Loading,
    factors: Floats | None = None,
    *,
    noise_share: float = 0.03,
    seed: int = 0,
) -> Channels:
    """Make noisy measurements of a structure, to try `update_structure` on.

    Args:
        structure: From `load_structure`.
        loading: What shakes it: a `GroundMotion`, or `AppliedForces`.
        factors: A multiplier for each of the file's `[factors]`, in order. By default all are 1.
        noise_share: The noise's standard deviation, as a share of each channel's own.
        seed: The same seed gives the same result.

    Returns:
        The `Channels`, in m/s², with one for each sensor.

    Example:
        >>> building = mrdamper.load_structure("examples/shear-building.toml")
        >>> mrdamper.simulate_measurements(building, mrdamper.el_centro(), [0.8, 1.1]).names
        ('storey 1', 'storey 2')
    """
    loading = loading_of(structure, loading)
    given = structure.factors_or_ones(factors)
    if not ((given > 0) & (given < 1e12)).all():
        raise InputError(f"The factors are {given}. Give finite numbers above 0.")
    clean = structure_response(structure, loading, factors)
    # A stream of its own, so that a sampler with the same seed draws other numbers.
    noise = np.random.default_rng([seed, 1]).standard_normal(clean.shape)
    return Channels(
        rate_hz=loading.rate_hz,
        acceleration_m_s2=clean + noise_share * clean.std(axis=0) * noise,
        names=tuple(structure.sensors),
        start_s=loading.start_s,
        origin="simulated measurements",
    )


def at_rate_of(loading: Loading, measured: Channels) -> Loading:
    """The same loading, filled in with straight lines, if it was measured a whole number of times
    as often. Otherwise as it is."""
    key = "force_n" if isinstance(loading, AppliedForces) else "acceleration_m_s2"
    values, samples = getattr(loading, key), len(measured.acceleration_m_s2)
    times = round(measured.rate_hz / loading.rate_hz) if loading.rate_hz > 0 else 0
    if times < 2 or not (len(values) - 1) * times < samples <= len(values) * times:
        return loading
    line = make_interp_spline(np.arange(len(values)), values, k=1, check_finite=False)
    filled: dict[str, Any] = {key: line(np.minimum(np.arange(samples) / times, len(values) - 1))}
    return replace(loading, rate_hz=times * loading.rate_hz, **filled)


def without_ground(structure: Structure, loading: Loading, measured: Channels) -> Channels:
    """A shake table's log holds the table's own acceleration beside the floors'."""
    values, names = measured.acceleration_m_s2, measured.names
    ground = loading.acceleration_m_s2 if isinstance(loading, GroundMotion) else np.zeros(0)
    if values.shape != (len(ground), len(names)) or match_columns(names, list(structure.sensors)):
        return measured
    is_ground = np.abs(ground @ values) > (1 - 1e-9) * norm(ground) * norm(values, axis=0)
    kept = tuple(compress(names, ~is_ground))
    return (
        replace(measured, names=kept, acceleration_m_s2=values[:, ~is_ground]) if kept else measured
    )


def match_measurements(
    structure: Structure, loading: Loading, measured: Channels
) -> tuple[Structure, list[str]]:
    """The structure with just the measured sensors, in the columns' order, and any warnings."""
    values = measured.acceleration_m_s2
    if values.ndim != 2 or values.shape[1] != len(measured.names) or not np.isfinite(values).all():
        raise InputError(f"{measured.origin} must hold a finite column for each of its names.")
    samples = loading_rows(structure, loading).shape[1]
    if abs(measured.rate_hz / loading.rate_hz - 1) * samples > _MOST_DRIFT_SAMPLES:
        raise InputError(
            f"{measured.origin} has a time step of {1 / measured.rate_hz:.6g} s, and "
            f"{loading.origin} one of {1 / loading.rate_hz:.6g} s. Resample one to match the other."
            + f" For a motion that is scaled already, give {option('time_scale', '1')}."
            * bool(structure.motion)
        )
    if len(values) != samples:
        raise InputError(
            f"The lengths differ: {measured.origin} has {len(values)} samples, and "
            f"{loading.origin} has {samples}. Cut both to the same span, starting from rest."
        )
    warnings = [*loading.warnings, *measured.warnings]
    if abs(measured.start_s - loading.start_s) * loading.rate_hz > 0.5:
        message = (
            f"{measured.origin} starts at {measured.start_s:g} s and {loading.origin} at "
            f"{loading.start_s:g} s. Their first samples are taken to be simultaneous."
        )
        warnings.append(CodedWarning("starts-differ", message))
    return replace(structure, sensors=_measured_sensors(structure, measured)), warnings


def _measured_sensors(structure: Structure, measured: Channels) -> dict[str, int]:
    columns = match_columns(measured.names, list(structure.sensors))
    if columns is None:
        raise InputError(
            f"{measured.origin} has the channels {', '.join(measured.names)}, and "
            f"{structure.origin} the sensors {', '.join(structure.sensors)}. Name each column "
            "after its sensor, or give one column for each sensor, in order."
        )
    return {name: structure.sensors[name] for name in columns}
