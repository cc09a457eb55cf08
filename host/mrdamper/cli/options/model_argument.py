"""The argument that names a saved model or a saved posterior."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mrdamper.files import Kind, is_kind

if TYPE_CHECKING:
    from mrdamper.models.damper import DamperModel

_HDF5 = Kind("an HDF5 file", rb"\x89HDF")

ModelFile = Annotated[
    Path, typer.Argument(metavar="MODEL", help="A file from fit --out or bayes --out.")
]


def is_posterior(path: Path) -> bool:
    return is_kind(path, _HDF5)


def load_best_model(path: Path) -> "DamperModel":
    """Of a posterior, the best fit that it is centred on."""
    from mrdamper.models.model_file import load_model

    if not is_posterior(path):
        return load_model(path)
    from mrdamper.analysis.bayes.bands import central_model
    from mrdamper.analysis.bayes.posterior_file import load_posterior

    return central_model(load_posterior(path))
