"""The entry point: gathers the commands, and turns errors into messages and exit codes."""

import importlib
import importlib.metadata
import io
import os
import sys
from typing import Annotated

import typer

from mrdamper.cli.console.output import tell
from mrdamper.cli.options.groups import with_flag_groups
from mrdamper.errors import InputError, MrdamperError

#: Each is a module of `commands`, which imports the numerical packages only when it runs.
_COMMANDS = {
    "With no board": ("demo", "rig"),
    "At the rig": ("flash", "diagnose", "calibrate", "monitor", "record", "sweep"),
    "Records": ("convert", "campaign", "cycles", "identify", "select", "learnt"),
    "Models": ("fit", "predict", "inverse", "bayes"),
    "Structures": ("simulate", "update"),
    "Handing on": ("compare", "report", "export"),
}
_INTERRUPTED = 130


def _show_version(asked: bool) -> None:
    if asked:
        print("mrdamper", importlib.metadata.version("mrdamper"))
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Identify and model magnetorheological dampers. Start with: mrdamper demo"""


def build_app() -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback()(_root)
    for group, names in _COMMANDS.items():
        for name in names:
            module = importlib.import_module(f"mrdamper.cli.commands.{name}")
            app.command(name, rich_help_panel=group)(with_flag_groups(module.command))
    return app


def main(arguments: list[str] | None = None) -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A cp1252 console has no θ, and a user's file name may hold anything.
            stream.reconfigure(errors="backslashreplace")
    try:
        build_app()(arguments, prog_name="mrdamper")
    except SystemExit as ending:
        if ending.code == _INTERRUPTED and arguments is None:
            # Python would wait for each worker thread, and one may be deep in a compiled loop.
            sys.stdout.flush()
            os._exit(_INTERRUPTED)
        raise
    except (MrdamperError, OSError) as error:
        tell(f"error: {error}", style="red")
        sys.exit(2 if isinstance(error, InputError) else 1)
