"""Gives every command the same care: shared groups of flags, wildcards, and guarded outputs."""

import copy
import functools
import inspect
from collections.abc import Callable
from dataclasses import is_dataclass
from inspect import Parameter
from pathlib import Path
from typing import Annotated, Any, get_args

from typer.models import OptionInfo

from mrdamper.cli.options.flags import Overwrite, Writes
from mrdamper.cli.options.parsing import expanded
from mrdamper.files import claiming
from mrdamper.messages import Option, option_for


def with_flag_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show typer the fields of each dataclass parameter as flags, and gather them on the call."""
    groups: dict[str, type] = {}
    flat: list[Parameter] = []
    for name, parameter in inspect.signature(command, eval_str=True).parameters.items():
        if isinstance(parameter.annotation, type) and is_dataclass(parameter.annotation):
            groups[name] = parameter.annotation
            flat += inspect.signature(parameter.annotation, eval_str=True).parameters.values()
        else:
            flat.append(parameter)
    names = [parameter.name for parameter in flat]
    if any(map(written_by, flat)) and "overwrite" not in names:
        flat.append(
            Parameter("overwrite", Parameter.KEYWORD_ONLY, default=False, annotation=Overwrite)
        )

    @functools.wraps(command)
    def gather(**given: Any) -> None:
        given |= {each.name: expanded(given[each.name]) for each in flat if not written_by(each)}
        paths = [(written_by(each), path) for each in flat for path in _paths(given[each.name])]
        inputs = [path for writes, path in paths if not writes]
        outputs = [(path, writes.kind) for writes, path in paths if writes]
        values = {name: given[name] for name in names}
        gathered = {
            name: group(**{flag: values.pop(flag) for flag in inspect.signature(group).parameters})
            for name, group in groups.items()
        }
        with claiming(inputs, outputs, given.get("overwrite", False)):
            command(**values, **gathered)

    keywords = [it.replace(kind=it.KEYWORD_ONLY, annotation=_named(it)) for it in flat]
    gather.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
    gather.__annotations__ = {parameter.name: parameter.annotation for parameter in keywords}
    return gather


def _named(parameter: Parameter) -> Any:
    """Left to itself, typer would keep the unit in a flag's name, and add a --no- to a switch."""
    kind, info, *marks = get_args(parameter.annotation)
    if isinstance(info, OptionInfo) and info.default is ...:  # where it keeps the name
        info = copy.copy(info)
        info.default = str(Option(option_for(parameter.name)))
    return Annotated[kind, info, *marks]


def written_by(parameter: Parameter) -> Writes | None:
    marks = getattr(parameter.annotation, "__metadata__", ())
    return next((mark for mark in marks if isinstance(mark, Writes)), None)


def _paths(value: object) -> list[Path]:
    values = value if isinstance(value, list) else [value]
    return [each for each in values if isinstance(each, Path)]
