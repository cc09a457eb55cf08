"""Reads a campaign file into one `Run` for each data file, without opening any of them."""

import glob
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from os import PathLike
from pathlib import Path
from typing import Any

from mrdamper.analysis.campaign.keys import KEYWORDS, Role, checked_keys, refuse_unknown
from mrdamper.errors import InputError
from mrdamper.files import protect
from mrdamper.schema import check_version, checked, read_toml
from mrdamper.warning import CodedWarning

VERSION = 1
#: What a draft holds in the place of a value that its file did not give.
UNKNOWN = "?"
_SECTIONS = ("version", "title", "about", "defaults", "runs")


@dataclass(frozen=True, kw_only=True)
class Run:
    """One file of a campaign. `name` is its path as the campaign gives it.

    `options` are keywords of `read_record`. `where` names the run in a message.
    The run is number `place`, from 0, of the `matches` files that its pattern found.
    """

    name: str
    path: Path
    role: Role = "fit"
    day: str | None = None
    damper: str | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    where: str = field(default="", repr=False)
    place: int = field(default=0, repr=False)
    matches: int = field(default=1, repr=False)
    is_matched: bool = field(default=False, repr=False)


@dataclass(frozen=True, kw_only=True)
class Description:
    title: str
    about: Mapping[str, str]
    runs: tuple[Run, ...]
    warnings: tuple[str, ...]


def is_campaign(source: object) -> bool:
    return isinstance(source, str | PathLike) and Path(source).suffix.lower() == ".toml"


def read_description(path: Path, overrides: Mapping[str, Any]) -> Description:
    """`overrides` are reading options that take the place of every run's own."""
    document, where = read_toml(path), str(path)
    check_version(document, VERSION, where, default=VERSION)
    refuse_unknown(document, _SECTIONS, where)
    remedy = 'Begin each run with [[runs]], in two brackets, and then file = "NAME".'
    tables = checked(document.get("runs", []), list[Any], f"{where}, key `runs`", remedy)
    if not tables:
        raise InputError(f"{where} has no `runs`. {remedy}")
    defaults = checked_keys(document.get("defaults", {}), f"{where}, [defaults]")
    runs: list[Run] = []
    for number, table in enumerate(tables, 1):
        named = f" ({table['file']})" if isinstance(table, dict) and "file" in table else ""
        run = f"{where}, run {number}{named}"
        runs += _runs_of(defaults | checked_keys(table, run), path, overrides, run)
    about = checked(
        document.get("about", {}), dict[str, Any], f"{where}, key `about`", "Head it [about]."
    )
    kept, warnings = _each_once(runs)
    return Description(
        title=checked(document.get("title", ""), str, f"{where}, key `title`", "Put it in quotes."),
        about={name: str(value) for name, value in about.items()},
        runs=tuple(kept),
        warnings=tuple(warnings),
    )


def _runs_of(
    keys: Mapping[str, Any], campaign: Path, overrides: Mapping[str, Any], where: str
) -> Iterator[Run]:
    if not keys.get("file"):
        raise InputError(f'{where} has no `file`. Add one, as file = "NAME", or a pattern.')
    for key, value in keys.items():
        if key in KEYWORDS and str(value).endswith(UNKNOWN) and KEYWORDS[key] not in overrides:
            raise InputError(f'{where}, key `{key}`: "{value}" is still to be filled in.')
    options = {KEYWORDS[key]: value for key, value in keys.items() if key in KEYWORDS}
    if "join" in options:
        options["join"] = campaign.parent / options["join"]
    names = _matching(keys["file"], campaign, where)
    for place, name in enumerate(names):
        protect(campaign.parent / name)
        yield Run(
            name=name,
            path=campaign.parent / name,
            **{key: keys[key] for key in ("role", "day", "damper") if key in keys},
            options=options | dict(overrides),
            where=where,
            place=place,
            matches=len(names),
            is_matched=name != keys["file"],
        )


def _matching(pattern: str, campaign: Path, where: str) -> list[str]:
    """In the order of their names. A name that exists is no pattern, whatever it holds."""
    folder = campaign.parent
    for spelling in (pattern, pattern.replace("\\", "/")):
        if (folder / spelling).is_file():
            return [spelling]
        found = glob.glob(spelling, root_dir=folder, recursive=True)  # noqa: PTH207
        if names := [n for n in found if (folder / n).is_file() and not is_campaign(n)]:
            return sorted(names)
    raise InputError(
        f"{where}, key `file`: no file matches {folder / pattern}. Give a file or a pattern such "
        'as "logs/*.csv", from the folder of the campaign.'
    )


def _each_once(runs: Sequence[Run]) -> tuple[list[Run], list[CodedWarning]]:
    """A file that several runs take counts once: for validation if any says so, else as named."""
    by_file: dict[Path, list[Run]] = {}
    for run in sorted(runs, key=lambda run: (run.role == "fit", run.is_matched)):
        by_file.setdefault(run.path.resolve(), []).append(run)
    given_up, warnings = set(), []
    for first, later in (pair for alike in by_file.values() for pair in combinations(alike, 2)):
        if not _overlap(first.options, later.options):
            continue
        if later.is_matched or first.role != later.role or first.options == later.options:
            given_up.add(id(later))
        if not later.is_matched and first.role != later.role:
            warnings.append(also_validated(later, first))
    return [run for run in runs if id(run) not in given_up], warnings


def also_validated(fitted: Run, validated: Run) -> CodedWarning:
    return CodedWarning(
        "validation-also-fitted",
        f"{fitted.where}: {fitted.name} has samples of the validation run {validated.name}, so it "
        "is not fitted. To fit another part of one file, give `segment`, or `from` and `to`.",
    )


def _overlap(first: Mapping[str, Any], second: Mapping[str, Any]) -> bool:
    both = first, second
    if any(len({each.get(key) for each in both} - {None}) > 1 for key in ("segment", "sheet")):
        return False
    start_s: float = max(each.get("from_s", -math.inf) for each in both)
    return bool(start_s < min(each.get("to_s", math.inf) for each in both))
