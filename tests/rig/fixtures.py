"""Fixtures for tests that need a simulated rig. Each such folder's conftest.py imports them."""

import os
import subprocess
import sys
from contextlib import ExitStack

import pytest

from mrdamper_hil.benches import BENCHES
from mrdamper_hil.console import dispatch
from mrdamper_hil.rig import Rig
from mrdamper_hil.virtual.board import VirtualBoard


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def virtual(monkeypatch):
    """Starts the firmware on a simulated rig, where commands find it with no --port."""
    with ExitStack() as stack:

        def start(*commands, bench=BENCHES["paper"], stored="right", fast=True, **options):
            rig = Rig(bench, stored=stored)
            for command in commands:
                dispatch(command, rig)
            board = stack.enter_context(VirtualBoard(rig, fast=fast, **options))
            monkeypatch.setenv("MRDAMPER_PORT", board.port)
            return rig, board

        yield start


@pytest.fixture
def spawn():
    """Starts `mrdamper ...` as a process of its own, with pipes."""
    with ExitStack() as stack:

        def start(*arguments, python=(), env=None, **options):
            process = subprocess.Popen(
                [sys.executable, *python, "-m", "mrdamper", *map(str, arguments)],
                env=os.environ | (env or {}),
                **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE) | options,
            )
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        yield start
