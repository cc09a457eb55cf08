"""What every format is made from: the model, its name, its data sheet and its test vectors."""

import functools
import importlib.metadata
import io
import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import jinja2
import numpy as np

from mrdamper.models.damper import DamperModel, Interval
from mrdamper.models.model import THERMAL_PARAMETERS
from mrdamper.models.smoothing import SMOOTHER
from mrdamper.models.validity import NO_COIL_LAG
from mrdamper.records.labels import range_text
from mrdamper.records.record import Record
from mrdamper.toolchain.translate import number

_LONGEST_QUOTE = 600
_SPELT = {"µ": "u", "°": "", "±": "+-"}


@dataclass(frozen=True)
class Bundle:
    """A format's files by name, and what its user should know."""

    files: Mapping[str, str | bytes]
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False, kw_only=True)
class ExportContext:
    """`vectors` is a test motion with the model's own force.

    `drive_level` and `temperature_level_c` are set where the format holds them, having no input.
    """

    model: DamperModel
    name: str
    vectors: Record
    drive_level: float | None = None
    temperature_level_c: float | None = None
    platforms: tuple[str, ...] = ()

    @property
    def takes_temperature(self) -> bool:
        return self.model.needs_temperature and self.temperature_level_c is None

    @property
    def limits(self) -> list[str]:
        """Whatever limits the model wherever it is used."""
        switches = self.model.lacks_coil_lag and self.drive_level is None
        return [*self.model.warnings, *[NO_COIL_LAG] * switches]

    @property
    def vectors_name(self) -> str:
        return f"{self.name}_vectors.csv"

    @property
    def drive_unit(self) -> str:
        return self.model.drive_unit or "V"

    def render(self, template: str, **values: Any) -> str:
        shared = {"context": self, "name": self.name, "model": self.model, "filter": SMOOTHER}
        return _plain(_templates().get_template(f"{template}.j2").render(shared | values))

    def sheet(self, comment: str = "") -> str:
        """Units, signs and range, with `comment` before each line."""
        text = self.render("sheet.txt", version=importlib.metadata.version("mrdamper"))
        return "\n".join(f"{comment} {line}".strip() for line in text.splitlines())

    def readme(self, kind: str, **values: Any) -> str:
        return f"{self.sheet()}\n\n{self.render(f'{kind}_readme.txt', **values)}"

    def parameters(self) -> Iterator[tuple[str, float, str, str]]:
        """Each one's name, value, unit and meaning."""
        model = self.model
        for each in model.equations.parameters:
            if self.takes_temperature or each not in THERMAL_PARAMETERS:
                yield each.name, model.parameters[each.name], model.units[each.name], each.meaning

    def vectors_csv(self) -> str:
        run = self.vectors
        header = f"time (s),displacement (mm),velocity (mm/s),drive ({self.drive_unit}),force (N)"
        assert run.drive is not None
        columns = [run.time_s, run.displacement_mm, run.velocity_mm_s, run.drive, run.force_n]
        if self.takes_temperature and run.temperature_c is not None:
            header, columns = f"{header},temperature (C)", [*columns, run.temperature_c]
        rows = np.column_stack(columns)
        text = io.StringIO()
        np.savetxt(text, rows, fmt="%.17g", delimiter=",", header=header, comments="")
        return text.getvalue()


def quoted(text: str) -> str:
    """A user's words as one line of ASCII that stays inside a line comment in every language.

    The closing quote matters: a comment that ends in a backslash takes the next line with it.
    """
    text = text.translate(str.maketrans(_SPELT))
    short = text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}..."
    return '"' + "".join(c if " " <= c <= "~" else ascii(c)[1:-1] for c in short) + '"'


def _plain(text: str) -> str:
    """ASCII, which every compiler takes: a comment's ρ becomes rho, and its ẋ a question mark."""

    def spelled(found: re.Match[str]) -> str:
        name = unicodedata.name(found[0], "")
        return name.split()[-1].lower() if name.startswith("GREEK") else _SPELT.get(found[0], "?")

    return re.sub(r"[^\x00-\x7f]", spelled, text)


def _span(interval: Interval, shift: float = 0.0) -> str:
    return range_text(np.add(interval, shift), digits=4)


@functools.cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=jinja2.select_autoescape(["xml.j2"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"number": number, "quoted": quoted, "span": _span}
    return environment
