import typer

import mrdamper
from mrdamper.cli.console import output
from mrdamper.cli.options import flags
from mrdamper.cli.options import rig as rig_flags


def command(
    *, port: flags.Port = None, rate_hz: rig_flags.Rate = None, as_json: flags.Json = False
) -> None:
    """Try a flashed board, with nothing wired to it. Paste the output into a bug report.

    It checks the kernels' bits, step time, jitter, free memory, the link and the storage. It never
    drives the coil, and keeps the calibration. If a check fails, it exits with 1.
    """
    with mrdamper.connect(port, rate_hz=rate_hz) as connection, output.progress() as progress:
        tested = mrdamper.selftest(connection, progress)
        where = f"at {connection.rate_hz:g} Hz on {connection.port}"
    board = tested.board
    output.finish(
        tested.as_dict(),
        f"Computer: {tested.computer}",
        f"Board: {board.board}, {board.python}, {board.sensor} sensor, {where}",
        f"Firmware: protocol {board.protocol}, state {board.state_version}",
        *(f"{'ok  ' if it.passed else 'FAIL'} {it.name}: {it.detail}" for it in tested.checks),
        tested.summary(),
        warnings=tested.warnings,
        as_json=as_json,
    )
    if not tested.passed:
        raise typer.Exit(1)
