"""A campaign with its records read: those to learn from, and those kept to validate on."""

from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mrdamper.analysis.campaign.description import (
    Run,
    also_validated,
    is_campaign,
    read_description,
)
from mrdamper.analysis.campaign.keys import KEYWORDS, Role
from mrdamper.analysis.campaign.reading import read_runs
from mrdamper.display import Displayed
from mrdamper.errors import InputError
from mrdamper.io.read import RecordsLike, read_records, sources_in
from mrdamper.progress import Progress, no_progress
from mrdamper.records.copies import find_copies
from mrdamper.records.drive_levels import are_distinct, common_drive_unit, drive_scale
from mrdamper.records.labels import counted, distinct, listed, record_names
from mrdamper.records.record import Record
from mrdamper.records.zeros import day_zeros, shifted
from mrdamper.warning import CodedWarning

if TYPE_CHECKING:
    from mrdamper.analysis.campaign.validation import Validation
    from mrdamper.analysis.cycles.characteristics import Characteristics
    from mrdamper.analysis.fitting.result import Fit
    from mrdamper.models.damper import DamperModel


@dataclass(frozen=True, eq=False, kw_only=True)
class Campaign(Displayed):
    """`records` has one for each of `runs`, as it was read. `about` describes the damper."""

    _figure = "cycles.campaign_figure"

    runs: tuple[Run, ...]
    records: tuple[Record, ...]
    title: str = ""
    about: Mapping[str, str] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()

    @property
    def to_fit(self) -> list[Record]:
        self.check_roles()
        return [self.records[at] for at in self.places("fit")]

    @property
    def days(self) -> list[str | None]:
        """The day of each record in `to_fit`."""
        return [self.runs[at].day for at in self.places("fit")]

    @property
    def to_validate(self) -> list[Record]:
        return [self.records[at] for at in self.places("validate")]

    def check_roles(self) -> None:
        """Refuse now what would otherwise fail only when the fitting is done."""
        if self.runs and not self.places("fit"):
            raise InputError('Every run is kept for validation. Give some the `role` "fit".')
        fitted = [self.records[at] for at in self.places("fit")]
        for at in self.places("validate"):
            record, unit = self.records[at], common_drive_unit(fitted)
            if (record.drive is None or record.drive_unit != unit) and has_two_drives(fitted):
                raise InputError(
                    f"{self.runs[at].where}: {record.origin} has no drive in {unit}, which a model "
                    "of the runs to fit needs. Give it `drive`, or `drive_level`."
                )

    def places(self, role: Role | None) -> list[int]:
        return [at for at, run in enumerate(self.runs) if role in (None, run.role)]

    def only(self, places: Sequence[int]) -> "Campaign":
        records = tuple(self.records[at] for at in places)
        return replace(self, runs=tuple(self.runs[at] for at in places), records=records)

    def aligned(self, holdout: float = 0.0, role: Role | None = None) -> list[Record]:
        """Bring the records to the sensor zeros of the first day that is fitted.

        A day's zeros come from its runs to fit, where it has any.

        Args:
            holdout: The last share of each block, from 0 to 1, that the zeros are not taken from.
            role: "fit" or "validate", for only those runs.

        Returns:
            The shifted records, in the campaign's order.

        Example:
            >>> len(mrdamper.read_campaign("logs/campaign.toml").aligned(role="fit"))
            6
        """
        fitted_days = set(self.days)
        unfitted = [at for at in self.places(role) if self.runs[at].day not in fitted_days]
        reference = self.only([*self.places("fit"), *unfitted])
        zeros = day_zeros(reference.records, holdout, [run.day for run in reference.runs])
        return [shifted(self.records[at], *zeros[self.runs[at].day]) for at in self.places(role)]

    def characterise(self, overlay: str | None = None, **options: Any) -> "Characteristics":
        """Measure every run as a shock dyno does.

        Args:
            overlay: Give each "damper", "day" or "file" its own curves. By default, each damper.
            options: Keywords of `mrdamper.characterise`, such as `remove_gas`.

        Returns:
            The `Characteristics` of all the runs.

        Example:
            >>> found = mrdamper.read_campaign("logs/campaign.toml").characterise()
            >>> [round(it.frequency_hz) for it in found.dynamic_ranges]
            [1, 3]
        """
        from mrdamper.analysis.cycles.characteristics import characterise

        labels = {
            "damper": [run.damper or "" for run in self.runs],
            "day": [run.day or "" for run in self.runs],
            "file": record_names(self.records),
        }
        if overlay is not None and len(set(labels.get(overlay, ()))) < 2:
            raise InputError(
                f"There is no second {overlay} to lay over the first. Overlay by file, or by the "
                "`day` or `damper` that a campaign gives its runs."
            )
        days = [run.day for run in self.runs]
        return characterise(self.records, groups=labels[overlay or "damper"], days=days, **options)

    def fit(self, model: str = "auto", **options: Any) -> "Fit":
        """Fit one model to all the runs whose role is "fit".

        Args:
            model: The model's name, such as "dahl", or "auto" to choose one.
            options: Keywords of `mrdamper.fit`, such as `holdout`.

        Returns:
            The `Fit`.

        Example:
            >>> mrdamper.read_campaign("logs/campaign.toml").fit("dahl").trusted
            True
        """
        from mrdamper.analysis.fitting.fit import fit

        return fit(self.to_fit, model, days=self.days, **options)

    def validate(self, model: "DamperModel", executor: Executor | None = None) -> "Validation":
        """Score a model on each run whose role is "validate".

        Args:
            model: Any model of this damper.
            executor: Runs the work in place of this machine's cores. The result is the same.

        Returns:
            A `Validation`, whose `runs` have each one's error, strength and shape error.

        Example:
            >>> campaign = mrdamper.read_campaign("logs/campaign.toml")
            >>> validation = campaign.validate(campaign.fit("dahl").model)
            >>> print(f"{validation.runs[0].strength:.2f}")
            1.08
        """
        from mrdamper.analysis.campaign.validation import validate

        names = [self.runs[at].name for at in self.places("validate")]
        return validate(model, self.to_validate, names, executor)

    def columns(self) -> dict[str, Any]:
        return {
            "file": [run.name for run in self.runs],
            "role": [run.role for run in self.runs],
            "day": [run.day for run in self.runs],
            "rate_hz": [record.rate_hz for record in self.records],
            "seconds": [len(record) / record.rate_hz for record in self.records],
            "blocks": [len(record.block_spans()) for record in self.records],
        }

    def summary(self) -> str:
        seconds = sum(self.columns()["seconds"])
        days = list(dict.fromkeys(run.day for run in self.runs if run.day))
        return (
            f"{self.title or 'A campaign'}: {counted(len(self.places('fit')), 'run')} to fit and "
            f"{len(self.places('validate'))} to validate on, {seconds:,.0f} s in all"
            f"{', from ' + listed(days) if days else ''}."
        )


