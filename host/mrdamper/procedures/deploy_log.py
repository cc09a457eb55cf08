"""A deployed board's log, in physical units."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from mrdamper.arrays import Int32s
from mrdamper.board.device.health_decoder import TRIPS
from mrdamper.tables import Column
from mrdamper_core import deployment_format as at
from mrdamper_core.control_state import STRENGTH_BITS

_HOUR_S = 3600
_MM_IN_M = 1000


@dataclass(frozen=True)
class LoggedTrip:
    """The board has no calendar, so a time is in its hours of control."""

    at_hours: Annotated[float, Column("at (h)")]
    cause: Annotated[str, Column("cause")]


@dataclass(frozen=True)
class Spell:
    """Of shaking. `strength` is the damper's force over its model's, if a load cell showed it."""

    at_hours: Annotated[float, Column("at (h)")]
    seconds: Annotated[float, Column("length (s)")]
    peak_stroke_mm: Annotated[float, Column("stroke (mm)")]
    peak_speed_mm_s: Annotated[float, Column("speed (mm/s)")]
    peak_force_n: Annotated[float, Column("force (N)")]
    peak_drive: Annotated[float, Column("drive")]
    energy_j: Annotated[float, Column("energy (J)")]
    strength: Annotated[float | None, Column("strength")]
    lasting_loss: Annotated[bool, Column("lasting loss", lambda it: "yes" * it.lasting_loss)]

    @classmethod
    def of(cls, entry: Int32s) -> Self:
        mm, mm_s, newtons, drive, rate_hz = entry[at.SCALES :].view(np.float32).tolist()
        words = entry.tolist()
        energy = (words[at.ENERGY_HIGH] << at.ENERGY_LOW_BITS) + words[at.ENERGY_LOW]
        return cls(
            at_hours=words[at.BEGAN_S] / _HOUR_S,
            seconds=words[at.SAMPLES] / rate_hz,
            peak_stroke_mm=abs(mm) * words[at.STROKE],
            peak_speed_mm_s=abs(mm_s) * words[at.SPEED],
            peak_force_n=abs(newtons) * words[at.FORCE],
            peak_drive=drive * words[at.DUTY],
            energy_j=(energy << at.ENERGY_SHIFT) * newtons * mm_s / rate_hz / _MM_IN_M,
            strength=words[at.STRENGTH] / 2**STRENGTH_BITS or None,
            lasting_loss=bool(words[at.HAD_LASTING_LOSS]),
        )


@dataclass(frozen=True)
class BoardLog:
    """The counts are of all time. `trips` and `spells` are the latest, in order."""

    hours: float
    trip_count: int
    spell_count: int
    lasting_loss: bool
    trips: tuple[LoggedTrip, ...]
    spells: tuple[Spell, ...]

    @classmethod
    def of(cls, words: Int32s) -> Self:
        ring = words[at.FIRST_ENTRY :].reshape(at.ENTRIES, at.ENTRY_WORDS)
        entries = np.roll(ring, -1 - words[at.NEWEST_ENTRY], axis=0)
        return cls(
            hours=int(words[at.SECONDS]) / _HOUR_S,
            trip_count=int(words[at.TRIPS]),
            spell_count=int(words[at.SPELLS]),
            lasting_loss=bool(words[at.HAS_LASTING_LOSS]),
            trips=tuple(
                LoggedTrip(int(it[at.BEGAN_S]) / _HOUR_S, _cause(it))
                for it in entries
                if it[at.KIND] in (at.TRIPPED, at.RESTARTED)
            ),
            spells=tuple(Spell.of(it) for it in entries if it[at.KIND] == at.SPELL),
        )


def _cause(entry: Int32s) -> str:
    return "watchdog restart" if entry[at.KIND] == at.RESTARTED else TRIPS[entry[at.CAUSE]][0]
