"""A linear structure whose stiffness has an uncertain factor on each substructure. All in SI."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.sparse import coo_array, csr_array

from mrdamper.arrays import Floats, Indices
from mrdamper.errors import InputError, concerning
from mrdamper.messages import option
from mrdamper.models.trust import check_trusted
from mrdamper.structures.system.table import look_up

if TYPE_CHECKING:
    from mrdamper.structures.system.dampers import MountedDamper
    from mrdamper.structures.system.excitation import MotionTable
    from mrdamper.structures.system.factors import Factor
    from mrdamper.structures.system.roads import Road

GROUND = "ground"


@dataclass(frozen=True, eq=False, kw_only=True)
class Assembly:
    """What each kind of description builds. `stiffness` is the whole, and includes every part.

    `locate` turns a user's name for a degree of freedom into its row. `influence` gives each
    row's movement when the ground moves by 1, in the direction that the user named. `points` are
    the rows that a simulation reports, where the kind has its own. `along` gives, for two nodes,
    how far they move apart for a unit of each row.
    """

    mass: csr_array
    stiffness: csr_array
    parts: Mapping[str, csr_array | coo_array]
    locate: Callable[[Any], int]
    influence: Callable[[Any], Floats]
    dashpots: csr_array | None = None
    points: Mapping[str, int] = field(default_factory=dict)
    along: Callable[[Any, Any], Floats] | None = None

    def span(self, first: Any, second: Any) -> Floats:
        """How far two ends move apart, for a unit of each row."""
        ends = (first, second)
        if self.along and not any(end == GROUND or ":" in str(end) for end in ends):
            return self.along(first, second)
        span = np.zeros(self.mass.shape[0])
        for end, sign in zip(ends, (-1, 1), strict=True):
            if end != GROUND:
                span[self.locate(end)] += sign
        return span


@dataclass(frozen=True, eq=False, kw_only=True)
class Structure:
    """K(θ) = `stiffness` + Σ (θᵢ − 1) `substructures`[i], in the order of `factors`.

    `damping` has a ratio for each mode that is kept. `sensors` are the measured rows. The
    structure is shaken by the ground, through `influence`, or else by forces on the `loaded` rows.

    A system file adds the rest: a damping matrix, `dashpots`, which acts beside the ratios; the
    `points` that a simulation reports; what shakes it; and its `[law]` table, as it was written.
    Base shear is along `sway`, each row's movement when the whole moves by 1, if that is known.
    """

    mass: csr_array
    stiffness: csr_array
    substructures: tuple[csr_array, ...]
    factors: "Mapping[str, Factor]"
    damping: Floats
    sensors: Mapping[str, int]
    influence: Floats | None
    loaded: Mapping[str, int]
    origin: str = "the structure"
    path: Path | None = None
    dashpots: csr_array | None = None
    dampers: "tuple[MountedDamper, ...]" = ()
    points: Mapping[str, int] = field(default_factory=dict)
    motion: "MotionTable | None" = None
    road: "Road | None" = None
    law: Mapping[str, Any] | None = None
    is_quarter_car: bool = False
    sway: Floats = field(default_factory=lambda: np.zeros(0))

    @cached_property
    def priors(self) -> dict[str, Any]:
        return {name: factor.prior() for name, factor in self.factors.items()}

    def with_modes(self, most: int) -> "Structure":
        return replace(self, damping=self.damping[:most])

    @property
    def max_drives(self) -> Floats:
        return np.array([damper.max_drive for damper in self.dampers])

    @property
    def drive_unit(self) -> str:
        """Of the first damper that has a drive."""
        return next((it.model.drive_unit or "" for it in self.dampers if it.max_drive), "")

    def without_load_cell(self) -> "Structure":
        """The same, for a board whose tracker and law use the model's force."""
        return replace(self, law={**(self.law or {}), "load_cell": False})

    def controlled_damper(self, name: str | None = None) -> int:
        """The place of the one with this `name`, or else of the only one that has a drive."""
        places = {damper.name: place for place, damper in enumerate(self.dampers)}
        if name is not None:
            with concerning(self.origin):
                return look_up(places, name, "damper")
        driven = [damper.name for damper in self.dampers if damper.max_drive]
        if len(driven) > 1:
            raise InputError(
                f"{self.origin} has {len(driven)} dampers, and a board controls one. Pick it with "
                f"{option('damper_name')}: {', '.join(driven)}."
            )
        return places[driven[0]] if driven else 0

    @property
    def has_real_modes(self) -> bool:
        """Whether its response is a sum of modes that move each on its own."""
        return self.dashpots is None and not self.dampers

    @property
    def modes(self) -> int:
        return len(self.damping)

    @property
    def sensor_rows(self) -> Indices:
        return np.array(list(self.sensors.values()))

    @property
    def loads(self) -> Floats:
        """The force on each row, for a unit of each input."""
        if self.influence is not None:
            return np.asarray(-(self.mass @ self.influence))[:, None]
        rows = np.arange(self.mass.shape[0])[:, None]
        return np.asarray(rows == list(self.loaded.values()), dtype=np.float64)

    @property
    def carried(self) -> Floats:
        """What each input adds straight to each sensor: the ground carries a sensor along."""
        if self.influence is not None:
            return self.influence[self.sensor_rows, None]
        return np.zeros((len(self.sensors), len(self.loaded)))

    @cached_property
    def dense_matrices(self) -> Floats:
        """The mass, the stiffness and each substructure."""
        return np.array([it.toarray() for it in (self.mass, self.stiffness, *self.substructures)])

    def check_trusted(self, allow_untrusted: bool) -> None:
        for damper in self.dampers:
            with concerning(f"The damper {damper.name!r}"):
                check_trusted(damper.model, allow_untrusted)

    def factors_or_ones(self, factors: Floats | None) -> Floats:
        return np.ones(len(self.factors)) if factors is None else np.asarray(factors, float)

    def stiffness_at(self, factors: Floats) -> csr_array:
        if np.shape(factors) != (len(self.substructures),):
            raise InputError(f"Give one factor for each of: {', '.join(self.factors)}.")
        pattern, whole, parts = self._stiffness_entries
        return csr_array(
            (whole + parts @ np.subtract(factors, 1), *pattern), shape=self.stiffness.shape
        )

    @cached_property
    def _stiffness_entries(self) -> tuple[tuple[Indices, Indices], Floats, csr_array]:
        """Every matrix's entries in one pattern, so that a sum of them is one product."""
        size = self.stiffness.shape[0]
        matrices = [matrix.tocoo() for matrix in (self.stiffness, *self.substructures)]
        places = np.concatenate([size * each.row.astype(np.int64) + each.col for each in matrices])
        places, entries = np.unique(places, return_inverse=True)
        owners = np.repeat(np.arange(len(matrices)), [each.nnz for each in matrices])
        values = np.concatenate([each.data for each in matrices])
        table = csr_array((values, (entries, owners)), shape=(len(places), len(matrices)))
        pattern = places % size, np.searchsorted(places, size * np.arange(size + 1))
        return pattern, table[:, [0]].toarray().ravel(), table[:, 1:]


def numbered_row(place: Any, rows: int, noun: str) -> int:
    if type(place) is not int or not 1 <= place <= rows:
        raise InputError(f"there is no {noun} {place!r}. Give a whole number from 1 to {rows}.")
    return place - 1
