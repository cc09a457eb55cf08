"""Flags shared by the commands that work at a rig, real or virtual."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import mrdamper
from mrdamper.analysis.bayes.saved import load_damper
from mrdamper.cli.options import flags
from mrdamper.cli.options.flags import FORCE, RATE, Range, flag
from mrdamper.cli.options.reading import ReadFlags
from mrdamper.errors import InputError
from mrdamper.files import RECORDING
from mrdamper.messages import option

if TYPE_CHECKING:
    from mrdamper.structures.system.structure import Structure
    from mrdamper.views.monitor.control_switch import ControlSwitch
    from mrdamper_hil.benches import Bench
    from mrdamper_hil.playback import Playback
    from mrdamper_hil.rig import Rig, Stored
    from mrdamper_hil.shake_table import ShakeTable
    from mrdamper_hil.virtual.board import VirtualBoard
    from mrdamper_hil.virtual.interfaces import Source

Rate = Annotated[float | None, flag("Samples a second, from 50 to 4000; usually 500.", "HZ", RATE)]
Recording = Annotated[Path, flag("Where to record.", "RUN.mrd"), flags.Writes(RECORDING)]


def check_seconds(seconds: float) -> float | None:
    """A run's length, or None for one that lasts until it is stopped."""
    if not seconds > 0:
        raise InputError(f"{option('seconds')} must be above 0, not {seconds:g}.")
    return seconds if math.isfinite(seconds) else None


@dataclass(frozen=True)
class OutputFlags:
    as_json: flags.Json = False
    json_lines: Annotated[
        bool, flag("Print samples and scores as they come, as lines of JSON.")
    ] = False

    def __post_init__(self) -> None:
        if self.as_json and self.json_lines:
            raise InputError("Give --json or --json-lines, not both. The last line is the result.")


_limit = partial(flag, panel="Limits")


@dataclass(frozen=True)
class LimitFlags:
    max_drive: Annotated[
        float | None,
        _limit("The highest drive, in V or A; usually the coil's maximum.", "X", Range(0, 1000)),
    ] = None
    max_power: Annotated[
        float | None,
        _limit(
            "Limit the coil's mean power, in percent of that at --max-drive.",
            "PERCENT",
            Range(1, 100, "%"),
        ),
    ] = None
    force_limit: Annotated[
        float | None, _limit("Turn the coil off beyond this force.", "N", FORCE)
    ] = None

    def control_switch(
        self,
        run: "mrdamper.LiveRun",
        system: "Structure | None",
        model: "mrdamper.DamperModel | None" = None,
    ) -> "ControlSwitch":
        """For a page. The force limit goes to the board at once, and so holds for all it does."""
        from mrdamper.board.runs.programme import coil_of
        from mrdamper.views.monitor.control_switch import ControlSwitch
        from mrdamper.views.monitor.limits import Limits

        run.board.tighten_force_limit(self.force_limit)
        limits = Limits(self.max_drive, self.max_power)
        if system is None:
            return ControlSwitch(run, model, limits=limits)
        from mrdamper.structures.simulation.for_board import board_law

        designed = board_law(system, run.board.rate_hz)
        limits = replace(limits, max_drive=designed.max_drive(coil_of(run.board), self.max_drive))
        return ControlSwitch(
            run, model or designed.damper.model, designed.law, limits, designed.motion
        )


virtual_option = partial(flag, panel="The virtual rig")


