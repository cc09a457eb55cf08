from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import mrdamper
from mrdamper.cli.console import output
from mrdamper.cli.options import flags
from mrdamper.cli.options.flags import flag
from mrdamper.cli.options.law import LawFlags
from mrdamper.cli.options.rig import LimitFlags
from mrdamper.errors import InputError
from mrdamper.tables import Table, by_heading


def command(
    *,
    law: LawFlags,
    model: Annotated[
        Path | None, flag("The damper's model. Not needed with --system.", "MODEL.json")
    ] = None,
    limits: LimitFlags,
    no_load_cell: flags.NoLoadCell = False,
    show: Annotated[bool, flag("Only show the stored controller, and the board's log.")] = False,
    clear_trip: Annotated[bool, flag("Let a tripped board control again.")] = False,
    remove: Annotated[bool, flag("Erase the stored controller.")] = False,
    port: flags.Port = None,
    as_json: flags.Json = False,
) -> None:
    """Store a controller on the board, which then runs it with no computer.

    Give a law, --model and --max-power. The board controls whenever its enable input is closed.
    This is untested on a physical board: do not use it where its failure could hurt someone.
    """
    stores = bool(model or no_load_cell or law != LawFlags() or limits != LimitFlags())
    if stores + (show or clear_trip) + remove != 1:
        raise InputError(
            "Give one of these: a law with --model and --max-power; --show; --clear-trip; --remove."
        )
    if stores:
        done = _store(port, law, model, limits, not no_load_cell)
    else:
        with mrdamper.connect(port) as board:
            if clear_trip:
                board.clear_trip()
            done = mrdamper.remove_deployment(board) if remove else mrdamper.show_deployment(board)
    output.finish(done, done.summary(), *([] if stores else _log(done)), as_json=as_json)


def _store(
    port: str | None, asked: LawFlags, model: Path | None, limits: LimitFlags, load_cell: bool
) -> "mrdamper.Deployment":
    from mrdamper.procedures.deploy import deploy, trusted_model

    if limits.max_power is None:
        raise InputError(
            "Give --max-power, since nobody will be watching the coil: the mean power that it can "
            "take for ever, in percent of that at --max-drive."
        )
    law, designed = asked.chosen()
    damper = trusted_model(model, designed)
    with mrdamper.connect(port, rate_hz=asked.rate) as board, output.progress() as progress:
        return deploy(
            board,
            designed or law,
            damper,
            max_power_percent=limits.max_power,
            max_drive=limits.max_drive,
            force_limit_n=limits.force_limit,
            load_cell=load_cell,
            progress=progress,
        )


def _log(deployment: "mrdamper.Deployment") -> Iterator[output.Part]:
    from mrdamper.procedures.deploy_log import LoggedTrip, Spell

    log = deployment.log
    yield (
        f"Hours of control: {log.hours:.3f}. Trips: {log.trip_count}. "
        f"Spells of shaking: {log.spell_count}."
    )
    yield Table.of("The latest trips", by_heading(LoggedTrip, log.trips))
    yield Table.of("The latest spells, with their peaks", by_heading(Spell, log.spells), digits=3)
