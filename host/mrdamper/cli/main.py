"""The entry point: gathers the commands, and turns errors into messages and exit codes."""

import atexit
import gc
import importlib
import io
import os
import re
import sys
from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated, Any

import typer

from mrdamper.cli.console.command_list import CommandList
from mrdamper.cli.console.output import tell
from mrdamper.cli.options.groups import with_flag_groups
from mrdamper.cli.options.parsing import StrictCommand
from mrdamper.errors import InputError, MrdamperError
from mrdamper.messages import Message, Option

#: Each is a module of `commands`, which imports the numerical packages only when it runs.
#: One of two words, such as "sweep auto", is the module sweep_auto.
_COMMANDS = {
    "With no board": ("demo", "rig"),
    "At the rig": (
        "flash",
        "selftest",
        "diagnose",
        "calibrate",
        "monitor",
        "record",
        "sweep",
        "sweep auto",
        "sweep endurance",
        "control",
        "deploy",
    ),
    "Records": ("convert", "campaign", "cycles", "identify", "select", "learnt"),
    "Models": ("fit", "predict", "inverse", "bayes"),
    "Structures": ("simulate", "tune", "update"),
    "Handing on": ("compare", "report", "export"),
}
_GROUPS = {name: group for group, names in _COMMANDS.items() for name in names}
_INTERRUPTED = 130


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print("mrdamper", version("mrdamper"))
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Identify and model magnetorheological dampers. Start with: mrdamper demo"""


def build_app(arguments: Sequence[str] | None = None) -> typer.Typer:
    """Given the `arguments`, it builds the flags only of the command that they name."""
    app = typer.Typer(
        cls=CommandList, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
    )
    app.callback()(_root)
    asked = next((word for word in arguments or () if not word.startswith("-")), None)
    for name in [asked] if asked in _GROUPS else _GROUPS:
        command = importlib.import_module(f"mrdamper.cli.commands.{name.replace(' ', '_')}").command
        register = app.command(
            name, cls=StrictCommand, help=command.__doc__, rich_help_panel=_GROUPS[name]
        )
        register(with_flag_groups(command) if arguments is None or asked == name else lambda: None)
    return app


def _with_whole_name(arguments: list[str]) -> list[str]:
    """A command's two words as one. A word that follows a flag is that flag's value."""
    for at, (before, word) in enumerate(pairwise(arguments), 1):
        if (name := f"{arguments[0]} {word}") in _GROUPS and not re.fullmatch("-[^=]*", before):
            return [name, *arguments[1:at], *arguments[at + 1 :]]
    return arguments


def _whose_flags(error: Exception, arguments: Sequence[str]) -> list[str]:
    """Commands share the library, whose advice may name a flag that this one does not take."""
    advised = {str(Option(each.name)) for each in Message(error).options}
    if not advised or "`mrdamper " in str(error):
        return []
    asked = next(word for word in arguments if not word.startswith("-"))
    if not (foreign := advised - _flags_of(asked)):
        return []
    owner = max(["convert", *_GROUPS], key=lambda name: len(foreign & _flags_of(name)))
    return [f"Give {', '.join(sorted(foreign))} to `mrdamper {owner}` first, not to {asked}."]


def _flags_of(name: str) -> set[str]:
    group: Any = typer.main.get_command(build_app([name]))
    return {flag for parameter in group.commands[name].params for flag in parameter.opts}


def main(arguments: list[str] | None = None) -> None:
    if is_process := arguments is None:
        # Searching the many objects of imported modules for cycles takes a fifth of a short run.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
    arguments = _with_whole_name(sys.argv[1:] if arguments is None else arguments)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A cp1252 console has no θ, and a user's file name may hold anything.
            stream.reconfigure(errors="backslashreplace")
    try:
        build_app(arguments)(arguments, prog_name="mrdamper")
    except SystemExit as ending:
        if ending.code == _INTERRUPTED and is_process:
            # Python would wait for each worker thread, and one may be deep in a compiled loop.
            sys.stdout.flush()
            os._exit(_INTERRUPTED)
        raise
    except (MrdamperError, OSError) as error:
        notes = [*_whose_flags(error, arguments), *getattr(error, "__notes__", ())]
        tell("\n".join([f"error: {error}", *notes]), style="red")
        sys.exit(2 if isinstance(error, InputError) else 1)
