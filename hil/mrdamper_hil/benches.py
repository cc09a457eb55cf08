"""Each simulated damper, with the sensors, coil driver and usual motions that suit its size."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from mrdamper.device.calibration import CoilCalibration
from mrdamper_hil.dampers import Damper, PaperDamper, SpencerDamper
from mrdamper_hil.sensors import Transducer


@dataclass(frozen=True, kw_only=True)
class Bench:
    """Without a `drive` transducer, recordings hold the commanded drive."""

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
