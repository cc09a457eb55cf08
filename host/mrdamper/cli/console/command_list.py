"""The help pages, in plain text. Typer's own are slow to import, and show Python's types."""

import re
from itertools import groupby
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup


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


class CommandHelp(TyperCommand):
    """Lists a command's arguments, and then its flags under their panels' titles."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return ["[OPTIONS]", *(it.metavar for it in self._arguments)]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        panels = {"Arguments": [(it.metavar, it.help) for it in self._arguments if it.help]}
        flags: list[Any] = self.get_params(ctx)
        for flag in (it for it in flags if it.param_type_name == "option"):
            spelt, text = flag.get_help_record(ctx)
            row = re.sub("[<>]", "", spelt), re.sub(r"\[default: \((.*)\)]", r"[default: \1]", text)
            panels.setdefault(flag.rich_help_panel or "Options", []).append(row)
        for title in sorted(panels, key=lambda it: it not in ("Arguments", "Options")):
            if panels[title]:
                with formatter.section(title):
                    formatter.write_dl(panels[title])

    def format_help(self, ctx: Any, formatter: Any) -> None:
        self.format_usage(ctx, formatter)
        self.format_help_text(ctx, formatter)
        self.format_options(ctx, formatter)

    @property
    def _arguments(self) -> list[Any]:
        return [it for it in self.params if it.param_type_name == "argument"]
