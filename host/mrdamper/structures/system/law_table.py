"""The `[law]` table of a system file. All is in SI, and for one damper, at its own ends."""

from typing import Annotated, Literal

import msgspec

from mrdamper.control.law import BOARD_RATE_HZ
from mrdamper.structures.system.structure import Structure
from mrdamper.structures.system.table import Amount, Number, Positive, TomlTable

_Leak = Annotated[float, msgspec.Meta(ge=0.01, le=100)]


class Hook(TomlTable):
    """A dashpot to a point at rest. The body's velocity is forgotten below `leak_hz`."""

    damping_n_s_m: Number
    leak_hz: _Leak = 0.1


class ShAdd(TomlTable):
    """Skyhook below `crossover_hz`, and acceleration-driven damping above it."""

    crossover_hz: Amount
    share: Annotated[float, msgspec.Meta(gt=0, lt=1)] = 0.9
    leak_hz: _Leak = 0.1


class ClippedOptimal(TomlTable):
    """The weights of the squares that the regulator minimises, and the shaking that it expects.

    The first five have no unit. The next three are in SI, and the tables among them by point.
    """

    acceleration: Amount = 0.0
    drift: Amount = 0.0
    tyre: Amount = 0.0
    comfort: Amount = 0.0
    force: Positive | None = None
    acceleration_weights: dict[str, Amount] = msgspec.field(default_factory=dict)
    displacement_weights: dict[str, Amount] = msgspec.field(default_factory=dict)
    force_weight: Positive | None = None
    shaking_rms: Positive = 1.0
    shaking_corner_hz: Positive | None = None
    refine: bool = True


class LawTable(TomlTable):
    remedy = 'Correct that key: docs/systems.md lists them all. Write a drive with its unit: "1V".'

    damping_n_s_m: Number = 0.0
    stiffness_n_m: Number = 0.0
    friction_n: Number = 0.0
    friction_velocity_m_s: Positive = 0.01
    least_drive: str | None = None
    skyhook: Hook | None = None
    groundhook: Hook | None = None
    sh_add: ShAdd | None = None
    clipped_optimal: ClippedOptimal | None = None
    tracking: Literal["board", "on-off"] = "board"
    rate_hz: Annotated[float, msgspec.Meta(ge=10, le=20_000)] = BOARD_RATE_HZ
    #: From the instant that a reading describes until its drive acts: 1.5 ms and 0.5 ms.
    delay_s: Annotated[float, msgspec.Meta(ge=0, le=1)] = 0.002
    stroke_noise_m: Amount = 2e-6
    force_noise_n: Amount = 4.0
    #: Without one, the tracker and the law use the model's force.
    load_cell: bool = True

    def __post_init__(self) -> None:
        if self.tracking == "on-off" and not self.load_cell:
            raise ValueError('tracking = "on-off" needs a load cell')


#: The keys that describe the board and its sensors, whatever the law.
BOARD_KEYS = ("rate_hz", "delay_s", "stroke_noise_m", "force_noise_n", "load_cell")


def law_table(structure: Structure) -> LawTable:
    """With no table, the board's timing and noise, and no force."""
    return LawTable.of(structure.law or {}, f"{structure.origin}: law")
