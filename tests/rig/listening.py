"""Blocks straight from a simulated rig, for tests that need no firmware."""

from dataclasses import replace

from mrdamper.board.device.readings import read_channels
from tests.board.stream.streams import DESCRIPTION, block


def describe(rig):
    return replace(DESCRIPTION, channels=rig.channels)


def blocks_of(rig, seconds=1.0, rate_hz=500.0):
    rig.start(rate_hz)
    calibration = rig.calibration or describe(rig).in_volts()
    return [
        block(first, counts=rig.read(50, 0.0), calibration=calibration, rate_hz=rate_hz)
        for first in range(0, round(seconds * rate_hz), 50)
    ]


def listen(rig, rate_hz=500.0):
    return read_channels(blocks_of(rig, rate_hz=rate_hz), rig.channels)
