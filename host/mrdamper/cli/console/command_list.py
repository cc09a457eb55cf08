"""The top level's help. Typer's own would take most of the command's time to import."""

from itertools import groupby
from typing import Any

import typer
from typer.core import TyperGroup


class CommandList(TyperGroup):
    """Lists the commands in plain text, under their panels' titles."""

    def format_help(self, ctx: Any, formatter: Any) -> None:
        self.format_usage(ctx, formatter)
        self.format_help_text(ctx, formatter)
        commands: Any = self.commands.values()
        for title, of_panel in groupby(commands, lambda it: it.rich_help_panel):
            with formatter.section(title):
                formatter.write_dl([(f"{it.name:9}", it.help.split("\n\n")[0]) for it in of_panel])
        formatter.write("\nEach command has a --help of its own. --version shows the version.")
        # Typer expects help to have been printed, and drops it when no command is given.
        typer.echo(formatter.getvalue())
        formatter.buffer.clear()
