"""A damper for every model, a measured record for it, and ways to run what is exported."""

import re
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np

from mrdamper.analysis.prediction import predict
from mrdamper.io.read import read_record
from mrdamper.models.damper import DamperModel, FittedRange
from mrdamper.models.registry import find_model
from mrdamper.models.rig import with_rig
from mrdamper.models.smoothing import Smoothing
from tests.needs import need

STRICT = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Wshadow", "-Wconversion", "-Werror"]
# Near a fit to Dyke's damper. With `in_full`, no term is zero, so that a slip in any shows.
BY_NAME = {
    **{"rebound_ratio": 1.0, "yield_force_slope": 0.0, "damping_slope": 0.0},
    "reference_temperature": 30.0,
    "yield_force": 150.0,
    "yield_force_gain": 700.0,
    "series_damping": 60.0,
    "series_stiffness": 4000.0,
    "sigma": 1.7,
    "n": 1.6,
    "full_drive": 2.25,
    "drive_exponent": 1.3,
    "rise_time": 1 / 176,
    "fall_time": 1 / 55,
    "delay": 0.0037,
    "record_shift": 0.0,
    "filter_lag": 0.002,
    "filter_share": 0.9,
    "filter_period": 0.02,
    "flow_index": 0.6,
    "play": 0.05,
    "inductance_drop": 0.6,
    "eddy_share": 0.2,
    "ring_share": 0.5,
    "ring_damping": 0.4,
    "warm_loss": 0.1,
}
BY_UNIT = {
    "1": 0.4,
    "N": 80.0,
    "mm": 0.5,
    "s": 0.004,
    "1/mm": 3.0,
    "mm/s": 20.0,
    "N/mm": 4.0,
    "N s/mm": 2.0,
    "kg": 0.8,
    "J": 100.0,
}


def damper(name, **changes):
    parameters = {
        parameter.name: BY_NAME.get(
            parameter.name, BY_UNIT.get(parameter.unit, 0) * (1 + place / 20)
        )
        for place, parameter in enumerate(with_rig(find_model(name)).parameters)
    }
    fitted = FittedRange(
        position_mm=(-8.0, 9.0),
        velocity_mm_s=(-300.0, 280.0),
        force_n=(-1900.0, 1800.0),
        rate_hz=(500.0, 500.0),
        drive=(0.0, 2.26),
    )
    model = DamperModel(
        name=name,
        parameters=parameters,
        reference_position_mm=-1.5,
        force_offset_n=-70.0,
        drive_unit="V",
        fitted_range=fitted,
    )
    return replace(model, **changes)


def in_full(name):
    """Asymmetric, sensitive to temperature, and with a filter that is at work on Dyke's record."""
    model = damper(name, smoothing=Smoothing(0.2))
    more = {"rebound_ratio": 1.8, "yield_force_slope": -0.004, "damping_slope": -0.02}
    return replace(model, parameters={k: more.get(k, v) for k, v in model.parameters.items()})


def measured(data, samples=None):
    """Dyke's random motion under a switching voltage, with a temperature that is made up."""
    record = read_record(data / "clean/dyke-random.csv")
    record = record if samples is None else record.cut(1000, 1000 + samples)
    return replace(record, temperature_c=np.linspace(15, 60, len(record)))


def write_vectors(path, model, record):
    """A record with `predict`'s force, laid out as test vectors are. Returns that force."""
    force_n = predict(model, record, centre=False).predicted_n
    columns = record.time_s, record.displacement_mm, record.velocity_mm_s, record.drive, force_n
    columns += (record.temperature_c,) * model.needs_temperature
    np.savetxt(path, np.column_stack(columns), delimiter=",", header="t,x,v,u,f")
    return force_n


def run(folder, program, *arguments, check=True, **options):
    program = sys.executable if program == "python" else program
    need(shutil.which(program), program)
    command = [str(part) for part in (program, *arguments)]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, **options)
    assert not (check and done.returncode), done.stdout + done.stderr
    return done


def shares_of_peak(report):
    """The worst error in each line that a check printed."""
    found = re.findall(r"passed: \d+ samples, worst error (\S+) N, peak force (\S+) N", report)
    return [float(worst) / float(peak) for worst, peak in found]
