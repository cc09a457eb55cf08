"""Every flag of every command, read from the commands themselves so that none is forgotten."""

import inspect
import typing
from dataclasses import dataclass

import typer

from mrdamper.cli.main import build_app
from mrdamper.cli.options.flags import Range, Writes
from mrdamper.cli.options.groups import written_by

COMMANDS = typer.main.get_command(build_app()).commands


@dataclass(frozen=True)
class Flag:
    command: str
    spelling: str
    types: frozenset
    writes: Writes | None
    within: Range | None
    is_required: bool
    takes_one_value: bool

    def __str__(self):
        return f"{self.command} {self.spelling}"

    def given(self, value):
        return [self.spelling, value] if self.spelling.startswith("--") else [value]


def _types(annotation):
    if typing.get_origin(annotation) is typing.Annotated:
        return _types(annotation.__origin__)
    return frozenset([annotation]).union(*map(_types, typing.get_args(annotation)))


def _flags(name, command):
    parameters = inspect.signature(command.callback).parameters
    for option in command.params:
        parameter = parameters[option.name]
        types = _types(parameter.annotation)
        is_single = not (bool in types or option.multiple)
        within = option.callback and option.callback.__wrapped__.__self__
        yield Flag(
            name, option.opts[0], types, written_by(parameter), within, option.required, is_single
        )


FLAGS = [flag for name, command in COMMANDS.items() for flag in _flags(name, command)]


def line_with(values):
    """A command line with these flags' values, and a stand-in for whatever else it must have."""
    command = next(iter(values)).command
    line = [command]
    for flag in FLAGS:
        if flag in values:
            line += flag.given(values[flag])
        elif flag.command == command and flag.is_required:
            line += flag.given(free_name(flag, "spare") if flag.writes else "1")
    return line


def free_name(flag, stem):
    kind = flag.writes.kind
    return stem + (kind.suffixes[0] if kind and kind.suffixes else "")
