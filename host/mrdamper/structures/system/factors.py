"""The `[factors]` of a structure's file: what each scales, and its prior."""

import math
from statistics import NormalDist
from typing import Any

from mrdamper.errors import InputError
from mrdamper.structures.system.table import Name, Number, TomlTable

_RARE = NormalDist().inv_cdf(1e-6)


class Factor(TomlTable):
    remedy = (
        "Name the parts that it scales, and give one prior, such as uniform = [0.5, 1.5], "
        "loguniform = [0.1, 10] or lognormal = [mu, sigma]."
    )

    scales: Name | list[Name]
    uniform: tuple[Number, Number] | None = None
    loguniform: tuple[Number, Number] | None = None
    lognormal: tuple[Number, Number] | None = None

    def check(self, name: str) -> None:
        if len(self._given) != 1:
            raise InputError(f"factors.{name} has {len(self._given)} priors. {self.remedy}")
        first, second = self._given[0]
        if self.lognormal and second <= 0:
            raise InputError(f"factors.{name}.lognormal is [mu, sigma]. Give a sigma above 0.")
        if not (self.lognormal or 0 < first < second):
            raise InputError(
                f"the prior of {name} is [{first:g}, {second:g}]. Give 0 < low < high: "
                "at a factor of 0, the structure could be a mechanism."
            )

    @property
    def lowest(self) -> float:
        """All but one in a million of the prior lies above it."""
        first, second = self._given[0]
        return math.exp(min(first + _RARE * second, 100)) if self.lognormal else first

    def prior(self) -> Any:
        from scipy import stats  # which takes longer to load than a simulation takes

        first, second = self._given[0]
        if self.lognormal:
            return stats.lognorm(second, scale=math.exp(min(first, 100)))
        if self.uniform:
            return stats.uniform(first, second - first)
        return stats.loguniform(first, second)

    @property
    def _given(self) -> list[tuple[float, float]]:
        return [pair for pair in (self.uniform, self.loguniform, self.lognormal) if pair]
