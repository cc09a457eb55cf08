"""Lets commands share a set of flags, declared once as a dataclass."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import is_dataclass
from typing import Any


def with_flag_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show typer the fields of each dataclass parameter as flags, and gather them on the call."""
    groups: dict[str, type] = {}
    flat: list[inspect.Parameter] = []
    for name, parameter in inspect.signature(command, eval_str=True).parameters.items():
        if isinstance(parameter.annotation, type) and is_dataclass(parameter.annotation):
            groups[name] = parameter.annotation
            flat += inspect.signature(parameter.annotation, eval_str=True).parameters.values()
        else:
            flat.append(parameter)

    @functools.wraps(command)
    def gather(**values: Any) -> None:
        gathered = {
            name: group(**{flag: values.pop(flag) for flag in inspect.signature(group).parameters})
            for name, group in groups.items()
        }
        command(**values, **gathered)

    keywords = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in flat]
    gather.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
    gather.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return gather
