"""What a simulation of a system gives."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.control.law import Law
from mrdamper.display import Displayed
from mrdamper.files import without_folders
from mrdamper.io.write import write_columns
from mrdamper.structures.simulation.case import RATIOS, Case
from mrdamper.structures.simulation.verdict import by_motion
from mrdamper.structures.system.excitation import Loading, file_of
from mrdamper.structures.system.structure import Structure
from mrdamper.warning import is_trusted


@dataclass(frozen=True, eq=False, kw_only=True)
class SystemRun(Displayed):
    """`cases` has "none"; with a damper, "off", "on" and "steady"; with a law, "controlled".

    A damper that was fitted at one drive has one case, named for that drive, such as "1 A".

    Their histories are sampled at `rate_hz`. `step_error_percent` is the most by which a passive
    peak changed between `step_s` and the step that it was checked against.
    """

    _figure, _index = "systems.system_figure", ("measure", "point")

    structure: Structure = field(repr=False)
    loading: Loading = field(repr=False)
    cases: dict[str, Case]
    laws: tuple[Law, ...]
    rate_hz: float = field(repr=False)
    step_s: float
    step_error_percent: float
    members: int
    strength: float
    power_cut_s: float | None
    warnings: tuple[str, ...]

    @property
    def trusted(self) -> bool:
        return is_trusted(self.warnings)

    @property
    def name(self) -> str:
        """Of its motion, with no folder."""
        return without_folders(file_of(self.loading))

    @property
    def time_s(self) -> Floats:
        return np.arange(len(self.cases["none"].displacement_m)) / self.rate_hz

    @property
    def top(self) -> int:
        """The place of the point that moves most with no damper: the roof, or the car's body."""
        if self.structure.is_quarter_car:
            return 1
        return int(np.argmax(self.cases["none"].measures["peak_displacement_m"]))

    def summary(self) -> str:
        peaks = (
            f"{name} {case.measures['peak_acceleration_m_s2'][self.top]:.3g}"
            for name, case in self.cases.items()
        )
        point = list(self.structure.points)[self.top]
        return f"peak acceleration of {point} in m/s2: {', '.join(peaks)}"

    def _computed(self) -> dict[str, Any]:
        return {
            "points": list(self.structure.points),
            "dampers": {it.name: it.model.origin or it.model.name for it in self.structure.dampers},
            "motion": self.loading.origin,
            "file": file_of(self.loading),
            "summary": _mean_ratios([self]),
            "seconds": self.time_s[-1],
            "trusted": self.trusted,
        }

    def columns(self) -> dict[str, Any]:
        """A row for each measure, at each point where it has one, and a column for each case."""
        rows = [
            (key, point)
            for key, value in self.cases["none"].measures.items()
            for point in (self.structure.points if np.ndim(value) else [""])
        ]
        values = {name: np.hstack([*case.measures.values()]) for name, case in self.cases.items()}
        return dict(zip(self._index, zip(*rows, strict=True), strict=True)) | values

    def histories(self) -> dict[str, Floats]:
        """Gather every history of every case.

        Returns:
            Each history under a heading with its unit. A heading begins with its case, so that no
            spreadsheet takes a name of yours for a formula.

        Example:
            >>> run = mrdamper.simulate_system("examples/three-storey.toml")
            >>> force_n = run.histories()["steady: main force (N)"]
        """
        columns = {"time (s)": self.time_s}
        for name, case in self.cases.items():
            for place, point in enumerate(self.structure.points):
                columns[f"{name}: {point} displacement (m)"] = case.displacement_m[:, place]
                columns[f"{name}: {point} acceleration (m/s2)"] = case.acceleration_m_s2[:, place]
            for place, damper in enumerate(self.structure.dampers if name != "none" else ()):
                lead = f"{name}: {damper.name}"
                columns[f"{lead} stroke (mm)"] = case.stroke_mm[:, place]
                columns[f"{lead} velocity (mm/s)"] = case.velocity_mm_s[:, place]
                columns[f"{lead} force (N)"] = case.force_n[:, place]
                if damper.model.needs_drive:
                    columns[f"{lead} drive ({damper.model.drive_unit})"] = case.drive[:, place]
                if case.wanted_n is not None:
                    columns[f"{lead} wanted force (N)"] = case.wanted_n[:, place]
        return columns

    def save_histories(self, path: str | Path, overwrite: bool = False) -> None:
        """Write the `histories` as a CSV file.

        Args:
            path: The file to write.
            overwrite: Replace whatever file is there, even one that mrdamper did not write.

        Example:
            >>> mrdamper.simulate_system("examples/three-storey.toml").save_histories("frame.csv")
        """
        write_columns(path, self.histories(), overwrite=overwrite)


@dataclass(frozen=True, eq=False, kw_only=True)
class SuiteRun(Displayed):
    """A run for each of the `motions`. They have the same cases, and the same steady drive."""

    _figure, _index = "suites.suite_figure", ("file", "ratio")

    motions: tuple[SystemRun, ...]

    @property
    def ratios(self) -> dict[str, dict[str, float]]:
        """For each case, the mean over the motions of each ratio to the case with no damper."""
        return _mean_ratios(self.motions)

    @property
    def warnings(self) -> tuple[str, ...]:
        return by_motion([it.loading for it in self.motions], [it.warnings for it in self.motions])

    @property
    def trusted(self) -> bool:
        return is_trusted(self.warnings)

    def summary(self) -> str:
        pairs = (
            f"{name} {it[RATIOS[0]]:.3g} and {it[RATIOS[1]]:.3g}"
            for name, it in self.ratios.items()
        )
        return f"mean ratios of drift and of acceleration: {', '.join(pairs)}"

    def _computed(self) -> dict[str, Any]:
        motions = [run.as_dict() for run in self.motions]
        return {"motions": motions, "summary": self.ratios, "trusted": self.trusted}

    def columns(self) -> dict[str, Any]:
        """A row for each motion's two ratios, and a column for each case."""
        rows = [(run, key) for run in self.motions for key in RATIOS]
        return {
            "file": [file_of(run.loading) for run, _ in rows],
            "ratio": [key for _, key in rows],
            **{n: [run.cases[n].measures[key] for run, key in rows] for n in self.ratios},
        }

    def save_histories(self, path: str | Path, overwrite: bool = False) -> None:
        """Write the histories as a CSV file, one motion below another.

        The first column has the motion's number, from 1.

        Args:
            path: The file to write.
            overwrite: Replace whatever file is there, even one that mrdamper did not write.

        Example:
            >>> mrdamper.simulate_suite("examples/three-storey.toml").save_histories("suite.csv")
        """
        each = [run.histories() for run in self.motions]
        numbers = np.repeat(np.arange(1.0, len(each) + 1), [len(r.time_s) for r in self.motions])
        columns = {key: np.concatenate([it[key] for it in each]) for key in each[0]}
        write_columns(path, {"motion": numbers, **columns}, overwrite=overwrite)


def _mean_ratios(runs: Sequence[SystemRun]) -> dict[str, dict[str, float]]:
    return {
        name: {key: float(np.mean([r.cases[name].measures[key] for r in runs])) for key in RATIOS}
        | ({} if case.steady_drive is None else {"drive": case.steady_drive})
        for name, case in runs[0].cases.items()
    }
