import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Annotated, Literal

from mrdamper.cli.console import output
from mrdamper.cli.options.reading import ReadFlags
from mrdamper.cli.options.rig import VirtualRigFlags, virtual_option
from mrdamper.errors import InputError

if TYPE_CHECKING:
    from mrdamper_hil.rig import Rig
    from mrdamper_hil.virtual.board import VirtualBoard


def command(
    *,
    virtual: VirtualRigFlags,
    calibration: Annotated[
        Literal["right", "wrong", "none"],
        virtual_option("What the board has stored. Give wrong or none to try `calibrate`."),
    ] = "right",
    no_drive_sensor: Annotated[
        bool, virtual_option("Leave out the drive's sensor, and record the commanded drive.")
    ] = False,
    socket: Annotated[bool, virtual_option("Serve a socket:// port, as on Windows.")] = False,
    blank: Annotated[
        bool, virtual_option("With --runtime pico: no firmware yet, to try `flash` on.")
    ] = False,
    trip_output: Annotated[
        bool, virtual_option("Give the board a trip output, and print its changes.")
    ] = False,
    reading: ReadFlags,
) -> None:
    """Run a virtual rig until stopped. The first line printed is its port, for --port.

    Type `help` to learn how to move it, load it or pull its cable.
    """
    from mrdamper.cli.console.watching import stop_requests
    from mrdamper_hil.virtual.interfaces import Source

    source: Source
    rig, warnings = None, list[str]()
    if virtual.replay:
        if calibration != "right" or no_drive_sensor:
            raise InputError("--replay plays a record as it is. Leave out the rig's other flags.")
        source, said = virtual.playback(virtual.replay, reading)
        warnings += said
    elif reading != ReadFlags():
        raise InputError("The flags that say how to read a file need --replay FILE.")
    else:
        bench = virtual.bench() if calibration == "right" else virtual.bench().badly_installed()
        bench = replace(bench, drive=None) if no_drive_sensor else bench
        source = rig = virtual.rig(bench, stored=calibration)
        if virtual.shake_table:
            virtual.shake_table.tell = output.tell
    with (
        stop_requests() as stop_asked,
        virtual.board(source, socket=socket, blank=blank, has_trip_output=trip_output) as board,
    ):
        print(board.port, flush=True)
        for warning in (*warnings, *board.warnings):
            output.tell(f"warning: {warning}", style="yellow")
        output.tell(f"The firmware runs on {board.runtime}. Type help for commands. Ctrl-C stops.")
        if rig:
            output.tell(rig.bench.certificates())
        if hasattr(signal, "SIGTTIN"):
            # Started with `&`, the rig would otherwise be suspended for reading the terminal.
            signal.signal(signal.SIGTTIN, signal.SIG_IGN)
        typed = rig, board, stop_asked
        threading.Thread(target=_listen, args=typed, name="mrdamper keyboard", daemon=True).start()
        was_high = False
        while board.is_running and not stop_asked.is_set():  # Leaving the `with` says why it ended.
            time.sleep(0.1)
            if board.trip_output != was_high:
                was_high = not was_high
                output.tell(f"The trip output is {'high' if was_high else 'low'}.")


def _listen(rig: "Rig | None", board: "VirtualBoard", stop_asked: threading.Event) -> None:
    """Answer each line of input with `ok` or `error`, so that a script can wait for it."""
    from mrdamper_hil.console import HELP, dispatch

    actions: dict[str, Callable[[], None]] = {
        "unplug": board.unplug,
        "plug": board.plug,
        "reset": board.reset,
        "enable on": partial(board.set_enable, True),
        "enable off": partial(board.set_enable, False),
        "quit": stop_asked.set,
        "help": lambda: output.tell(HELP),
    }
    # Unbuffered, as a thread that waits inside `sys.stdin` would abort Python's exit.
    with suppress(OSError), open(0, "rb", buffering=0, closefd=False) as typed:
        for line in filter(None, (" ".join(raw.decode(errors="replace").split()) for raw in typed)):
            try:
                if line in actions:
                    actions[line]()
                elif rig:
                    dispatch(line, rig)
                else:
                    raise InputError(f"A replay takes only {', '.join(actions)}.")
            except InputError as error:
                output.tell(str(error), style="red")
                print("error", flush=True)
            else:
                print("ok", flush=True)
