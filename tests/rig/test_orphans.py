"""A virtual board never outlives the process that made it."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from mrdamper_hil.pico import tools
from tests.hil.streams import wait_until
from tests.needs import ROOT, need

PARENT = """
import os, sys
from mrdamper_hil.virtual.board import VirtualBoard
from tests.hil.sources import Wobble
machine = VirtualBoard(Wobble(), runtime=sys.argv[1]).machine
child = getattr(machine, "pico", machine)._child
if os.fork():  # as a pool of workers does
    print(child.process.pid, child.reaper.pid, flush=True)
sys.stdin.read()
os._exit(0)
"""


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except OSError:
        return True


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("runtime", ["micropython", "pico"])
def test_a_hung_board_ends_when_its_parent_is_killed(runtime):
    need(runtime != "pico" or not tools.missing_packages(), "the emulated Pico")
    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", PARENT, runtime], cwd=ROOT, **pipes) as parent:
        board, reaper = map(int, parent.stdout.readline().split())
        os.kill(board, signal.SIGSTOP)
        parent.kill()
        wait_until(lambda: has_ended(board) and has_ended(reaper))
