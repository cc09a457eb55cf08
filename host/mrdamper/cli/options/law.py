"""The flags that give `control` and `deploy` their law."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import mrdamper
from mrdamper.cli.options.flags import FORCE, Range, flag
from mrdamper.errors import InputError

if TYPE_CHECKING:
    from mrdamper.structures.simulation.for_board import BoardLaw

_law = partial(flag, panel="The law")


@dataclass(frozen=True)
class LawFlags:
    damping: Annotated[
        float | None,
        _law("Follow a dashpot of this damping, in N s/mm.", "N_S_MM", Range(-1e6, 1e6, "N s/mm")),
    ] = None
    stiffness: Annotated[
        float | None,
        _law(
            "Follow a spring about the displacement's zero, in N/mm. It may be negative.",
            "N_MM",
            Range(-1e7, 1e7, "N/mm"),
        ),
    ] = None
    friction: Annotated[float | None, _law("Follow a friction force of this size.", "N", FORCE)] = (
        None
    )
    friction_velocity: Annotated[
        float | None,
        _law(
            "The speed over which the friction builds up; usually 10.",
            "MM_S",
            Range(0.001, 1e5, "mm/s"),
        ),
    ] = None
    least_drive: Annotated[
        float | None,
        _law(
            "The drive never falls below this. With no other law, it is held there.",
            "V_OR_A",
            Range(0, 1000),
        ),
    ] = None
    system: Annotated[
        Path | None, _law("Follow this system file's law, with its damper's model.", "SYSTEM.toml")
    ] = None
    damper_name: Annotated[
        str | None, _law("Which of the system's dampers this board controls.", "NAME")
    ] = None
    rate: Annotated[
        float | None, _law("Samples a second; usually 500.", "HZ", Range(200, 1000, "Hz"))
    ] = None

    def chosen(self) -> "tuple[mrdamper.Law, BoardLaw | None]":
        """The law, and all that comes with it if it is a system's."""
        given = {
            "damping_n_s_mm": self.damping,
            "stiffness_n_mm": self.stiffness,
            "friction_n": self.friction,
            "friction_velocity_mm_s": self.friction_velocity,
            "least_drive": self.least_drive,
        }
        terms: dict[str, Any] = {key: value for key, value in given.items() if value is not None}
        if self.system is None:
            if self.damper_name is not None:
                raise InputError("--damper-name picks one of a system's. Give --system too.")
            if not terms.keys() - {"friction_velocity_mm_s"}:
                raise InputError(
                    "Give a law: --damping, --stiffness or --friction, in N, mm and s; "
                    "--least-drive; or --system."
                )
            return mrdamper.Law(**terms), None
        from mrdamper.structures.simulation.for_board import board_law

        if terms:
            raise InputError(
                f"{self.system} has its own law. Leave out --system, or the law's other flags."
            )
        designed = board_law(mrdamper.load_structure(self.system), self.rate, self.damper_name)
        return designed.law, designed
