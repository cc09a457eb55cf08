"""The flags of every command that runs the recursive estimators."""

from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from mrdamper.estimators.settings import EstimatorSettings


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
    constants_from: Annotated[
        Path | None,
        _option(
            "Tune the physical regressor on this recording, clean file or model file.",
            metavar="FILE",
        ),
    ] = None

    def settings(self) -> EstimatorSettings:
        settings = EstimatorSettings(
            regressor=self.regressor.value,
            forgetting=self.forgetting,
            lms_gain=self.lms_gain,
            projection_gain=self.projection_gain,
            projection_alpha=self.projection_alpha,
        )
        if self.constants_from is None:
            return settings
        settings.require_model("--constants-from")
        return _tuned_on(self.constants_from, settings)


def _tuned_on(path: Path, settings: EstimatorSettings) -> EstimatorSettings:
    from mrdamper.analysis.identification.tuning import tune_physical
    from mrdamper.models.model_file import load_model

    source = load_model(path) if path.suffix.lower() == ".json" else path
    constants = tune_physical(source, settings).physical
    assert constants is not None
    # The run that follows may vary a drive that was steady in the file.
    return replace(settings, physical=replace(constants, uses_drive=True))