@dataclass(frozen=True)
class VirtualRigFlags:
    replay: Annotated[
        Path | None, virtual_option("Play a measured record in place of the rig.", "FILE")
    ] = None
    runtime: Annotated[
        Literal["micropython", "cpython", "pico"], virtual_option("What runs the firmware.")
    ] = "micropython"
    sensor: Annotated[
        Literal["ads131m0x", "adc"] | None,
        virtual_option("The emulated Pico's converter.", show_default="ads131m0x"),
    ] = None
    image: Annotated[
        Path | None, virtual_option("A MicroPython build for the emulated Pico.", "UF2")
    ] = None
    fast: Annotated[bool, virtual_option("Run as fast as the host reads.")] = False
    damper: Annotated[
        str | None,
        virtual_option(
            "The damper to simulate: paper, spencer, or your own from fit --out or bayes --out.",
            "NAME|MODEL.json",
            show_default="paper",
        ),
    ] = None
    system: Annotated[
        Path | None,
        virtual_option("Put the damper in this structure, on a shake table.", "SYSTEM.toml"),
    ] = None
    damper_name: Annotated[
        str | None, virtual_option("Which of its dampers has the board's sensors.", "NAME")
    ] = None
    motion: Annotated[
        str | None,
        virtual_option(
            "sine, triangle, chirp, noise or hold, then any numbers: 'sine 0.25 12' in mm and Hz. "
            "Or 'file PATH', for a measured motion.",
            "WORDS",
        ),
    ] = None
    supply: Annotated[
        str | None,
        virtual_option(
            "A bench supply on the coil, in V and s: 'hold 6', 'ramp 0 10 20' or 'steps 0 10 1'.",
            "WORDS",
        ),
    ] = None
    bits: Annotated[
        int, virtual_option("The converter's resolution, in bits.", "N", Range(1, 32))
    ] = 24
    noise: Annotated[
        float | None,
        virtual_option("Multiply the sensors' noise by this.", "FACTOR", Range(0, 1e6)),
    ] = None
    seed: Annotated[
        int, virtual_option("The seed of the sensors' noise.", "N", Range(0, 2**128))
    ] = 0

    def board(
        self,
        source: "Source",
        *,
        socket: bool = False,
        blank: bool = False,
        has_trip_output: bool = False,
    ) -> "VirtualBoard":
        from mrdamper_hil.virtual.board import VirtualBoard

        machine = None
        if self.runtime == "pico":
            from mrdamper_hil.pico.machine import PicoMachine

            machine = PicoMachine(
                source,
                fast=self.fast,
                sensor="adc" if self.sensor == "adc" else "ads131m0x",
                image=self.image,
                blank=blank,
                has_trip_output=has_trip_output,
            )
        elif self.sensor or self.image or blank:
            raise InputError("--sensor, --image and --blank need --runtime pico.")
        transport = "socket" if socket else None
        return VirtualBoard(
            source,
            runtime=self.runtime,
            fast=self.fast,
            transport=transport,
            has_trip_output=has_trip_output,
            machine=machine,
        )

    def playback(self, replay: Path, reading: ReadFlags) -> "tuple[Playback, tuple[str, ...]]":
        """The record as a source of samples, and its warnings."""
        from mrdamper_hil.playback import Playback

        for name in ("damper", "system", "motion", "supply", "noise"):
            if getattr(self, name) is not None:
                raise InputError(f"--replay plays a record as it is. Leave out --{name}.")
        record = reading.read(replay)
        return Playback(record, self.bits), record.warnings

    @cached_property
    def twin(self) -> "mrdamper.DamperModel | None":
        """The model that --damper names, if it names a file."""
        if self.damper is None or self.damper in ("paper", "spencer"):
            return None
        if not Path(self.damper).exists():
            raise InputError(
                f"There is no damper {self.damper!r}. Give paper, spencer, or a model's file."
            )
        return load_damper(Path(self.damper))[0]

    @cached_property
    def shake_table(self) -> "ShakeTable | None":
        if self.system is None:
            if self.damper_name is not None:
                raise InputError("--damper-name picks one of a system's. Give --system too.")
            return None
        from mrdamper_hil.shake_table import ShakeTable

        if self.motion:
            raise InputError("With --system, its [motion] table shakes it. Leave out --motion.")
        if self.damper == "paper":
            raise InputError("With --system, --damper takes spencer or a model's file.")
        damper = mrdamper.spencer_1997() if self.damper == "spencer" else self.twin
        return ShakeTable(mrdamper.load_structure(self.system, damper), self.damper_name)

    def bench(self) -> "Bench":
        from mrdamper_hil.benches import BENCHES, bench_of

        if self.shake_table:
            bench = self.shake_table.bench
        elif model := self.twin:
            bench = bench_of(model, f"the twin of {Path(self.damper or '').name}")
        else:
            bench = BENCHES[self.damper or "paper"]
        bench = replace(bench, bits=self.bits)
        return bench if self.noise is None else bench.noisier(self.noise)

    def rig(self, bench: "Bench", usual_supply: str = "off", stored: "Stored" = "right") -> "Rig":
        from mrdamper_hil.console import parse_motion, parse_supply
        from mrdamper_hil.rig import Rig

        motion = parse_motion(self.motion or "sine", bench)
        supply = parse_supply(self.supply or usual_supply, bench)
        return Rig(
            bench, motion, supply, shake_table=self.shake_table, stored=stored, seed=self.seed
        )
