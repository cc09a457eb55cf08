"""These tests drive a whole board through its port: a virtual one, or with `--port` your own.

On your board the samples are fed down the link, so it needs no sensor. Its coil is never driven,
and its calibration is not touched. Tests that must break a cable or a sensor are then skipped.
"""

from contextlib import ExitStack

import pytest

import mrdamper
from mrdamper_hil.virtual.board import VirtualBoard
from tests.hil.sources import Wobble
from tests.needs import need


@pytest.fixture
def closing():
    with ExitStack() as stack:
        yield stack.enter_context


@pytest.fixture
def own_port(request):
    return request.config.getoption("--port")


@pytest.fixture
def virtual(closing, own_port):
    """Starts a virtual board, under real MicroPython unless another runtime is asked for."""

    def start(source=None, **options):
        if own_port:
            pytest.skip("needs a virtual board")
        board = closing(VirtualBoard(source or Wobble(), **{"fast": True} | options))
        need(not board.warnings, f"MicroPython's unix port: {board.warnings}")
        return board

    return start


@pytest.fixture
def port(virtual, own_port):
    return own_port or virtual().port


@pytest.fixture
def connect(closing):
    """With a patient board, so that a busy machine cannot pass for a silent host."""
    return lambda port, **options: closing(mrdamper.connect(port, **{"silence_s": 60} | options))
