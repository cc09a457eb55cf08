"""The flags that `compare` and `report` share."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

import mrdamper
from mrdamper.cli.options import flags
from mrdamper.cli.options.analysis import Arithmetic
from mrdamper.cli.options.constraints import ConstraintFlags
from mrdamper.cli.options.flags import flag
from mrdamper.errors import InputError
from mrdamper.files import first_bytes

FilesAndModels = Annotated[
    list[Path],
    typer.Argument(
        metavar="FILE...", help="Test files or one CAMPAIGN.toml, and any saved MODEL.json."
    ),
]


def data_files(files: Sequence[Path]) -> list[Path]:
    if not (found := [path for path in files if not _is_model(path)]):
        raise InputError("Give a recording or a test file too, to run the saved models on.")
    return found


def _is_model(path: Path) -> bool:
    """JSON may also hold a record."""
    return path.suffix.lower() == ".json" and b'"mrdamper-model"' in first_bytes(path)


@dataclass(frozen=True)
class ComparisonFlags:
    model: Annotated[
        list[str] | None, flag("The models to fit.", "NAME,...", show_default="all")
    ] = None
    holdout: flags.Holdout = 0.5
    centre: Annotated[bool, flag("Bring records and saved models to the same sensor zeros.")] = (
        False
    )
    bayes: Annotated[bool, flag("Add the posterior of the model that fits best.")] = False
    seed: flags.Seed = 0
    arithmetic: Arithmetic = "float"

    def arguments(self, files: Sequence[Path], constraints: ConstraintFlags) -> dict[str, Any]:
        """The keywords of the library's `compare`, with the models among `files` loaded."""
        from mrdamper.records.labels import distinct

        paths = [path for path in files if _is_model(path)]
        names = distinct([path.name for path in paths])
        return {
            "models": self.model and [n.strip() for text in self.model for n in text.split(",")],
            "saved": dict(zip(names, map(mrdamper.load_model, paths), strict=True)),
            "holdout": self.holdout,
            "centre": self.centre,
            "fixed": constraints.fixed(),
            "bounds": constraints.bounds(),
            "bayes": self.bayes,
            "seed": self.seed,
            "arithmetic": self.arithmetic,
            "save_memory": True,
        }
