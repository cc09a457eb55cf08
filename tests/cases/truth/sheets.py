"""Tests as a rig runs them, with faults, and what is true of each figure on their data sheet.

    test = draw_test(seed, "steps")
    misses = list(wrong_on_sheet(test, folder))      # or wrong_in_cycles(test)

The rig has noise, counts and a gas force. It has no filter or delay, which a dyno's curves keep.
"""

import html
import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np

import mrdamper
from tests.cases.truth import dampers, trials
from tests.cases.truth.programmes import TURN, Run, draw_programme
from tests.cases.truth.rigs import Sensor

#: Those whose curves can be measured, and those whose curves must come from the model.
MEASURED = ("steps", "levels", "files", "ramp", "spikes", "wrapped", "fading", "plan")
MODELLED = ("random drive", "random motion", "controlled")
#: A figure may be off by this share of itself, and a force by some of the noise too.
TOLERANCES = {"measured": 0.05, "model": 0.15, "response": 0.35}
_STEPS_IN_A_CYCLE = 3000


class Test(NamedTuple):
    """Each drive in `held` must have a level. The damper ends with `strength` times its force.

    `stages` are the cycles at which a sweep's recording marks a new stage.
    """

    trial: trials.Trial
    held: tuple[float, ...]
    strength: float = 1.0
    stages: tuple[float, ...] = ()

    def records(self):
        starts = tuple(round(at * self.trial.rig.samples_in_a_cycle) for at in self.stages)
        return [replace(self._faulty(it), level_starts=starts) for it in self.trial.records()]

    def _faulty(self, record):
        random, force_n = np.random.default_rng([self.trial.seed, 7]), record.force_n
        peak_n = np.abs(force_n).max()
        if self.trial.style == "spikes":
            wild_n = peak_n * random.choice([0, -2.3, 2.3, 4.6, 9.3, 18.6], len(record))
            force_n = np.where(random.random(len(record)) < 0.025, wild_n, force_n)
        if self.trial.style == "wrapped":
            limit_n = peak_n * random.uniform(0.7, 0.95)
            force_n = (force_n + limit_n) % (2 * limit_n) - limit_n
        fading = np.linspace(1, self.strength, len(record))
        return replace(record, force_n=self.gas_n + fading * (force_n - self.gas_n))

    @property
    def gas_n(self):
        return self.trial.rig.gas_force * self.trial.units.force_n

    def _force_n(self, amplitude_mm, frequency_hz, drive, cycles=4):
        """On a cosine that grows from rest. `drive` is one in V or A, or one for each step."""
        units, steps = self.trial.units, np.arange(cycles * _STEPS_IN_A_CYCLE)
        x = amplitude_mm / units.stroke_mm * np.cos(TURN * steps / _STEPS_IN_A_CYCLE)
        x *= np.minimum(steps / _STEPS_IN_A_CYCLE, 1)
        h = 1 / (frequency_hz * units.time_s * _STEPS_IN_A_CYCLE)
        drive = np.maximum(drive / units.drive, 0) * np.ones(len(x))
        return units.force_n * dampers.on_a_rig(self.trial.damper, x, drive, h)

    def loop(self, amplitude_mm, frequency_hz, drive):
        """The true rebound, compression and peak force, in N."""
        force_n = self._force_n(amplitude_mm, frequency_hz, drive)[-_STEPS_IN_A_CYCLE:]
        at_speed_n = force_n[[3 * _STEPS_IN_A_CYCLE // 4, _STEPS_IN_A_CYCLE // 4]]
        return *(at_speed_n + self.gas_n), np.ptp(force_n) / 2

    def response_ms(self, amplitude_mm, frequency_hz, start, end):
        """Until 63% of the change in force is done, over steps at twelve phases."""
        sine, done, whole = (amplitude_mm, frequency_hz), 0.0, 0.0
        before_n, after_n = (self._force_n(*sine, drive) for drive in (start, end))
        for at in 2 * _STEPS_IN_A_CYCLE + np.arange(12) * _STEPS_IN_A_CYCLE // 12:
            drive = np.where(np.arange(len(before_n)) < at, start, end)
            change_n, window = after_n - before_n, slice(at, at + _STEPS_IN_A_CYCLE)
            done += ((self._force_n(*sine, drive) - before_n) * change_n)[window]
            whole += change_n[window] ** 2
        return 1000 * np.argmax(done > 0.632 * whole) / _STEPS_IN_A_CYCLE / frequency_hz


def draw_test(seed, kind, phase=None):
    """`phase` is that of the motion against the drive, in radians."""
    trial, random = trials.draw_trial(seed), np.random.default_rng([seed, 6])
    drawn, lead, cycles = random.uniform(0, TURN), random.uniform(1.5, 3), random.uniform(0, 1)
    start = drawn if phase is None else phase

    def sine(t):
        return np.sin(t + start)

    def through(levels, each, motion=sine):
        """After a wait with the coil off. `each` is in cycles."""
        edges = TURN * (lead + np.cumsum(np.append(0, np.broadcast_to(each, len(levels)))))
        drives = np.append(0, levels)
        return [Run(motion, lambda t: drives[np.searchsorted(edges[:-1], t)], edges[-1])]

    held, strength, stages = (0.0, 1.0), 1.0, ()
    if kind in ("steps", "spikes", "wrapped"):
        runs = through([1, 0] * 5, (1 if kind == "steps" else 3) + 2 * cycles)
    elif kind == "levels":
        runs = through(held := np.linspace(0, 1, 6), 2 + 4 * cycles)
    elif kind == "files":
        runs = [
            run._replace(duration=1.5 * run.duration) for run in draw_programme(random, "matrix")
        ]
        held = (0.0, 1.0)
    elif kind == "ramp":
        length = TURN * (40 + 60 * cycles)
        runs, held = [Run(sine, lambda t: np.clip(t / length, 0, 1), length)], ()
    elif kind == "fading":
        runs, held = [Run(sine, np.ones_like, TURN * (60 + 100 * cycles))], (1.0,)
        strength = random.uniform(0.4, 0.8)
    elif kind == "plan":  # Levels, and then a random drive, some of whose holds are long.
        held, lengths = np.linspace(0, 1, 4), np.resize([3, 3, 2, 3, 7], 20)
        runs = through([*held, *random.uniform(0, 1, 20)], [30] * 4 + list(lengths))
        stages = tuple(lead + 30 * np.arange(1, 5))
    elif kind == "random drive":
        runs, held = through(random.random(80), random.uniform(0.3, 0.9, 80)), ()
        stages = (lead,) * (seed % 2 == 0)
    elif kind == "random motion":
        runs, held = draw_programme(random, "switching"), ()
    else:  # A survey of the drive, and then a law that wants a linear damper.
        (survey,) = through(np.ravel([random.permutation(8) / 7 for _ in range(4)]), 0.4)

        def drive(t):
            law = np.clip(1.6 * np.abs(np.cos(t + start)) - 0.3, 0, 1)
            return np.where(t < survey.duration, survey.drive(t), law)

        runs, held = [Run(sine, drive, survey.duration + 15 * TURN)], ()
    sensors = {
        name: Sensor(noise=sensor.noise, bits=sensor.bits)
        for name, sensor in trial.rig._asdict().items()
        if isinstance(sensor, Sensor)
    }
    rig = trial.rig._replace(mass=0.0, ringing=(0.0, 20.0), **sensors)
    if kind == "wrapped":  # An edge that crosses the whole range in one sample leaves no trace.
        rig = rig._replace(samples_in_a_cycle=rig.samples_in_a_cycle + 300)
        trial = trials.draw_trial(seed, "dahl") if trial.damper.kind == dampers.BINGHAM else trial
    return Test(trial._replace(rig=rig, style=kind, runs=runs), tuple(held), strength, stages)


def _off(what, found, true, share, floor=0.0):
    if not abs(found - true) <= share * abs(true) + floor:
        yield f"{what} is {found:.4g}, where the truth is {true:.4g}"


def _wrong_forces(test, found_n, sine, drive, share):
    *true_n, peak_n = test.loop(*sine, drive)
    sensor = test.trial.rig.force
    noise_n = (sensor.noise + 3 / 2**sensor.bits) * test.loop(*sine, test.trial.units.drive)[2]
    for way, force_n, true in zip(("rebound", "compression"), found_n, true_n, strict=True):
        yield from _off(f"{way} at {drive:.3g}", force_n, true, 0, share * peak_n + 2 * noise_n)


def _wrong_response(test, found_ms, sine, start, end):
    sample_ms = 1000 * TURN * test.trial.units.time_s / test.trial.rig.samples_in_a_cycle
    true_ms = test.response_ms(*sine, start, end)
    what = f"the response from {start:.3g} to {end:.3g}"
    yield from _off(what, found_ms, true_ms, TOLERANCES["response"], sample_ms)


def wrong_in_cycles(test):
    """Each way in which `characterise` differs from the truth."""
    units, share = test.trial.units, TOLERANCES["measured"]
    try:
        found = mrdamper.characterise(test.records())
    except mrdamper.InputError:
        yield from ["it was refused"] * (test.trial.style != "wrapped")
        return
    drives = np.array([level.drive for level in found.levels]) / units.drive
    for drive in test.held:
        yield from [f"there is no level at {drive:.3g}"] * (not any(abs(drives - drive) < 0.01))
    for level in found.levels:
        asked = test.trial.runs[level.record].drive
        rows = np.concatenate([np.arange(c.start, c.stop) for c in level.cycles])
        strays = np.abs(
            asked(TURN * rows / test.trial.rig.samples_in_a_cycle) - level.drive / units.drive
        )
        if np.quantile(strays, 0.85) > (0.06 if test.trial.style == "ramp" else 0.02):
            yield f"a level is made up at {level.drive:.3g}"
        sine = level.amplitude_mm, level.frequency_hz
        forces_n = level.rebound_force_n, level.compression_force_n
        yield from _wrong_forces(test, forces_n, sine, level.drive, share)
    for span in found.dynamic_ranges:
        sine = span.amplitude_mm, span.frequency_hz
        low_n, high_n = (test.loop(*sine, drive)[2] for drive in (span.low_drive, span.high_drive))
        yield from _off("the dynamic range", span.force_ratio, high_n / low_n, 2 * share)
    if test.trial.style == "files" and len(found.levels) != len(test.trial.runs):
        yield f"{len(test.trial.runs)} files have {len(found.levels)} levels"
    yield from ["a loop gives out energy"] * any(cycle.energy_j < 0 for cycle in found.all_cycles)
    for step in found.responses:
        sine, ends = (units.stroke_mm, 1 / TURN / units.time_s), (step.from_drive, step.to_drive)
        yield from _wrong_response(test, step.time_to_63_ms, sine, *ends)
    strength = found.fades[0].strength if found.fades else 1.0
    yield from _off("the strength at the end", strength, test.strength, 0, 0.05)


def numbers_in(text):
    return [float(it.replace("−", "-")) for it in re.findall(r"[-−]?\d+(?:\.\d+)?", text)]


class FirstPage(NamedTuple):
    """As a reader sees it: each key figure's value and remark, and the cells of the matrix."""

    text: str
    figures: dict[str, tuple[str, str]]
    matrix: list[list[str]]

    @classmethod
    def of(cls, path):
        page = path.read_text("utf-8").replace("\u00a0", " ")
        page = page[page.index("<body>") : page.index("<h2>Conclusions")]
        boxes = re.findall(r"<dt>([^<]*)</dt><dd><strong>(.*?)</strong>(.*?)</dd>", page)
        rows = re.findall(r"<tr>(.*?)</tr>", re.search(r"(?s)<table>.*?</table>", page)[0], re.S)
        return cls(
            html.unescape(re.sub(r"<[^>]*>", " ", page)),
            {label: (value, remark) for label, value, remark in boxes},
            [re.findall(r"(?s)<t[hd][^>]*>(.*?)</t[hd]>", row) for row in rows],
        )


def wrong_on_sheet(test, folder, **options):
    """Each figure on the first page that differs from the truth."""
    try:
        report = mrdamper.write_report(folder / "sheet.html", test.records(), **options)
    except mrdamper.InputError:
        yield from ["it was refused"] * (test.trial.style != "wrapped")
        return
    page, units = FirstPage.of(folder / "sheet.html"), test.trial.units
    source = "model" if "Test matrix, from the model" in page.text else "measured"
    if "Strongest level (N)" not in page.figures:
        yield from ["there are no curves"] * (report.is_trusted or test.trial.style in MEASURED)
        return
    if (source == "model") != (test.trial.style in MODELLED):
        yield f"the curves are {source}"
    share, (headings, *rows) = TOLERANCES[source], page.matrix
    drives, loops = [numbers_in(heading)[0] for heading in headings[2:]], {}
    for motion, speed, *cells in rows:
        sine = tuple(numbers_in(motion))
        yield from _off("a speed", float(speed), TURN * sine[0] * sine[1], 0.03)
        if test.trial.style not in ("files", "random motion"):
            yield from _off("the amplitude", sine[0], units.stroke_mm, 0.02)
            yield from _off("the frequency", sine[1], 1 / TURN / units.time_s, 0.02)
        for drive, cell in zip(drives, cells, strict=True):
            yield from _wrong_forces(test, numbers_in(cell) or [np.nan] * 2, sine, drive, share)
            loops[sine, drive] = test.loop(*sine, drive)
    sine, drive = max(loops, key=lambda at: loops[at][0] - loops[at][1])
    yield from _off("the highest drive", drives[-1], units.drive, 0.12)
    if test.trial.style == "plan" and len(drives) != len(test.held):
        yield f"{len(test.held)} levels were planned, and it has {drives}"
    strongest_n = numbers_in(page.figures["Strongest level (N)"][0])
    yield from _wrong_forces(test, strongest_n, sine, drive, share)
    yield from _wrong_key_figures(test, page, loops, drives, share, sine)


def _wrong_key_figures(test, page, loops, drives, share, fastest):
    shown = {label: numbers_in(value) for label, (value, _) in page.figures.items()}
    weakest_n = min(peak_n for *_, peak_n in loops.values())
    if test.trial.damper.rebound_ratio == 1 or "both ways" not in page.figures["Gas force"][1]:
        yield from _off("the gas", shown["Gas force"][0], test.gas_n, 0, 3 * share * weakest_n)
    yield from _off("the loss", shown.get("Force lost", [0])[0], 100 * (1 - test.strength), 0, 5)
    if drives[1:]:
        ratios = [loops[sine, drives[-1]][2] / loops[sine, drives[0]][2] for sine, _ in loops]
        for end in (min, max):
            yield from _off("the range", end(shown["Dynamic range"]), end(ratios), 0.05 + share)
    if "Response" in shown and test.trial.style not in ("levels", "plan"):
        steps = sorted(
            [(drives[0], drives[-1]), (drives[-1], drives[0])],
            key=lambda ends: test.response_ms(*fastest, *ends),
        )
        for end, ends in zip((min, max), steps, strict=True):
            yield from _wrong_response(test, end(shown["Response"]), fastest, *ends)
    if "Temperature" in shown or re.search(r"\de[+-]\d|--[a-z]", page.text):
        yield "it has a temperature, an exponent or a flag"
