"""The `[law]` table of a system file. All is in SI, and for one damper, at its own ends."""

from typing import Annotated, Literal

import msgspec

from mrdamper.control.law import BOARD_RATE_HZ
from mrdamper.structures.system.structure import Structure
from mrdamper.structures.system.table import Amount, Number, Positive, TomlTable


class Skyhook(TomlTable):
    """A dashpot from the body to the sky. The body's velocity is forgotten below `leak_hz`."""

    damping_n_s_m: Number
    leak_hz: Annotated[float, msgspec.Meta(ge=0.01, le=100)] = 0.1


class ClippedOptimal(TomlTable):
    """The weights of the squares that the regulator minimises, by point, and the filter's input."""

    force_weight: Positive
    acceleration_weights: dict[str, Amount] = msgspec.field(default_factory=dict)
    displacement_weights: dict[str, Amount] = msgspec.field(default_factory=dict)
    shaking_rms: Positive = 1.0


class LawTable(TomlTable):
    remedy = "Correct that key: docs/systems.md lists them all."

    damping_n_s_m: Number = 0.0
    stiffness_n_m: Number = 0.0
    friction_n: Number = 0.0
    friction_velocity_m_s: Positive = 0.01
    skyhook: Skyhook | None = None
    clipped_optimal: ClippedOptimal | None = None
    tracking: Literal["board", "on-off"] = "board"
    rate_hz: Annotated[float, msgspec.Meta(ge=10, le=20_000)] = BOARD_RATE_HZ
    #: From the instant that a reading describes until its drive acts: 1.5 ms and 0.5 ms.
    delay_s: Annotated[float, msgspec.Meta(ge=0, le=1)] = 0.002
    stroke_noise_m: Amount = 2e-6
    force_noise_n: Amount = 4.0


def law_table(structure: Structure) -> LawTable:
    """With no table, the board's timing and noise, and no force."""
    return LawTable.of(structure.law or {}, f"{structure.origin}: law")
