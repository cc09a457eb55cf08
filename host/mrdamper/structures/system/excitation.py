"""What shakes a system: its file's motion or road, or the user's, played as the file says."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np

from mrdamper.arrays import Floats
from mrdamper.errors import InputError
from mrdamper.io.channels import AppliedForces, GroundMotion, SeriesReader
from mrdamper.io.ground_motion import ground_motion, read_ground_motion
from mrdamper.io.names import ACCELERATION
from mrdamper.messages import option
from mrdamper.structures.system.columns import match_columns
from mrdamper.structures.system.elcentro import el_centro
from mrdamper.structures.system.structure import Structure
from mrdamper.structures.system.table import Name, Number, Positive, TomlTable, listed, name_text

Loading = GroundMotion | AppliedForces
#: Or the file of a ground motion.
LoadingLike = Loading | str | Path


class MotionTable(TomlTable):
    remedy = "Give a time_scale from 0.001 to 1000, and seconds above 0: docs/systems.md has all."

    file: str | list[str] | None = None
    column: Name | None = None
    unit: str | None = None
    rate_hz: Positive | None = None
    time: Name | None = None
    sheet: Name | None = None
    decimal: str | None = None
    time_scale: Annotated[float, msgspec.Meta(ge=1e-3, le=1e3)] = 1.0
    peak_m_s2: Positive | None = None
    amplitude_scale: Number = 1.0
    seconds: Positive | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class _ScaledMotion(GroundMotion):
    """From `loading_of`, which does not scale it twice."""

    file: str
    start_velocity_m_s: float


@dataclass(frozen=True, eq=False, kw_only=True)
class _ScaledForces(AppliedForces):
    """The same for forces."""

    file: str


def loadings_of(structure: Structure, given: Sequence[LoadingLike] = ()) -> list[Loading]:
    """`given`, or else the file's own road or motions, or else El Centro; scaled and cut."""
    motion = structure.motion or MotionTable()
    read = (read_ground_motion(it) if isinstance(it, str | Path) else it for it in given)
    return [_played(each, motion) for each in [*read] or _own_loadings(structure, motion)]


def loading_of(structure: Structure, given: Loading | None = None) -> Loading:
    """The same, where one is needed."""
    first, *others = loadings_of(structure, [given] if given else ())
    if others:
        raise InputError(
            f"{structure.origin} has a suite of {1 + len(others)} motions, and one is needed here. "
            f"Name it with {option('motion')}; in Python, `simulate_suite` takes them all."
        )
    return first


def file_of(loading: Loading) -> str:
    """Its origin, before it was scaled."""
    return getattr(loading, "file", loading.origin)


def ground_velocity_m_s(motion: GroundMotion, step_s: float, inputs: Floats) -> Floats:
    """At each of the `inputs`: the motion's accelerations, every `step_s`."""
    played: Any = _played(motion, MotionTable())
    return np.asarray(played.start_velocity_m_s + integral(inputs, step_s))


def integral(values: Floats, step_s: float) -> Floats:
    """From 0, by the trapezoidal rule."""
    return np.asarray((np.cumsum(values) - (values + values[0]) / 2) * step_s)


def _played(loading: Loading, motion: MotionTable) -> Loading:
    if isinstance(loading, _ScaledMotion | _ScaledForces):
        return loading
    key = "force_n" if isinstance(loading, AppliedForces) else "acceleration_m_s2"
    values = np.asarray(getattr(loading, key), dtype=np.float64)
    if not (np.isfinite(values).all() and values.any() and loading.rate_hz > 0):
        raise InputError(f"{loading.origin} must be finite and not all 0, at a rate above 0.")
    changes: dict[str, Any] = {"file": loading.origin, "origin": loading.origin}
    if motion.peak_m_s2 and isinstance(loading, GroundMotion):
        values = values * (motion.peak_m_s2 / np.abs(values).max())
        changes["origin"] += f" with a peak of {motion.peak_m_s2:g} m/s2"
    if motion.time_scale != 1:
        changes["origin"] += f" at a time scale of {motion.time_scale:g}"
    values, rate_hz = motion.amplitude_scale * values, loading.rate_hz / motion.time_scale
    if motion.seconds and motion.seconds * rate_hz < 1:
        raise InputError(
            f"[motion] seconds is shorter than a sample of {loading.origin}. Raise it."
        )
    changes |= {
        key: values[: motion.seconds and round(motion.seconds * rate_hz) + 1],
        "rate_hz": rate_hz,
        "start_s": loading.start_s * motion.time_scale,
    }
    if isinstance(loading, AppliedForces):
        return _ScaledForces(**vars(loading) | changes)
    # A road, or a record that was cut, is moving at its start. On the whole it goes nowhere.
    start_m_s = -float(integral(values, 1 / rate_hz).mean())
    return _ScaledMotion(**vars(loading) | changes, start_velocity_m_s=start_m_s)


def _own_loadings(structure: Structure, motion: MotionTable) -> list[Loading]:
    if structure.road:
        return [structure.road.motion()]
    if not motion.file:
        return [el_centro()]
    column, time, sheet = map(name_text, (motion.column, motion.time, motion.sheet))
    how = None, motion.rate_hz, time, sheet, motion.decimal
    readers = (
        SeriesReader(Path(it), ACCELERATION, motion.spell, *how) for it in listed(motion.file)
    )
    return [ground_motion(reader, column, motion.unit) for reader in readers]


def loading_rows(structure: Structure, loading: Loading) -> Floats:
    """A row of samples for each of the structure's inputs."""
    inputs = _inputs(structure, loading)
    if not (np.isfinite(inputs).all() and inputs.any() and loading.rate_hz > 0):
        raise InputError(f"{loading.origin} must be finite and not all 0, at a rate above 0.")
    return inputs


def _inputs(structure: Structure, loading: Loading) -> Floats:
    if isinstance(loading, GroundMotion):
        if structure.influence is None:
            raise InputError(
                f"{structure.origin} is shaken by forces. Give those ({option('forces')})."
            )
        return np.array([loading.acceleration_m_s2], dtype=np.float64)
    if structure.influence is not None:
        raise InputError(
            f"{structure.origin} is shaken by the ground. Give a motion ({option('motion')})."
        )
    inputs = np.array(np.atleast_2d(np.transpose(loading.force_n)), dtype=np.float64, order="C")
    wanted = list(structure.loaded)
    columns = match_columns(loading.names or ("",) * len(inputs), wanted)
    if columns is None or not len(inputs) == len(columns) == len(wanted):
        raise InputError(
            f"{loading.origin} has {len(inputs)} forces ({', '.join(loading.names)}). "
            f"Give one column for each of these, by name or in order: {', '.join(wanted)}."
        )
    return inputs[[columns.index(name) for name in wanted]]