def read_campaign(
    paths: "Campaign | RecordsLike",
    *,
    need_force: bool = True,
    executor: Executor | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Campaign:
    """Read and check every run of a campaign (docs/campaigns.md).

    Args:
        paths: A campaign file. Several are joined, each as a damper of its own. Data files or
            records make a campaign of one day, with every run to be fitted.
        need_force: If false, files of motion alone are read too.
        executor: Runs the work in place of this machine's cores. The result is the same.
        progress: Called with the stage in words, and the share that is done or None.
        options: Keywords of `read_record`, which take the place of each run's own.

    Returns:
        The `Campaign`, with a `Record` for each run.

    Example:
        >>> campaign = mrdamper.read_campaign("logs/campaign.toml")
        >>> len(campaign.to_fit), len(campaign.to_validate)
        (6, 1)
    """
    if isinstance(paths, Campaign):
        return paths
    if unknown := set(options) - set(KEYWORDS.values()):
        raise TypeError(f"{sorted(unknown)} is not among {list(KEYWORDS.values())}")
    options = {name: value for name, value in options.items() if value is not None}
    given = sources_in(paths)
    if not (files := [Path(source) for source in given if is_campaign(source)]):
        records = tuple(read_records(given, need_force=need_force, **options))
        named = tuple(Run(name=record.origin, path=Path(record.origin)) for record in records)
        return Campaign(runs=named, records=records)
    if len(files) < len(given):
        raise InputError(
            f"{files[0]} is a campaign, which takes the place of the data files. Give it alone, "
            "and add the other files to it as runs."
        )
    described = [read_description(path, options) for path in files]
    runs = [run for each in described for run in each.runs]
    if len(files) > 1:
        runs = [
            replace(run, damper=run.damper or name, day=f"{name}, {run.day}" if run.day else name)
            for stem, each in zip(distinct([path.stem for path in files]), described, strict=True)
            for name in [each.title or stem]
            for run in each.runs
        ]
    campaign = Campaign(
        runs=tuple(runs),
        records=tuple(read_runs(runs, need_force, executor, progress or no_progress)),
        title=described[0].title if len(files) == 1 else "",
        about=described[0].about if len(files) == 1 else {},
        warnings=(*(text for each in described for text in each.warnings), *_mixed_dampers(runs)),
    )
    return _without_copies(campaign)


def _without_copies(campaign: Campaign) -> Campaign:
    """A model that has learnt a copy of a validation run would seem better than it is."""
    fitted, validated = campaign.places("fit"), campaign.places("validate")
    copies = find_copies(*([campaign.records[at] for at in it] for it in (fitted, validated)))
    left_out = {fitted[copy]: validated[original] for copy, original in copies.items()}
    warnings = (also_validated(campaign.runs[a], campaign.runs[b]) for a, b in left_out.items())
    kept = campaign.only([at for at in campaign.places(None) if at not in left_out])
    return replace(kept, warnings=(*campaign.warnings, *warnings))


def has_two_drives(records: Sequence[Record]) -> bool:
    ends = [end(r.drive) for r in records if r.drive is not None for end in (np.min, np.max)]
    return bool(ends) and are_distinct(float(min(ends)), float(max(ends)), drive_scale(*records))


def _mixed_dampers(runs: Iterable[Run]) -> list[CodedWarning]:
    dampers = list(dict.fromkeys(run.damper for run in runs if run.role == "fit" and run.damper))
    text = (
        f"The runs to fit are of {len(dampers)} dampers, so a model of them is their average. "
        'For a model of one, give the others the `role` "validate".'
    )
    return [CodedWarning("several-dampers", text)] if len(dampers) > 1 else []
