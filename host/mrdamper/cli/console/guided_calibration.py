"""The questions of a guided calibration. They go to standard error, so answers can be piped in."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from mrdamper.board.calibration.calibrator import Calibrator
from mrdamper.board.calibration.maths import UNITS, check_steady, parse_quantity
from mrdamper.board.stream.calibration import Calibration
from mrdamper.board.stream.description import Description
from mrdamper.cli.console import output
from mrdamper.errors import InputError
from mrdamper.tables import Table

_KNOWN_VALUES = {
    "force": "Apply a known load and type it, tension positive (20N, 2kg).\n"
    "Or type the certificate's sensitivity (2kN/V, 500N/10mV).",
    "displacement": "Move a known distance from the zero and type it, extension positive (5mm).\n"
    "Or type the certificate's sensitivity (2.5mm/V).",
}


def guide(calibrator: Calibrator) -> None:
    description = calibrator.description
    output.tell("Enter alone skips a step. Nothing is stored until the end; Ctrl-C gives up.")
    step = partial(_step, calibrator)
    step(
        "Take the damper OFF the rig, so that its gas force is kept, and hold the actuator at "
        "mid-stroke.\nType y to zero.",
        _on_yes(lambda: calibrator.zero("force", "displacement")),
    )
    for name, question in _KNOWN_VALUES.items():
        is_encoder = description.channels[name].is_encoder
        step(
            question.replace("2.5mm/V", "5um/count") if is_encoder else question,
            partial(_set_gain, calibrator, name),
        )
    if "drive" in description.channels:
        question = "Type the drive channel's sensitivity (10V/V, 2A/V)."
        step(question, partial(calibrator.sensitivity, "drive"))
        question = "Switch the coil's supply off. Type y to zero the drive channel."
        step(question, _on_yes(lambda: calibrator.zero("drive")))
    if "temperature" in description.channels:
        step("Type two points of the thermometer (0C=500mV,25C=750mV).", calibrator.thermometer)
    step(
        "Type how late the force channel is (1.5ms).\n"
        "Or cycle a spring in place of the damper, and type y to measure that.",
        lambda answer: calibrator.force_delay(None if _is_yes(answer) else answer),
    )
    if description.has_coil:
        step(
            "Type what the coil's driver gives at full duty (12V, 2A).",
            lambda full: calibrator.coil(
                full, _ask("Type the most that the coil may have.") or None
            ),
        )
        step("Type the force at which the coil must go off (2kN).", calibrator.force_limit)
    step(
        "Mount the damper and cycle it. Type y to check the force's sign.",
        _on_yes(calibrator.check_sign),
    )


def calibration_table(description: Description, calibration: Calibration) -> Table:
    rows: list[tuple[str, object]] = []
    for name, unit in (UNITS | {"drive": calibration.drive_unit, "temperature": "C"}).items():
        channel = description.channels.get(name)
        scale = getattr(calibration, name)
        if channel and channel.is_encoder:
            rows.append((name, f"{scale.per_count:.6g} mm/count, zero at {scale.zero_counts:.0f}"))
        elif channel and scale:
            per_volt = scale.per_count / channel.volts_per_count
            zero_mv = 1000 * scale.zero_counts * channel.volts_per_count
            rows.append((name, f"{per_volt:.6g} {unit}/V, zero at {zero_mv:.6g} mV"))
    coil, limit_n = calibration.coil, calibration.force_limit_n
    rows += [
        ("force delay", f"{1000 * calibration.force_delay_s:.3f} ms"),
        ("coil", coil and f"{coil.full_duty:g} {coil.unit} at full duty, at most {coil.maximum:g}"),
        ("force limit", limit_n and f"{limit_n:g} N"),
    ]
    return Table("", ("calibration", calibration.note), rows)


def _step(calibrator: Calibrator, question: str, act: Callable[[str], None]) -> None:
    """Ask until the answer works, or is skipped."""
    done = len(calibrator.changes)
    while (answer := _ask("\n" + question)).lower() not in ("", "n", "no"):
        with _forgiving():
            act(answer)
            output.tell(" ".join(calibrator.changes[done:]), style="green")
            return


@contextmanager
def _forgiving() -> Iterator[None]:
    """A person gets another try. A script's later answers would go to the wrong questions."""
    try:
        yield
    except InputError as error:
        if not sys.stdin.isatty():
            raise
        output.tell(str(error), style="red")


def _set_gain(calibrator: Calibrator, name: str, answer: str) -> None:
    if "/" in answer:
        calibrator.sensitivity(name, answer)
        return
    points = []
    while answer:
        with _forgiving():
            value, reading = parse_quantity(answer, UNITS[name])[0], calibrator.listen()[name]
            check_steady(reading)
            points.append((value, reading))
        answer = _ask("Apply another and type it, or press Enter to finish.")
    if not points:
        raise InputError("Nothing was measured. Try again, or press Enter to skip.")
    calibrator.span(name, points)


def _is_yes(answer: str) -> bool:
    return answer.lower() in ("y", "yes")


def _on_yes(act: Callable[[], None]) -> Callable[[str], None]:
    def confirm(answer: str) -> None:
        if not _is_yes(answer):
            raise InputError("Type y, or press Enter to skip.")
        act()

    return confirm


def _ask(question: str) -> str:
    output.tell(question)
    print("> ", end="", file=sys.stderr, flush=True)
    if not (line := sys.stdin.readline()):
        raise InputError(
            "The answers ended before the questions, so nothing was stored. Run this in a "
            "terminal, or use the flags that `mrdamper calibrate --help` lists."
        )
    return line.strip()
