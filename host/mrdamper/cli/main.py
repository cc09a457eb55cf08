"""The entry point: gathers the commands, and turns errors into messages and exit codes."""

import importlib
import importlib.metadata
import io
import pkgutil
import sys
from typing import Annotated

import typer

from mrdamper.cli import commands
from mrdamper.cli.flag_groups import with_flag_groups
from mrdamper.cli.output import tell
from mrdamper.errors import InputError, MrdamperError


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
    for found in pkgutil.iter_modules(commands.__path__):
        try:
            module = importlib.import_module(f"{commands.__name__}.{found.name}")
        except (ImportError, SyntaxError, NameError, AttributeError) as error:
            tell(f"warning: the {found.name} command cannot load: {error}")
            continue
        app.command(found.name)(with_flag_groups(module.command))
    return app


def main(arguments: list[str] | None = None) -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A cp1252 console has no θ, and a user's file name may hold anything.
            stream.reconfigure(errors="backslashreplace")
    try:
        build_app()(arguments, prog_name="mrdamper")
    except (MrdamperError, OSError) as error:
        tell(f"error: {error}", style="red")
        sys.exit(2 if isinstance(error, InputError) else 1)
