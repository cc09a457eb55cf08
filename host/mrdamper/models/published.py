"""Constants as papers print them, to and from the normalised forms that are fitted."""

import math
from dataclasses import dataclass

from mrdamper.errors import InputError
from mrdamper.messages import option
from mrdamper.models.damper import DamperModel


@dataclass(frozen=True, kw_only=True)
class BoucWenConstants:
    """F = kx + cẋ + αz, with ż = −γ|ẋ|z|z|ⁿ⁻¹ − βẋ|z|ⁿ + Aẋ, in N, mm and s.

    OpenSees' BoucWen material swaps the names β and γ.
    """

    k: float
    c: float
    alpha: float
    beta: float
    gamma: float
    n: float
    a: float

    @classmethod
    def from_model(
        cls, model: DamperModel, *, a: float = 1.0, drive: float = 0.0
    ) -> "BoucWenConstants":
        """At a steady `drive`. Seven constants are one too many, so A is yours to choose."""
        if model.name not in ("bouc-wen", "dahl"):
            raise InputError(f"Only bouc-wen and dahl have these constants, not {model.name}.")
        if not 0 < a < math.inf:
            raise InputError(f"A must be above zero, not {a:g}.")
        values = model.at_drive(drive)
        if values["rebound_ratio"] != 1:
            raise InputError(
                "The seven constants describe a symmetric damper, and this one is not. Fit it "
                f"with {option('fix', 'rebound_ratio=1')}, or keep the normalised form."
            )
        n, sigma = values.get("n", 1.0), values.get("sigma", 1.0)
        saturation = a / values["rho"]
        total = a / saturation**n
        return cls(
            k=values["stiffness"],
            c=max(values["damping"], 0.0),
            alpha=max(values["yield_force"], 0.0) / saturation,
            beta=(1 - sigma) * total,
            gamma=sigma * total,
            n=n,
            a=a,
        )

    def to_model(self) -> DamperModel:
        total = self.beta + self.gamma
        if not (self.a > 0 and total > 0 and self.n > 0):
            raise InputError("A, n and β + γ must be above zero, or the force never levels off.")
        saturation = (self.a / total) ** (1 / self.n)
        return DamperModel(
            name="bouc-wen",
            parameters={
                "yield_force": self.alpha * saturation,
                "damping": self.c,
                "stiffness": self.k,
                "rho": self.a / saturation,
                "sigma": self.gamma / total,
                "n": self.n,
            },
        )


def spencer_1997(x0_mm: float = 143.0) -> DamperModel:
    """The prototype damper of Spencer, Dyke, Sain and Carlson (1997), from their N, cm, s and V.

    `x0_mm` is their x₀, which stands for the accumulator's force.
    """
    saturation_cm = math.sqrt(301 / (363 + 363))
    return DamperModel(
        name="spencer",
        parameters={
            "yield_force": 140 * saturation_cm,
            "yield_force_gain": 695 * saturation_cm,
            "damping": 2.1,
            "damping_gain": 0.35,
            "series_damping": 28.3,
            "series_damping_gain": 0.295,
            "stiffness": 0.5,
            "inner_stiffness": 4.69,
            "rho": 301 / saturation_cm / 10,
            "sigma": 0.5,
            "n": 2,
            "rise_time": 1 / 190,
            "fall_time": 1 / 190,
        },
        force_offset_n=-0.5 * x0_mm,
        drive_unit="V",
        origin="Spencer, Dyke, Sain and Carlson (1997)",
    )
