"""One trial: a drawn damper is logged on a drawn rig, fitted, and put in a drawn structure.

    trial = draw_trial(seed)                  # or with kind="dahl", style="sines"
    trial = trial._replace(rig=Rig())         # any part can be exchanged
    outcome = run_trial(trial, folder)

Each part has a random stream of its own, so a new draw in one leaves the others as they were.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import signal

import mrdamper
from tests.cases.truth import dampers, programmes, rigs
from tests.cases.truth.dampers import spread
from tests.cases.truth.programmes import TURN

WRONG_PERCENT = 10
SOAK_SEEDS = range(1000, 1400)
_GROUND_CYCLES, _GROUND_SAMPLES_IN_A_CYCLE, _STEPS_IN_A_SAMPLE = 20, 50, 60
_DAMPING_RATIO = 0.02
#: Friction can hold a structure still. An error counts against this share of the stroke at least.
_LOCKED = 0.005


class Structure(NamedTuple):
    """One mass on a spring. `ground` is an acceleration, with samples `interval` apart."""

    mass: float
    frequency: float
    ground: np.ndarray
    interval: float

    def motion(self, damper, drive):
        fine = np.arange((len(self.ground) - 1) * _STEPS_IN_A_SAMPLE + 1) / _STEPS_IN_A_SAMPLE
        ground = np.interp(fine, np.arange(len(self.ground)), self.ground)
        h = self.interval / _STEPS_IN_A_SAMPLE
        shaken = self.mass, self.frequency, _DAMPING_RATIO, ground, h
        return dampers.in_a_structure(damper, drive, *shaken)[::_STEPS_IN_A_SAMPLE]


class Trial(NamedTuple):
    seed: int
    units: dampers.Units
    damper: dampers.Damper
    rig: rigs.Rig
    style: str
    runs: list[programmes.Run]

    @property
    def drives(self):
        """Of the cases in the structure."""
        return [1.0] if self.style == "no drive" else [0.0, 1.0]

    def logs(self):
        return rigs.logs_of(np.random.default_rng([self.seed, 4]), self.damper, self.rig, self.runs)

    def records(self):
        units, has_drive = self.units, self.style != "no drive"
        return [
            mrdamper.Record(
                rate_hz=self.rig.samples_in_a_cycle / TURN / units.time_s,
                displacement_mm=units.stroke_mm * log.displacement,
                force_n=units.force_n * log.force,
                drive=units.drive * log.drive if has_drive else None,
                drive_unit=units.drive_unit if has_drive else None,
                origin=f"run{number}.csv",
            )
            for number, log in enumerate(self.logs())
        ]

    def structure(self):
        """Shaken so that the weakest case takes the damper through much of what was tested."""
        random = np.random.default_rng([self.seed, 5])
        frequency, reach = spread(random, 0.5, 2), random.uniform(0.3, 0.9)
        times = np.arange(0, max(run.duration for run in self.runs), 0.05)
        tested = [run.motion(times[times < run.duration]) for run in self.runs]
        speed = max(np.abs(np.diff(x)).max() for x in tested) / 0.05
        stroke = reach * min(max(np.abs(x).max() for x in tested), speed / frequency)
        weakest = self.drives[0]
        friction_share = spread(random, 0.03, 0.2) * (2 if weakest else 1)
        mass = self.damper.yield_force[int(weakest)] / (friction_share * stroke * frequency**2)
        count = _GROUND_CYCLES * _GROUND_SAMPLES_IN_A_CYCLE
        band = signal.butter(2, [0.3, 3], "band", fs=_GROUND_SAMPLES_IN_A_CYCLE)
        ground = signal.lfilter(*band, random.normal(size=count)) * signal.windows.tukey(count, 0.4)
        interval = TURN / frequency / _GROUND_SAMPLES_IN_A_CYCLE
        found = Structure(mass, frequency, ground * stroke * frequency**2, interval)
        for _ in range(5):
            peak = np.abs(found.motion(self.damper, weakest)).max()
            found = found._replace(ground=found.ground * (stroke / peak) ** 0.6)
        return found


class Outcome(NamedTuple):
    """`errors_percent` are in the structure's RMS motion, for each of the trial's `drives`."""

    fit: mrdamper.Fit | None
    trusted: bool
    errors_percent: tuple[float, ...]

    @property
    def is_wrong(self):
        return self.trusted and max(map(abs, self.errors_percent)) > WRONG_PERCENT


def draw_trial(seed, kind=None, style=None):
    streams = [np.random.default_rng([seed, part]) for part in range(4)]
    damper = dampers.draw_damper(streams[1], kind)
    drawn = str(streams[3].choice(programmes.STYLES))
    return Trial(
        seed,
        dampers.draw_units(streams[0]),
        damper,
        rigs.draw_rig(streams[2], damper),
        style or drawn,
        programmes.draw_programme(streams[3], style or drawn),
    )


def write_logs(trial, folder: Path):
    paths = []
    for record in trial.records():
        paths.append(folder / record.origin)
        mrdamper.write_record(paths[-1], record, overwrite=True)
    return paths


def run_trial(trial, folder: Path):
    """The product on its defaults, from the logs to the structure. A refusal withholds trust."""
    found = None
    try:
        found = mrdamper.fit(write_logs(trial, folder))
        mrdamper.save_model(found.model, folder / "damper.json", overwrite=True)
        return Outcome(found, *simulated(trial, folder))
    except mrdamper.InputError:
        return Outcome(found, False, ())


def simulated(trial, folder: Path):
    """Whether `simulate` is trusted with the folder's damper.json, and its errors."""
    structure, units = trial.structure(), trial.units
    metres = units.stroke_mm / 1000
    mass_kg = structure.mass * units.force_n * units.time_s**2 / metres
    stiffness_n_m = mass_kg * (structure.frequency / units.time_s) ** 2
    rate_hz = 1 / (structure.interval * units.time_s)
    (folder / "system.toml").write_text(
        f'version = 1\nground = "x"\ndamping = {_DAMPING_RATIO}\n'
        f"shear = {{ masses_kg = [{mass_kg}], stiffnesses_n_m = [{stiffness_n_m}] }}\n"
        'dampers.brace = { between = ["ground", 1], model = "damper.json" }\n'
    )
    shaking = structure.ground * metres / units.time_s**2
    run = mrdamper.simulate_system(
        folder / "system.toml", mrdamper.GroundMotion(rate_hz=rate_hz, acceleration_m_s2=shaking)
    )
    damped = [name for name in run.cases if name not in ("none", "steady")]
    errors = []
    for name, drive in zip(damped, trial.drives, strict=False):
        true = np.sqrt(np.mean(structure.motion(trial.damper, drive) ** 2))
        found = run.cases[name].measures["rms_displacement_m"][0] / metres
        errors.append(100 * (found - true) / max(true, _LOCKED))
    return run.trusted, tuple(errors)
