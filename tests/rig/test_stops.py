"""Stop means stop: whenever and however a command is stopped, the rig's true duty stays down."""

import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

import mrdamper
from mrdamper_hil import signals
from mrdamper_hil.benches import BENCHES
from mrdamper_hil.pico import tools
from mrdamper_hil.rig import Rig
from mrdamper_hil.virtual.board import VirtualBoard
from tests.hil.streams import wait_until
from tests.needs import need

CONTROL = "control --damping 9 --seconds inf --out run.mrd"
MONITOR = "monitor --no-browser --http-port 0 --coil-timeout inf"
# Each stage's first word, and about how long it lasts. A stop falls evenly within one of them.
WITH_SWEEP = {"listening": 1.0, "identifying": 6.0, "fitting": 1.5, "following": 0.5}
WITH_MODEL = {"listening": 1.0, "deriving": 1.5, "following": 0.5}
JOBS = {
    "control": (CONTROL, WITH_SWEEP),
    "control by a model": (f"{CONTROL} --model model.json", WITH_MODEL),
    "sweep": ("sweep plan.toml --out run.mrd", {"0": 0.8, "steps": 1.5, "ramp": 0.5}),
    "page": (MONITOR, WITH_SWEEP),
    "page by a model": (f"{MONITOR} --model model.json", WITH_MODEL),
}
PLAN = """stage = [
    {kind = "levels", levels = [0], settle_s = 0.4, hold_s = 0.4},
    {kind = "steps", hold_s = 0.5, count = 1},
    {kind = "ramp", seconds = 600},
]"""
WAYS = ("Ctrl-C", "unplug", "reset", "trip", "Esc")
#: Control and its sweep pass through 0 by themselves, but never stay there for so many samples.
FALLEN = 150
#: A command may be on the wire already, or a tracker armed and settling. An unplugged board cannot
#: know it until its host has been silent for a second.
IN_FLIGHT, SILENCE = 100, 500


class WatchedRig(Rig):
    def __init__(self):
        self.duties = []
        super().__init__(BENCHES["spencer"], signals.sine(6, 2))

    def read(self, count, duty):
        self.duties += [duty] * count
        return super().read(count, duty)

    def start(self, rate_hz):
        """Its settling is left out, so that it counts as the stream does."""
        samples = len(self.duties)
        super().start(rate_hz)
        del self.duties[samples:]

    def wait(self, seconds, unless):
        end = len(self.duties) + 500 * seconds
        wait_until(lambda: len(self.duties) >= end or unless())


def drawn(seed):
    random = np.random.default_rng(seed)
    job = list(JOBS)[seed % len(JOBS)]
    way = str(random.choice(WAYS if "page" in job else WAYS[:-1]))
    return job, way, str(random.choice(list(JOBS[job][1]))), seed


def trial(job, way, stage, seed, runtime="micropython", soak=False):
    marks = [pytest.mark.soak] * soak
    return pytest.param(job, way, stage, random_share(seed), runtime, marks=marks)


def random_share(seed):
    return round(np.random.default_rng([1, seed]).random(), 3)


@pytest.fixture
def made(monkeypatch):
    """The run and the monitor that a command makes, once it has."""
    found = {}
    for kind in (mrdamper.LiveRun, mrdamper.Monitor):

        def init(self, *given, kind=kind, init=kind.__init__):
            init(self, *given)
            found[kind.__name__] = self

        monkeypatch.setattr(kind, "__init__", init)
    return found


@pytest.mark.parametrize(
    ("job", "way", "stage", "share", "runtime"),
    [
        ("control", "Ctrl-C", "fitting", 0, "micropython"),
        ("control by a model", "Ctrl-C", "deriving", 0, "micropython"),
        ("control", "unplug", "listening", 0.8, "micropython"),
        ("control by a model", "trip", "listening", 0.5, "micropython"),
        ("page by a model", "Esc", "deriving", 0.05, "micropython"),
        ("sweep", "reset", "0", 0.5, "pico"),
        *(trial(*drawn(seed), soak=seed >= 5) for seed in range(200)),
        *(trial(*drawn(seed), "pico", soak=True) for seed in (201, 202, 204, 206, 207, 209)),
    ],
)
def test_the_duty_never_rises_again(cli, made, tmp_path, job, way, stage, share, runtime):
    need(runtime != "pico" or not tools.missing_packages(), "the emulated Pico")
    mrdamper.save_model(mrdamper.spencer_1997(), "model.json")
    (tmp_path / "plan.toml").write_text(PLAN)
    (command, stages), rig, ended = JOBS[job], WatchedRig(), threading.Event()

    def on_page(control, **fields):
        made["Monitor"]._source.dispatch(control, fields).result()

    def has_reached(word):
        return ended.is_set() or any(it.name.startswith(word) for it in stages_of(made["LiveRun"]))

    def press_ctrl_c():
        if not ended.is_set():
            signal.raise_signal(signal.SIGINT)

    def stop_it():
        """Returns the rig's sample at which the stop had been given."""
        wait_until(
            lambda: ended.is_set() or ("LiveRun" in made and made["LiveRun"].view.status().samples)
        )
        if "page" in job:
            on_page("start_control", damping_n_s_mm="9")
        wait_until(lambda: has_reached(stage))
        rig.wait(share * stages[stage], ended.is_set)
        assert not ended.is_set()
        match way:
            case "Ctrl-C":
                press_ctrl_c()
            case "Esc":
                on_page("coil_off")
            case "unplug":
                board.unplug()
            case "reset":
                board.reset()
            case "trip":
                rig.load_n = 3000
                rig.wait(0.02, ended.is_set)
                rig.load_n = 0
        stopped = len(rig.duties)
        if way == "unplug":
            rig.wait(1.5 * (100 * share % 1), ended.is_set)
            board.plug()
        rig.wait(3, ended.is_set)
        return stopped

    def stop_and_end_it():
        try:
            return stop_it()
        finally:
            press_ctrl_c()

    before = signal.signal(signal.SIGINT, lambda *_: None)  # for one that comes after the end
    with VirtualBoard(rig, runtime=runtime) as board, ThreadPoolExecutor(1) as pool:
        with mrdamper.connect(board.port) as connection:
            connection.store_calibration(replace(connection.calibration, force_limit_n=2000))
        stopping = pool.submit(stop_and_end_it)
        try:
            ran = cli(*command.split(), "--port", board.port)
        finally:
            ended.set()
            stopping.exception()
            signal.signal(signal.SIGINT, before)
        stopped = stopping.result()
        assert board.duty == 0

    driven = np.flatnonzero(rig.duties)
    rises = driven[np.diff(driven, prepend=-FALLEN - 1) > FALLEN]
    may_be_under_way = way == "Ctrl-C" or (way, stage) == ("unplug", "following")
    assert not any(rises > stopped + IN_FLIGHT * may_be_under_way), ran.err
    assert not any(driven > stopped + {"Ctrl-C": SILENCE, "unplug": 2 * SILENCE}.get(way, 0))
    assert stages_of(made["LiveRun"])[-1].sample <= stopped + IN_FLIGHT or way == "unplug"
    if "page" not in job:
        has_begun = "sweep" in job or "following" in stages_of(made["LiveRun"])[-1].name
        assert ran.code == (1 if way != "Ctrl-C" else 0 if has_begun else 130), ran.err


def stages_of(run):
    return [mark for mark in run.marks if not isinstance(mark, mrdamper.Note)]
