"""One model's predictions of several runs, scored each and together."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mrdamper.analysis.prediction import Prediction
from mrdamper.arrays import Floats
from mrdamper.display import Displayed
from mrdamper.scores import Score
from mrdamper.tables import Table, values_of
from mrdamper.warning import coded, is_trusted


@dataclass(frozen=True, eq=False)
class CampaignPrediction(Displayed):
    names: tuple[str, ...] = field(repr=False)
    runs: tuple[Prediction, ...]

    _figure = "models.runs_figure"

    @property
    def warnings(self) -> tuple[str, ...]:
        """One that not every run has is led by its run's name."""
        shared = set.intersection(*(set(run.warnings) for run in self.runs))
        return tuple(
            dict.fromkeys(
                warning if warning in shared else coded(warning).about(name)
                for name, run in zip(self.names, self.runs, strict=True)
                for warning in run.warnings
            )
        )

    @property
    def score(self) -> Score:
        return sum((run.score for run in self.runs if run.record.has_force), Score())

    def _computed(self) -> dict[str, Any]:
        strengths = [run.strength for run in self.runs if run.strength is not None]
        return {
            "model": self.runs[0].model.name,
            "trusted": is_trusted(self.warnings),
            "samples": sum(len(run.record) for run in self.runs),
            "rmse_n": self.score.rmse_n,
            "error_percent": self.score.error_percent,
            **({"strength": float(np.mean(strengths))} if strengths else {}),
            "runs": [
                {"file": name, **values_of(run)}
                for name, run in zip(self.names, self.runs, strict=True)
            ],
        }

    def summary(self) -> str:
        rmse_n, error_percent = self.score.rmse_n, self.score.error_percent
        scored = f": {rmse_n:.4g} N RMS, {error_percent:.3g}% of the force's spread"
        first = self.runs[0]
        runs = (
            f"{first.model.name}, on {len(self.runs)} runs{'' if math.isnan(rmse_n) else scored}."
        )
        notes = (note for run in self.runs for note in run.notes)
        return "\n".join([*notes, runs, first.band_covers]).strip()

    def columns(self) -> dict[str, Floats]:
        """The runs end to end, each with its number from 1."""
        each = [
            run.columns() | {"run": np.full(len(run.record), float(number))}
            for number, run in enumerate(self.runs, 1)
        ]
        return {key: np.concatenate([columns[key] for columns in each]) for key in each[0]}

    def table(self) -> Table:
        headings = ["run", "error (N)", "error (%)", "strength", "in the 90% band"]
        rows = [
            (name, run.rmse_n, run.error_percent, run.strength, run.coverage_90)
            for name, run in zip(self.names, self.runs, strict=True)
        ]
        return Table("", headings, rows)
