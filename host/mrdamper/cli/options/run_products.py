"""What `demo`, `record` and `sweep` leave behind: a recording, and perhaps a picture or a model."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import mrdamper
from mrdamper.cli.console.output import Part, save_plot
from mrdamper.cli.options import flags
from mrdamper.cli.options.flags import flag
from mrdamper.cli.options.rig import OutputFlags
from mrdamper.errors import MrdamperError, RunError
from mrdamper.estimators.settings import EstimatorSettings
from mrdamper.file_kinds import MODEL
from mrdamper.files import replace_nothing

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Modelled(NamedTuple):
    """A run's model, and what is printed with it: `closing` for people, and `more` for programs."""

    model: "mrdamper.DamperModel"
    warnings: Sequence[str]
    closing: Sequence[Part]
    more: Mapping[str, Any]


def _learnt(recording: Path) -> Modelled:
    from mrdamper.estimators.learnt_model import holds_for

    model = mrdamper.learnt_in(recording).model()
    return Modelled(model, model.warnings, [holds_for(model)], {})


@dataclass(frozen=True)
class ProductFlags:
    overwrite: flags.Overwrite = False
    notes: Annotated[
        list[str] | None,
        flag("A remark to keep in the recording. May be repeated.", "TEXT", name="--note"),
    ] = None
    plot: flags.Plot = None
    save_model: Annotated[
        Path | None,
        flag("Save what the physical regressor has learnt.", "MODEL.json"),
        flags.Writes(MODEL),
    ] = None

    def check(self, out: Path, settings: EstimatorSettings) -> None:
        """Mistakes show before the board is touched."""
        from mrdamper.board.stream.recorder import check_new_recording

        check_new_recording(out, self.overwrite)
        if self.save_model:
            settings.require_model("--save-model")

    def start_recording(
        self, run: "mrdamper.LiveRun", out: Path, drive_level: str | None = None
    ) -> None:
        run.start_recording(
            out,
            overwrite=self.overwrite,
            notes=self.notes or (),
            drive_level=drive_level,
            essential=True,
        )

    def conclude(
        self,
        run: "mrdamper.LiveRun",
        out: Path,
        printing: OutputFlags,
        more: Mapping[str, Any],
        *closing: Part,
        title: str,
        warnings: Iterable[str] = (),
        was_given_up: bool = False,
        draw: "Callable[..., Figure] | None" = None,
        hint: str | None = None,
        modelling: Callable[[], Modelled] | None = None,
    ) -> None:
        """Report an ended run. One that failed halfway is reported too, before its error.

        The model is the one that the board has learnt, unless `modelling` gives another.
        """
        from mrdamper.board.runs.recorded_runs import failure_of
        from mrdamper.cli.console import watching

        failure = failure_of(run)
        if failure and not (isinstance(failure, MrdamperError) and run.view.status().samples):
            raise failure
        recorded = run.last_recording or out
        made: dict[str, Path | None] = {"recording": out, "picture": None, "model": None}
        warnings = list(warnings)
        try:
            if self.plot and not run.recording_error:
                save_plot(
                    lambda: (draw or mrdamper.open_recording(recorded).plot)(title=title), self.plot
                )
                made["picture"] = self.plot
            if (self.save_model or modelling) and not failure:
                found = modelling() if modelling else _learnt(recorded)
                warnings += found.warnings
                closing, more = (*closing, *found.closing), {**more, **found.more}
            if self.save_model and not failure:
                mrdamper.save_model(found.model, self.save_model)
                made["model"] = self.save_model
        except (MrdamperError, OSError) as error:
            failure = failure or RunError(f"{error} The recording {recorded} is whole.")
        if failure or was_given_up:
            dropped = replace_nothing()
            made = {name: None if path in dropped else path for name, path in made.items()}
            made["recording"] = recorded
        hint = hint or (
            f"predict {self.save_model} {out}"
            if made["model"]
            else f"fit {made['recording']} --model auto"
        )
        watching.report(
            run.summary(),
            printing,
            {**more, **made, "error": failure and str(failure)},
            *closing,
            *(f"{name.capitalize()}: {path}" for name, path in made.items() if path),
            *([] if failure else [f"Next: mrdamper {hint}"]),
            warnings=warnings,
        )
        if failure:
            raise failure
