"""Dampers mounted in a structure: the `[dampers]` tables of a system file."""

import math
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

import msgspec

from mrdamper.analysis.bayes.saved import load_damper
from mrdamper.arrays import Floats
from mrdamper.errors import InputError
from mrdamper.messages import option
from mrdamper.models.damper import DamperModel, Interval
from mrdamper.models.model_file import FORMAT, from_document
from mrdamper.models.published import spencer_1997
from mrdamper.records.drive_levels import are_distinct
from mrdamper.records.units import NUMBER, common_unit
from mrdamper.structures.system.resizing import resized
from mrdamper.structures.system.table import Amount, Name, Positive, TomlTable

if TYPE_CHECKING:
    from mrdamper.analysis.bayes.posterior import Posterior

MM_IN_M = 1000.0

#: A model, the posterior of one, or the file of either.
DamperLike: TypeAlias = "DamperModel | Posterior | str | Path"

#: Each set, and the largest drive that its authors gave it.
_PUBLISHED = {"spencer-1997": (spencer_1997(x0_mm=0), 2.25)}
#: A `max_drive` is a slip of its unit if it is this many times the largest known drive.
_SLIP_FACTOR = 10
_MOST_DRIVE = 1000.0
_Scale = Annotated[float, msgspec.Meta(ge=1e-6, le=1e6)]


class DamperTable(TomlTable):
    remedy = (
        'Give its two ends, as in between = ["ground", 1], and its model = "damper.json". '
        'Write a drive with its unit: "0.5A".'
    )

    between: tuple[Name, Name]
    model: str | dict[str, Any] | None = None
    force_scale: _Scale = 1.0
    stroke_scale: _Scale = 1.0
    dashpot_n_s_m: Amount | None = None
    count: Annotated[int, msgspec.Meta(ge=1, le=10**6)] = 1
    lever_ratio: Positive = 1.0
    drive: str | None = None
    max_drive: str | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class MountedDamper:
    """`count` like dampers, side by side. Their stroke is `stroke` times the rows' displacements.

    `drive` is the steady drive under which the structure was measured, for updating. `factor` is
    the place of the structure's factor that scales the force, if one does. `known_drives` are
    those that the model was fitted on, or published for. `model` is `source`, as it was given,
    without its rig and at the two scales.
    """

    name: str
    model: DamperModel
    stroke: Floats
    count: int = 1
    drive: float = 0.0
    max_drive: float = 0.0
    known_drives: Interval | None = None
    posterior: "Posterior | None" = None
    source: DamperModel
    force_scale: float = 1.0
    stroke_scale: float = 1.0
    factor: int | None = None

    @property
    def only_drive(self) -> float | None:
        """That of a model which was fitted at one drive, and so says nothing of any other."""
        if self.model.needs_drive or not self.known_drives or are_distinct(*self.known_drives):
            return None
        return sum(self.known_drives) / 2

    def sampled(self, share: float, strength_share: float) -> DamperModel:
        """If it has a posterior, the sample that lies `share` of the way through it.

        Its strength is the quantile `strength_share` of the scatter between the damper's runs.
        """
        if not (posterior := self.posterior):
            return self.model
        from scipy.special import stdtrit

        sample = posterior.samples[int(share * len(posterior.samples))]
        drawn = dict(zip(posterior.names, sample, strict=True))
        values = {name: drawn.get(name, value) for name, value in self.source.parameters.items()}
        model = replace(self.source, parameters=values).without_rig()
        if scatter := model.scatter:
            spread = stdtrit(scatter.degrees_of_freedom, strength_share) * scatter.strength
            model = model.scaled(math.exp(spread))
        return resized(model, self.force_scale, self.stroke_scale)


