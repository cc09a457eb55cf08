"""Each simulated damper, with the sensors, coil driver and usual motions that suit its size."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from mrdamper.board.stream.calibration import CoilCalibration
from mrdamper.models.damper import DamperModel, FittedRange
from mrdamper.models.published import spencer_1997
from mrdamper.models.simulator import Simulator
from mrdamper.records.record import Record
from mrdamper_hil import signals
from mrdamper_hil.dampers import Damper, PaperDamper
from mrdamper_hil.sensors import Transducer

# A twin's sensors span this many times what its model was fitted on.
_HEADROOM = 2.5


@dataclass(frozen=True, kw_only=True)
class Bench:
    """Without a `drive` transducer, recordings hold the commanded drive.

    Every reading is `reading_delay_s` old, and the force `force_delay_s` older. The duty that
    answers a sample reaches the coil `drive_delay_s` after it.
    """

    title: str
    damper: Callable[[], Damper]
    displacement: Transducer
    force: Transducer
    drive: Transducer | None
    coil: CoilCalibration
    amplitude_mm: float
    frequency_hz: float
    band_hz: tuple[float, float]
    mid_stroke_mm: float = 0.0
    bits: int = 24
    reading_delay_s: float = 1.5e-3
    drive_delay_s: float = 0.5e-3
    force_delay_s: float = 0.0

    def certificates(self) -> str:
        """The true sensitivities, as `mrdamper calibrate` takes them."""
        coil, unit = self.coil, self.coil.unit
        drive = f", drive {self.drive.per_volt:.6g}{unit}/V" if self.drive else ""
        return (
            f"Certificates: force {self.force.per_volt:.6g}N/V, displacement "
            f"{self.displacement.per_volt:.6g}mm/V{drive}. The coil has {coil.full_duty:g}{unit} "
            f"at full duty, and takes {coil.maximum:g}{unit}."
        )

    def noisier(self, factor: float) -> "Bench":
        def scaled(transducer: Transducer) -> Transducer:
            return replace(transducer, noise=factor * transducer.noise)

        return replace(
            self,
            displacement=scaled(self.displacement),
            force=scaled(self.force),
            drive=self.drive and scaled(self.drive),
        )

    def badly_installed(self) -> "Bench":
        """With wrong gains, offsets, and a load cell that is wired backwards and filtered late."""
        displacement, force = self.displacement, self.force
        offset_mm = 0.91 * displacement.offset + 0.04 * displacement.full_scale
        return replace(
            self,
            displacement=replace(displacement, gain=0.91, offset=offset_mm),
            force=replace(force, gain=-1.13, offset=0.07 * force.full_scale),
            force_delay_s=0.75e-3,
        )


BENCHES = {
    "paper": Bench(
        title="Kaul's damper",
        damper=PaperDamper,
        displacement=Transducer(full_scale=1.5, noise=0.0002),
        force=Transducer(full_scale=25, noise=0.02),
        drive=Transducer(full_scale=15, noise=0.002),
        coil=CoilCalibration("V", full_duty=12, maximum=10),
        amplitude_mm=0.25,
        frequency_hz=12,
        band_hz=(2, 18),
        reading_delay_s=0.0,
        drive_delay_s=0.0,
    ),
    "spencer": Bench(
        title="Spencer's damper",
        damper=lambda: Simulator(spencer_1997()),
        displacement=Transducer(full_scale=30, noise=0.002),
        force=Transducer(full_scale=5000, noise=4),
        drive=Transducer(full_scale=5, noise=0.0005),
        coil=CoilCalibration("V", full_duty=3, maximum=2.25),
        amplitude_mm=15,
        frequency_hz=2.5,
        band_hz=(0.5, 5),
    ),
}


def bench_of(model: DamperModel, title: str = "the model's damper") -> Bench:
    """A bench for the twin of a fitted damper. Its usual motion stays inside the fitted range."""
    seen = model.fitted_range or _range_on_spencers_bench(model)
    low_mm, high_mm = (model.reference_position_mm + end for end in seen.position_mm)
    middle_mm = (low_mm + high_mm) / 2
    amplitude_mm = float(f"{0.4 * (high_mm - low_mm):.2g}")
    frequency_hz = float(f"{0.4 * max(map(abs, seen.velocity_mm_s)) / math.pi / amplitude_mm:.2g}")
    maximum = float(f"{seen.drive[1]:.3g}") if seen.drive and seen.drive[1] > 0 else 1.0
    spencer = BENCHES["spencer"]
    return Bench(
        title=title,
        damper=lambda: Simulator(model),
        displacement=replace(_sized(spencer.displacement, high_mm - middle_mm), offset=-middle_mm),
        force=_sized(spencer.force, max(map(abs, seen.force_n))),
        drive=spencer.drive and _sized(spencer.drive, maximum),
        coil=CoilCalibration(model.drive_unit or "V", full_duty=1.25 * maximum, maximum=maximum),
        amplitude_mm=amplitude_mm,
        frequency_hz=frequency_hz,
        band_hz=(frequency_hz / 5, 1.5 * frequency_hz),
        mid_stroke_mm=middle_mm,
    )


def _sized(like: Transducer, peak: float) -> Transducer:
    """As quiet for its size."""
    full_scale = _HEADROOM * peak
    return Transducer(full_scale, noise=like.noise * full_scale / like.full_scale)


def _range_on_spencers_bench(model: DamperModel) -> FittedRange:
    """For a model that was typed in, and so has no range of its own."""
    bench, time_s = BENCHES["spencer"], np.arange(1000) / 500
    travel_mm = signals.sine(bench.amplitude_mm, bench.frequency_hz)(time_s)
    record = Record(
        rate_hz=500,
        displacement_mm=model.reference_position_mm + travel_mm,
        force_n=np.zeros(len(time_s)),
        drive=np.full(len(time_s), model.parameters.get("full_drive", 1.0)),
        drive_unit=model.drive_unit or "V",
    )
    moved = replace(record, force_n=model.simulate(record))
    return FittedRange.of([moved], model.reference_position_mm)
