"""Opens a damper that was saved as a model or as a posterior. Each loads only what it needs."""

from pathlib import Path
from typing import TYPE_CHECKING

from mrdamper.files import first_bytes

if TYPE_CHECKING:
    from mrdamper.analysis.bayes.posterior import Posterior
    from mrdamper.models.damper import DamperModel


def load_damper(path: Path) -> "tuple[DamperModel, Posterior | None]":
    """A posterior comes with the best fit that it is centred on."""
    if not first_bytes(path).startswith(b"\x89HDF"):
        from mrdamper.models.model_file import load_model

        return load_model(path), None
    from mrdamper.analysis.bayes.bands import central_model
    from mrdamper.analysis.bayes.posterior_file import load_posterior

    posterior = load_posterior(path)
    return central_model(posterior), posterior
