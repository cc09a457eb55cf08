"""Each simulated damper, with the sensors, coil driver and usual motions that suit its size."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from mrdamper.errors import InputError
from mrdamper.stream.calibration import CoilCalibration
from mrdamper_hil.dampers import Damper, PaperDamper, SpencerDamper
from mrdamper_hil.sensors import Transducer


@dataclass(frozen=True, kw_only=True)
class Bench:
    """Without a `drive` transducer, recordings hold the commanded drive."""

    title: str
    damper: Callable[[], Damper]
    displacement: Transducer
    force: Transducer
    drive: Transducer | None
    coil: CoilCalibration
    amplitude_mm: float
    frequency_hz: float
    band_hz: tuple[float, float]
    bits: int = 24
    force_delay_s: float = 0.0

    def certificates(self) -> str:
        """The true sensitivities, as `mrdamper calibrate` takes them."""
        drive = f", drive {self.drive.per_volt:.6g}V/V" if self.drive else ""
        return (
            f"Certificates: force {self.force.per_volt:.6g}N/V, displacement "
            f"{self.displacement.per_volt:.6g}mm/V{drive}. The coil has {self.coil.full_duty:g}V "
            f"at full duty, and takes {self.coil.maximum:g}V."
        )

    def noisier(self, factor: float) -> "Bench":
        if not 0 <= factor < math.inf:
            raise InputError(f"The noise is multiplied by 0 or more, not by {factor:g}.")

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
        return replace(
            self,
            displacement=replace(displacement, gain=0.91, offset=0.04 * displacement.full_scale),
            force=replace(force, gain=-1.13, offset=0.07 * force.full_scale),
            force_delay_s=0.75e-3,
        )


BENCHES = {
    "paper": Bench(
        title="the paper's damper",
        damper=PaperDamper,
        displacement=Transducer(full_scale=1.5, noise=0.0002),
        force=Transducer(full_scale=25, noise=0.02),
        drive=Transducer(full_scale=15, noise=0.002),
        coil=CoilCalibration("V", full_duty=12, maximum=10),
        amplitude_mm=0.25,
        frequency_hz=12,
        band_hz=(2, 18),
    ),
    "spencer": Bench(
        title="Spencer's damper",
        damper=SpencerDamper,
        displacement=Transducer(full_scale=30, noise=0.002),
        force=Transducer(full_scale=5000, noise=4),
        drive=Transducer(full_scale=5, noise=0.0005),
        coil=CoilCalibration("V", full_duty=3, maximum=2.25),
        amplitude_mm=15,
        frequency_hz=2.5,
        band_hz=(0.5, 5),
    ),
}
