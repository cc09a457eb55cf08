from pathlib import Path
from typing import Annotated

import typer

import mrdamper
from mrdamper.cli.console import output
from mrdamper.cli.options import flags
from mrdamper.cli.options.flags import flag
from mrdamper.file_kinds import CAMPAIGN
from mrdamper.warning import CodedWarning


def command(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="The folder of test files.")],
    out: Annotated[
        Path | None,
        flag("The file to write.", "CAMPAIGN.toml", show_default="campaign.toml in FOLDER"),
        flags.Writes(CAMPAIGN),
    ] = None,
    validate: Annotated[
        str | None, flag("Keep the files that match for validation: '*chirp*'.", "PATTERN")
    ] = None,
    overwrite: flags.Overwrite = False,
    as_json: flags.Json = False,
) -> None:
    """Draft a campaign file from a folder, so that fit and report take all its runs at once."""
    from mrdamper.records.labels import counted, listed

    out = out or folder / "campaign.toml"
    with output.progress() as progress:
        runs = mrdamper.draft_campaign(
            folder, out, validate=validate, overwrite=overwrite, progress=progress
        )
    summary = [f"Wrote {out}, with {counted(sum(not run.problem for run in runs), 'run')}."]
    if unclear := [run for run in runs if run.to_fill_in]:
        keys = listed(list(dict.fromkeys(key for run in unclear for key in run.to_fill_in)))
        summary.append(f"Fill in {keys} where a ? stands, for {counted(len(unclear), 'run')}.")
    output.finish(
        {"out": out, "runs": runs},
        *summary,
        f"Then: mrdamper report {out} --out report.html",
        warnings=[
            CodedWarning("file-left-out", f"Left out: {r.problem}") for r in runs if r.problem
        ],
        as_json=as_json,
    )