def mount_damper(
    name: str, table: DamperTable, span: Floats, folder: Path, instead: "DamperLike | None"
) -> MountedDamper:
    """`span` is how far the ends move apart for a unit of each row. A dashpot is never replaced."""
    if not span.any():
        raise InputError("its ends cannot move apart. Give two different points.")
    if table.dashpot_n_s_m is None:
        source = instead or _source(table.model, folder)
    elif table.model is None:
        source = dashpot(table.dashpot_n_s_m / MM_IN_M)
    else:
        raise InputError("give a model or dashpot_n_s_m, not both.")
    if isinstance(source, str | Path):
        model, posterior = load_damper(Path(source))
    elif isinstance(source, DamperModel):
        model, posterior = source, None
    else:
        from mrdamper.analysis.bayes.bands import central_model

        model, posterior = central_model(source), source
    known = _known_drives(model)
    mounted = MountedDamper(
        name=name,
        model=resized(model.without_rig(), table.force_scale, table.stroke_scale),
        source=model,
        force_scale=table.force_scale,
        stroke_scale=table.stroke_scale,
        stroke=table.lever_ratio * span,
        count=table.count,
        drive=0.0 if table.drive is None else drive_of(table.drive, "drive", model),
        max_drive=_max_drive(table, model, known),
        known_drives=known,
        posterior=posterior,
    )
    only = mounted.only_drive
    if table.drive is not None and only is not None and are_distinct(only, mounted.drive):
        raise InputError(
            f"drive is {table.drive}, and the model was fitted at {only:.3g} {model.drive_unit} "
            "alone. Fit records at both drives."
        )
    return mounted


def dashpot(damping_n_s_mm: float) -> DamperModel:
    parameters = {"yield_force": 0.0, "damping": damping_n_s_mm}
    return DamperModel(name="bingham", parameters=parameters, origin="a linear dashpot")


def _source(model: str | dict[str, Any] | None, folder: Path) -> DamperModel | Path:
    if isinstance(model, dict):
        zeros = {"reference_position_mm": 0, "force_offset_n": 0}
        return from_document({"format": FORMAT, "version": 2, "zeros": zeros, **model}, "model")
    if model in _PUBLISHED:
        return _PUBLISHED[model][0]
    if model is None or not (folder / model).is_file():
        cause = "it has no model" if model is None else f"there is no file {folder / model}"
        raise InputError(
            f"{cause}. Give a file from `fit --out` or `bayes --out`, as its model or with "
            f"{option('damper')}, or a published set: {', '.join(_PUBLISHED)}."
        )
    return folder / model


def is_published(model: DamperModel, name: object) -> bool:
    return model == _PUBLISHED.get(str(name), (None,))[0]


def _known_drives(model: DamperModel) -> Interval | None:
    if model.fitted_range:
        return model.fitted_range.drive
    return next(((0.0, most) for it, most in _PUBLISHED.values() if model == it), None)


def _max_drive(table: DamperTable, model: DamperModel, known: Interval | None) -> float:
    stated = None if table.max_drive is None else drive_of(table.max_drive, "max_drive", model)
    if not model.needs_drive:
        return 0.0
    if stated is not None:
        most = _SLIP_FACTOR * known[1] if known else _MOST_DRIVE
        if stated > most:
            holds = f"the model holds up to {known[1]:.4g} {model.drive_unit}" if known else ""
            raise InputError(
                f"max_drive is {table.max_drive}, and {holds or 'no coil takes so much'}. "
                "Check its unit."
            )
        return stated
    if known:
        return known[1]
    published, most = _PUBLISHED.get(str(table.model), (None, 0.0))
    if published and published.drive_unit == model.drive_unit:
        return most
    return model.parameters["full_drive"]


def drive_of(text: str, key: str, model: DamperModel) -> float:
    number = re.fullmatch(rf"\s*({NUMBER})(.*)", text)
    unit = number and common_unit(number[2])
    example = f'"1{model.drive_unit or "A"}"'
    if not (number and unit and unit.base in ("V", "A") and 0 <= float(number[1]) < 1e6):
        raise InputError(f"{key} is {text!r}. Give a number from 0 up with its unit: {example}.")
    if model.needs_drive and unit.base != model.drive_unit:
        raise InputError(
            f"{key} is in {unit.base}, and the model's drive is in {model.drive_unit}. "
            f"Convert it with the coil's resistance, and write it like {example}."
        )
    return float(number[1]) * unit.factor
