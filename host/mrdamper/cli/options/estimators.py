"""The flags of every command that runs the recursive estimators."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Annotated

import mrdamper
from mrdamper.cli.options.flags import Range, flag
from mrdamper.estimators.settings import EstimatorSettings, RegressorName

_option = partial(flag, panel="Estimators")


@dataclass(frozen=True)
class EstimatorFlags:
    regressor: Annotated[
        RegressorName, _option("The terms to learn: past samples (paper), or a damper's own.")
    ] = "paper"
    forgetting: Annotated[
        float | None,
        _option("RLS's forgetting factor.", "X", Range(0, 1), show_default="0.98; physical: 0.995"),
    ] = None
    lms_gain: Annotated[float, _option("LMS's gain.", "X", Range(0, 2))] = (
        EstimatorSettings.lms_gain
    )
    projection_gain: Annotated[float, _option("Projection's gain.", "X", Range(0, 2))] = (
        EstimatorSettings.projection_gain
    )
    projection_alpha: Annotated[
        float, _option("Added to Projection's divisor, to steady it near rest.", "X", Range(0, 1e6))
    ] = EstimatorSettings.projection_alpha
    constants_from: Annotated[
        Path | None,
        _option("Tune the physical regressor's constants on this record or model.", "FILE"),
    ] = None

    def settings(self) -> EstimatorSettings:
        settings = EstimatorSettings(
            regressor=self.regressor,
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
    source = mrdamper.load_model(path) if path.suffix.lower() == ".json" else path
    constants = mrdamper.tune_physical(source, settings).physical
    assert constants is not None
    # The run that follows may vary a drive that was steady in the file.
    return replace(settings, physical=replace(constants, uses_drive=True))
