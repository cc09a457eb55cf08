"""What shakes a system: its file's motion or road, or the user's, played as the file says."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np

from mrdamper.arrays import Floats
from mrdamper.errors import InputError
from mrdamper.io.channels import AppliedForces, GroundMotion, SeriesReader
from mrdamper.io.ground_motion import ground_motion
from mrdamper.io.names import ACCELERATION
from mrdamper.messages import option
from mrdamper.structures.system.columns import match_columns
from mrdamper.structures.system.elcentro import el_centro
from mrdamper.structures.system.structure import Structure
from mrdamper.structures.system.table import Name, Number, Positive, TomlTable, name_text

Loading = GroundMotion | AppliedForces


class MotionTable(TomlTable):
    remedy = "Give a time_scale from 0.001 to 1000, and seconds above 0: docs/systems.md has all."

    file: str | None = None
    column: Name | None = None
    unit: str | None = None
    rate_hz: Positive | None = None
    time: Name | None = None
    sheet: Name | None = None
    decimal: str | None = None
    time_scale: Annotated[float, msgspec.Meta(ge=1e-3, le=1e3)] = 1.0
    amplitude_scale: Number = 1.0
    seconds: Positive | None = None


class _ScaledMotion(GroundMotion):
    """From `loading_of`, which does not scale it twice."""


class _ScaledForces(AppliedForces):
    """The same for forces."""


def loading_of(
    structure: Structure, given: Loading | None = None, *, time_scale: float | None = None
) -> Loading:
    """`given`, or else the file's own road or motion, or else El Centro; scaled and cut."""
    motion = structure.motion or MotionTable()
    loading = given or _own_loading(structure, motion)
    if isinstance(loading, _ScaledMotion | _ScaledForces) or (
        not structure.motion and time_scale is None
    ):
        return loading
    time_scale = motion.time_scale if time_scale is None else time_scale
    if not time_scale > 0:
        raise InputError(f"The time scale is {time_scale:g}. Give one above 0.")
    if time_scale != 1:
        loading = replace(
            loading,
            rate_hz=loading.rate_hz / time_scale,
            start_s=loading.start_s * time_scale,
            origin=f"{loading.origin} at a time scale of {time_scale:g}",
        )
    if motion.seconds and motion.seconds * loading.rate_hz < 1:
        raise InputError(
            f"[motion] seconds is shorter than a sample of {loading.origin}. Raise it."
        )
    kept = slice(motion.seconds and round(motion.seconds * loading.rate_hz) + 1)
    if isinstance(loading, AppliedForces):
        scaled = motion.amplitude_scale * loading.force_n[kept]
        return _ScaledForces(**vars(replace(loading, force_n=scaled)))
    scaled = motion.amplitude_scale * loading.acceleration_m_s2[kept]
    return _ScaledMotion(**vars(replace(loading, acceleration_m_s2=scaled)))


def _own_loading(structure: Structure, motion: MotionTable) -> Loading:
    if structure.road:
        return structure.road.motion()
    if not motion.file:
        return el_centro()
    column, time, sheet = map(name_text, (motion.column, motion.time, motion.sheet))
    reader = SeriesReader(
        Path(motion.file),
        ACCELERATION,
        motion.spell,
        None,
        motion.rate_hz,
        time,
        sheet,
        motion.decimal,
    )
    return ground_motion(reader, column, motion.unit)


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
