from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mrdamper.cli import flags, output, rig_flags
from mrdamper.errors import InputError

if TYPE_CHECKING:
    from rich.console import RenderableType

    from mrdamper.device.description import Description
    from mrdamper.device.diagnose import Diagnosis


def command(
    recording: Annotated[
        Path | None,
        typer.Argument(metavar="[RUN.mrd]", help="Check a recording, and replay it bit for bit."),
    ] = None,
    *,
    port: flags.Port = None,
    seconds: Annotated[float, typer.Option(metavar="S", help="How long to listen.")] = 3.0,
    rate_hz: rig_flags.Rate = None,
    as_json: flags.Json = False,
) -> None:
    """Check a board's true rate, noise, clipping and dead channels, and say how to mend each.

    Run it at rest for the noise and hum, and again in motion for the range and the force's sign.
    """
    from dataclasses import asdict

    from mrdamper.device.connection import connect
    from mrdamper.device.diagnose import diagnose, timed

    more, closing, warnings = {}, [], list[str]()
    if recording:
        from mrdamper.device.replay import replay
        from mrdamper.recordings.recording import open_recording

        if port or rate_hz:
            raise InputError("Give a recording, or a board's --port and --rate, not both.")
        opened = open_recording(recording)
        description, blocks = opened.description, list(opened.blocks())
        diagnosis, replayed = diagnose(description, blocks), replay(blocks)
        more = {"replay": asdict(replayed)}
    else:
        if rig_flags.check_seconds(seconds, least=0.5) is None:
            raise InputError("--seconds must be finite. Try 10.")
        with connect(port, rate_hz=rate_hz) as board:
            description, warnings = board.description, list(board.warnings)
            diagnosis = diagnose(description, *timed(board.stream(seconds)))
    warnings += diagnosis.warnings
    output.finish(
        {"ok": not warnings, "board": asdict(description), **asdict(diagnosis), **more},
        *_summary(description, diagnosis),
        *closing,
        "Mend what follows." if warnings else "No problem found.",
        warnings=warnings,
        as_json=as_json,
    )


def _summary(description: "Description", diagnosis: "Diagnosis") -> "list[RenderableType]":
    rates = {
        "set": diagnosis.rate_hz,
        "by the board's clock": diagnosis.true_rate_hz,
        "by this computer's": diagnosis.host_rate_hz,
    }
    rows = [
        (
            f"{each.name}, {each.unit}",
            each.mean,
            each.peak_to_peak,
            each.noise,
            f"{each.effective_bits:.1f}",
            f"{each.range_used:.1%}",
            each.clipped_samples,
        )
        for each in diagnosis.channels
    ]
    return [
        f"Board: {description.board}, {description.sensor}, {description.python}",
        "Rate: " + ", ".join(f"{hz:.5g} Hz {how}" for how, hz in rates.items() if hz > 0),
        f"{diagnosis.samples} samples, {diagnosis.lost_samples} lost, "
        f"worst step {diagnosis.worst_step_us} us",
        output.table(("", "mean", "peak to peak", "noise RMS", "bits", "range", "clipped"), rows),
    ]
