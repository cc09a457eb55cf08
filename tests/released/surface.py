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
    "Block": "columns commanded_drive control_counts cut front_end report report_sample snapshot",
    "Calibration": "check_whole from_dict",
    "Campaign": "check_roles only places",
    "Characteristics": "change_text cycle_rows gas_of is_overlay level_rows loop_of",
    "Comparison": "headline_methods",
    "Connection": "bytes_received is_linked load_controller request samples_in send_unanswered "
    "set_snapshot_rate start_on_timer try_storage",
    "DamperModel": "check_drive equations range_or_usual values",
    "DriveCommand": "columns",
    "EstimatorSettings": "kind require_model",
    "Estimators": "advance theta_of",
    "Fit": "best covariance problem",
    "LiveRun": "end_at mark",
    "PaperSampler": "run",
    "PhysicalConstants": "as_parameters",
    "Plan": "check_against",
    "Posterior": "thinned_rows with_findings with_warnings",
    "Prediction": "columns score within_band",
    "Record": "clean_columns",
    "Simulator": "take_inputs",
    "SystemRun": "top",
    "WhiteNoise": "draw_sd log_likelihood variance",
}


def members_of(public):
    if not inspect.isclass(public):
        return list(inspect.signature(public).parameters)
    fields = dataclasses.fields(public) if dataclasses.is_dataclass(public) else ()
    names = {*dir(public), *(field.name for field in fields)}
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
    listed = {}
    for line in RELEASED.read_text("utf-8").splitlines():
        name, _, members = line.partition(":")
        listed.setdefault(name, set()).update(members.split())
    with RELEASED.open("a", encoding="utf-8") as file:
        for name, members in surface().items():
            new = [member for member in members if member not in listed.get(name, ())]
            if new or name not in listed:
                print(f"{name}:", *new, file=file)
