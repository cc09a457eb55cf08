"""Finds the models: every module of this package that defines `MODEL`."""

import functools
import importlib.util
import pkgutil
from pathlib import Path

from mrdamper import models
from mrdamper.errors import InputError
from mrdamper.models.model import Model


@functools.cache
def all_models() -> dict[str, Model]:
    """By name, the simplest first."""
    names = [f"{models.__name__}.{found.name}" for found in pkgutil.iter_modules(models.__path__)]
    modules = map(importlib.import_module, filter(_may_define_a_model, names))
    defined = [module.MODEL for module in modules if hasattr(module, "MODEL")]
    return {model.name: model for model in sorted(defined, key=lambda m: len(m.parameters))}


def _may_define_a_model(module: str) -> bool:
    """Judged without importing it, since some of this package takes a second to load."""
    spec = importlib.util.find_spec(module)
    return bool(spec and spec.origin and b"MODEL" in Path(spec.origin).read_bytes())


def fittable_models() -> dict[str, Model]:
    return {name: model for name, model in all_models().items() if model.fittable}


def find_model(name: str) -> Model:
    if name not in all_models():
        raise InputError(f"There is no model {name!r}. Choose from: {', '.join(all_models())}.")
    return all_models()[name]
