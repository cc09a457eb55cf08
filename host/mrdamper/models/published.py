"""Constants as papers print them, to and from the normalised forms that are fitted."""

import math
from dataclasses import dataclass

from mrdamper.errors import InputError
from mrdamper.messages import option
from mrdamper.models.damper import DamperModel


@dataclass(frozen=True, kw_only=True)
class BoucWenConstants:
    """The seven constants of a Bouc-Wen model, as papers print them.

    F = kx + cẋ + αz, with ż = −γ|ẋ|z|z|ⁿ⁻¹ − βẋ|z|ⁿ + Aẋ. OpenSees' BoucWen material swaps the
    names β and γ.

    Args:
        k: The stiffness, in N/mm.
        c: The damping, in N s/mm.
        alpha: α, in N/mm.
        beta: β, in 1/mmⁿ.
        gamma: γ, in 1/mmⁿ.
        n: The exponent, which sets how sharply the damper yields.
        a: A, which has no unit.

    Example:
        >>> seven = mrdamper.BoucWenConstants(k=0, c=2, alpha=90, beta=1, gamma=3, n=2, a=100)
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
        """Work out the seven constants of a model.

        Args:
            model: A "bouc-wen" or "dahl" model, which is as strong one way as the other.
            a: A. Six constants fix the force, so this one is yours to choose.
            drive: The steady drive, in the model's V or A.

        Returns:
            The constants.

        Example:
            >>> values = {"yield_force": 80, "damping": 1.5, "rho": 3}
            >>> model = mrdamper.DamperModel(name="dahl", parameters=values)
            >>> round(mrdamper.BoucWenConstants.from_model(model, a=1).alpha)
            240
        """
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
        """Make a model from the constants.

        Returns:
            A "bouc-wen" model that gives the same force.

        Example:
            >>> seven = mrdamper.BoucWenConstants(k=0, c=2, alpha=90, beta=1, gamma=3, n=2, a=100)
            >>> seven.to_model().parameters["yield_force"]
            450.0
        """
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
    """Make the model of the prototype damper of Spencer, Dyke, Sain and Carlson (1997).

    Args:
        x0_mm: Their x₀ in mm, which stands for the accumulator's force.

    Returns:
        The model, in mm, s and N. Its drive runs from 0 to 2.25 V.

    Example:
        >>> mrdamper.spencer_1997().force_offset_n
        -71.5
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
