"""Finds the models: one in each module of `library`."""

import functools
import importlib
import pkgutil

from mrdamper.errors import InputError
from mrdamper.models import library
from mrdamper.models.model import Model


@functools.cache
def all_models() -> dict[str, Model]:
    """By name, the simplest first."""
    names = [found.name for found in pkgutil.iter_modules(library.__path__, f"{library.__name__}.")]
    defined = [importlib.import_module(name).MODEL for name in names]
    return {model.name: model for model in sorted(defined, key=lambda m: len(m.parameters))}


def fittable_models() -> dict[str, Model]:
    return {name: model for name, model in all_models().items() if model.fittable}


def find_model(name: str) -> Model:
    if name not in all_models():
        raise InputError(f"There is no model {name!r}. Choose from: {', '.join(all_models())}.")
    return all_models()[name]
