"""Cycles for each stage of a sample on the emulated Pico, and for textbook RLS in its floats."""

from functools import cache

import numpy as np
import pandas as pd

from mrdamper.estimators.settings import EstimatorSettings
from mrdamper_hil import signals
from mrdamper_hil.benches import BENCHES
from mrdamper_hil.pico.emulator import Emulator
from mrdamper_hil.pico.leads import SensorName
from mrdamper_hil.pico.lockstep import LockstepHost
from mrdamper_hil.pico.repl import Repl
from mrdamper_hil.rig import Rig

RLS_KERNEL = "update_rls"

_TEXTBOOK_RLS = """
import gc, math
n = 8
theta = [0.0] * n
P = [[100.0 * (row == column) for column in range(n)] for row in range(n)]
def float_rls(x, y, forgetting=0.98):
    Px = [0.0] * n
    denominator = forgetting
    for i in range(n):
        row, total = P[i], 0.0
        for j in range(n):
            total += row[j] * x[j]
        Px[i] = total
        denominator += x[i] * total
        y -= theta[i] * x[i]
    for i in range(n):
        row, gain = P[i], Px[i] / denominator
        theta[i] += gain * y
        for j in range(n):
            row[j] = (row[j] - gain * Px[j]) / forgetting
"""


def moving_rig() -> Rig:
    """The paper's damper under random motion and a rising voltage, with its drive measured."""
    return Rig(BENCHES["paper"], signals.noise(0.4, 2, 18, 0), signals.ramp(0, 10, 1))


@cache
def float_rls_cycles() -> float:
    """The mean for 8 terms, with the garbage that each step leaves collected untimed."""
    with Emulator() as pico:
        repl = Repl(pico)
        repl.run(_TEXTBOOK_RLS)
        prepare = "gc.collect(); x = [math.sin(i * (k + 1)) for k in range(n)]; y = sum(x)"
        return float(np.mean(repl.cycles("float_rls(x, y)", 20, prepare)))


def stage_cycles(
    settings: EstimatorSettings, sensor: SensorName = "ads131m0x", seconds: float = 0.6
) -> pd.DataFrame:
    """A row for each sample, and a column for each interrupt and kernel, without its callees."""
    with LockstepHost(moving_rig(), sensor) as host:
        host.profile()
        host.start(500, settings)
        host.run(seconds)
        return pd.DataFrame([it.stage_cycles for it in host.conversions[1:]]).fillna(0)
