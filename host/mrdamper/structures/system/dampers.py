"""Dampers mounted in a structure: the `[dampers]` tables of a system file."""

import math
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

import msgspec
from scipy.special import stdtrit

from mrdamper.analysis.bayes.bands import central_model
from mrdamper.analysis.bayes.posterior import Posterior
from mrdamper.analysis.bayes.saved import load_damper
from mrdamper.arrays import Floats
from mrdamper.errors import InputError
from mrdamper.messages import option
from mrdamper.models.damper import DamperModel, Interval
from mrdamper.models.published import spencer_1997
from mrdamper.records.drive_levels import are_distinct
from mrdamper.records.units import NUMBER, common_unit
from mrdamper.structures.system.table import Amount, Name, Positive, TomlTable

MM_IN_M = 1000.0

#: A model, the posterior of one, or the file of either.
DamperLike = DamperModel | Posterior | str | Path

#: Each set, and the largest drive that its authors gave it.
_PUBLISHED = {"spencer-1997": (spencer_1997(x0_mm=0), 2.25)}
#: A `max_drive` is a slip of its unit if it is this many times the largest known drive.
_SLIP_FACTOR = 10
_MOST_DRIVE = 1000.0


class DamperTable(TomlTable):
    remedy = (
        'Give its two ends, as in between = ["ground", 1], and its model = "damper.json". '
        'Write a drive with its unit: "0.5A".'
    )

    between: tuple[Name, Name]
    model: str | None = None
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
    those that the model was fitted on, or published for.
    """

    name: str
    model: DamperModel
    stroke: Floats
    count: int = 1
    drive: float = 0.0
    max_drive: float = 0.0
    known_drives: Interval | None = None
    posterior: Posterior | None = None
    factor: int | None = None

    def at(self, factors: Floats) -> DamperModel:
        return self.model if self.factor is None else self.model.scaled(factors[self.factor])

    @property
    def only_drive(self) -> float | None:
        """That of a model which was fitted at one drive, and so says nothing of any other."""
        if self.model.needs_drive or not self.known_drives or are_distinct(*self.known_drives):
            return None
        return sum(self.known_drives) / 2

    def sampled(self, share: float, strength_share: float) -> "MountedDamper":
        """If it has a posterior, the sample that lies `share` of the way through it.

        Its strength is the quantile `strength_share` of the scatter between the damper's runs.
        """
        if not (posterior := self.posterior):
            return self
        sample = posterior.samples[int(share * len(posterior.samples))]
        drawn = dict(zip(posterior.names, sample, strict=True))
        values = {name: drawn.get(name, value) for name, value in self.model.parameters.items()}
        model = replace(self.model, parameters=values).without_rig()
        if scatter := model.scatter:
            spread = stdtrit(scatter.degrees_of_freedom, strength_share) * scatter.strength
            model = model.scaled(math.exp(spread))
        return replace(self, model=model)


def mount_damper(
    name: str, table: DamperTable, span: Floats, folder: Path, instead: DamperLike | None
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
    elif isinstance(source, Posterior):
        model, posterior = central_model(source), source
    else:
        model, posterior = source, None
    known = _known_drives(table, model)
    mounted = MountedDamper(
        name=name,
        model=model.without_rig(),
        stroke=table.lever_ratio * span,
        count=table.count,
        drive=0.0 if table.drive is None else _drive(table.drive, "drive", model),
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


def _source(model: str | None, folder: Path) -> DamperModel | Path:
    if model in _PUBLISHED:
        return _PUBLISHED[model][0]
    if model is None or not (folder / model).is_file():
        cause = "it has no model" if model is None else f"there is no file {folder / model}"
        raise InputError(
            f"{cause}. Give a file from `fit --out` or `bayes --out`, as its model or with "
            f"{option('damper')}, or a published set: {', '.join(_PUBLISHED)}."
        )
    return folder / model


def _known_drives(table: DamperTable, model: DamperModel) -> Interval | None:
    if model.fitted_range:
        return model.fitted_range.drive
    published, most = _PUBLISHED.get(table.model or "", (None, 0.0))
    return (0.0, most) if model == published else None


def _max_drive(table: DamperTable, model: DamperModel, known: Interval | None) -> float:
    stated = None if table.max_drive is None else _drive(table.max_drive, "max_drive", model)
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
    published, most = _PUBLISHED.get(table.model or "", (None, 0.0))
    if published and published.drive_unit == model.drive_unit:
        return most
    return model.parameters["full_drive"]


def _drive(text: str, key: str, model: DamperModel) -> float:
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
