"""The public surface as lines of text. Run this to add what is new to `surface.txt`."""

import dataclasses
import inspect
from pathlib import Path

import typer

import mrdamper
from mrdamper.cli.main import build_app

RELEASED = Path(__file__).with_name("surface.txt")
#: Not promised (docs/library.md): these pass the package's own objects between its modules.
INTERNAL = {
    "AdaptiveSampler": "run",
    "Block": "front_end report report_sample snapshot",
    "DamperModel": "check_drive equations",
    "Estimators": "advance theta_of",
    "Fit": "best covariance problem",
    "LiveRun": "mark",
    "PaperSampler": "run",
    "PhysicalConstants": "as_parameters",
    "Plan": "check_against",
    "Posterior": "thinned_rows with_findings",
    "WhiteNoise": "draw_sd log_likelihood variance",
    "check_record": "remedies",
}


def members_of(public):
    if not inspect.isclass(public):
        return list(inspect.signature(public).parameters)
    fields = dataclasses.fields(public) if dataclasses.is_dataclass(public) else ()
    names = {*vars(public), *(field.name for field in fields)}
    return sorted(name for name in names if not name.startswith("_"))


def surface():
    """Each public name's arguments or attributes, and each command's flags."""
    found = {name: members_of(getattr(mrdamper, name)) for name in mrdamper.__all__}
    for name, internal in INTERNAL.items():
        found[name] = [member for member in found[name] if member not in internal.split()]
    for name, command in typer.main.get_command(build_app()).commands.items():
        flags = (flag for parameter in command.params for flag in parameter.opts)
        found[f"mrdamper {name}"] = sorted(flag for flag in flags if flag.startswith("--"))
    return found


if __name__ == "__main__":
    lines = (f"{name}: {' '.join(members)}".strip() for name, members in surface().items())
    RELEASED.write_text("\n".join(lines) + "\n", encoding="utf-8")
