"""Cycles for each stage of a sample on the emulated Pico."""

import pandas as pd

from mrdamper.estimators.settings import EstimatorSettings
from mrdamper_hil import signals
from mrdamper_hil.benches import BENCHES
from mrdamper_hil.pico.leads import SensorName
from mrdamper_hil.pico.lockstep import LockstepHost
from mrdamper_hil.rig import Rig

#: The kernels that are counted apart, each with the stage that it belongs to.
STAGES = {
    "entry": "loop and framing",
    "step": "terms, ranges and predictions",
    "update_rls": "RLS",
    "update_lms_and_projection": "LMS and Projection",
    "detect_change": "normal equations and change detection",
    "accumulate": "normal equations and change detection",
}
_OUTSIDE_KERNELS = dict.fromkeys(["MicroPython", "USB interrupt", "timer interrupt"], "USB")


def moving_rig() -> Rig:
    """The paper's damper under random motion and a rising voltage, with its drive measured."""
    return Rig(BENCHES["paper"], signals.noise(0.4, 2, 18, 0), signals.ramp(0, 10, 1))


def stage_cycles(
    settings: EstimatorSettings, sensor: SensorName = "ads131m0x", seconds: float = 2
) -> pd.DataFrame:
    """A row for each sample, and a column for each stage."""
    with LockstepHost(moving_rig(), sensor) as host:
        host.profile(STAGES)
        host.start(500, settings)
        host.run(seconds)
    by_kernel = pd.DataFrame([it.stage_cycles for it in host.conversions[1:]]).fillna(0)
    return by_kernel.rename(columns=STAGES | _OUTSIDE_KERNELS).T.groupby(level=0).sum().T
