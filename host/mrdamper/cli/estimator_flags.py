"""The flags of every command that runs the recursive estimators."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated, Any

import typer

from mrdamper.recursive.settings import EstimatorSettings


class RegressorChoice(StrEnum):
    paper = "paper"
    physical = "physical"


def _option(text: str, **more: Any) -> Any:
    return typer.Option(help=text, rich_help_panel="Estimators", **more)


@dataclass(frozen=True)
class EstimatorFlags:
    regressor: Annotated[
        RegressorChoice, _option("The paper's terms, or terms with a physical meaning.")
    ] = RegressorChoice.paper
    forgetting: Annotated[
        float | None, _option("RLS's forgetting factor.", show_default="0.98; physical: 0.995")
    ] = None
    lms_gain: Annotated[float, _option("LMS's gain.")] = EstimatorSettings.lms_gain
    projection_gain: Annotated[float, _option("Projection's gain.")] = (
        EstimatorSettings.projection_gain
    )
    projection_alpha: Annotated[float, _option("What Projection adds to its divisor.")] = (
        EstimatorSettings.projection_alpha
    )

    def settings(self) -> EstimatorSettings:
        return EstimatorSettings(
            regressor=self.regressor.value,
            forgetting=self.forgetting,
            lms_gain=self.lms_gain,
            projection_gain=self.projection_gain,
            projection_alpha=self.projection_alpha,
        )
