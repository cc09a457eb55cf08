from math import inf
from pathlib import Path
from typing import Annotated

import typer

import mrdamper
from mrdamper.cli.console import output
from mrdamper.cli.options import flags
from mrdamper.cli.options import rig as rig_flags
from mrdamper.cli.options.flags import Range, flag
from mrdamper.errors import InputError
from mrdamper.tables import Table, by_heading


def command(
    recording: Annotated[
        Path | None,
        typer.Argument(metavar="[RUN.mrd]", help="Check this recording in place of a board."),
    ] = None,
    *,
    port: flags.Port = None,
    seconds: Annotated[float, flag("How long to listen.", "S", Range(0, inf, "s"))] = 3.0,
    rate_hz: rig_flags.Rate = None,
    as_json: flags.Json = False,
) -> None:
    """Check a board's true rate, noise, clipping and dead channels, and say how to fix each.

    Run it at rest for the noise and hum, and again in motion for the range and the force's sign.
    """
    if recording:
        if port or rate_hz:
            raise InputError("Give a recording, or a board's --port and --rate, not both.")
        opened = mrdamper.open_recording(recording)
        with output.progress() as show:
            show("Replaying the board's kernels", None)
            diagnosis = mrdamper.diagnose(opened)
    else:
        with mrdamper.connect(port, rate_hz=rate_hz) as board:
            diagnosis = mrdamper.diagnose(board, seconds)
    output.finish(
        diagnosis,
        *_summary(diagnosis),
        "Fix what follows." if diagnosis.warnings else "No problem found.",
        as_json=as_json,
    )


def _summary(diagnosis: "mrdamper.Diagnosis") -> list[output.Part]:
    from mrdamper.board.diagnosis.diagnose import ChannelReport

    rates = {
        "set": diagnosis.rate_hz,
        "by the board's clock": diagnosis.true_rate_hz,
        "by this computer's": diagnosis.host_rate_hz,
    }
    board = diagnosis.board
    lines: list[output.Part] = [
        f"Board: {board.board}, {board.sensor} sensor, {board.python}",
        "Rate: " + ", ".join(f"{hz:.5g} Hz {how}" for how, hz in rates.items() if hz > 0),
        f"{diagnosis.samples} samples, {diagnosis.lost_samples} lost, "
        f"worst step {diagnosis.worst_step_us} us",
        Table.of("", by_heading(ChannelReport, diagnosis.channels)),
    ]
    if edges := diagnosis.triggers:
        first_s = edges[0].sample / diagnosis.rate_hz
        lines.append(f"Trigger: {len(edges)} edges, the first at {first_s:.4f} s")
    lines += [f"Damaged: {damage.in_words(diagnosis.rate_hz)}" for damage in diagnosis.damage]
    lines += [
        f"Replayed {replay.compared} {what} on this computer: {replay.different} differ from the "
        f"board's in any bit, and {replay.unchecked} have no state to start from."
        for what, replay in (
            ("samples", diagnosis.replay),
            ("controlled samples", diagnosis.control_replay),
        )
        if replay
    ]
    return lines
