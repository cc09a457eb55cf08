from dataclasses import replace

import numpy as np
import pytest

from mrdamper import InputError, RunError, Scale, check_replay
from mrdamper_board.storage import FILE_NAMES, Storage
from tests.hil.sources import CALIBRATION, Wobble
from tests.hil.streams import stream_to_end

NEW = replace(CALIBRATION, force=Scale(2e-3, -7.5), note='Kraftaufnehmer "ü" ' * 40)


def after_restart(bench, board, connect):
    board.close()
    bench.reset()
    return connect(bench.port)


def test_it_outlasts_the_power_and_a_cut_while_saving_leaves_the_old_one(virtual, connect):
    bench = virtual()
    board = connect(bench.port)
    board.start()
    board.store_calibration(NEW)
    board = after_restart(bench, board, connect)
    assert (board.calibration, board.warnings) == (NEW, ())
    newest = bench.machine.folder / FILE_NAMES[1]
    newest.write_bytes(newest.read_bytes()[:-9])
    assert after_restart(bench, board, connect).calibration == CALIBRATION


def test_a_save_that_fails_says_so_and_changes_nothing(virtual, connect):
    bench = virtual()
    board = connect(bench.port)
    with pytest.raises(InputError, match="Shorten its note"):
        board.store_calibration(replace(NEW, note="x" * 2048))
    (bench.machine.folder / FILE_NAMES[1]).mkdir()
    with pytest.raises(RunError, match="earlier calibration stands"):
        board.store_calibration(NEW)
    assert board.calibration == after_restart(bench, board, connect).calibration == CALIBRATION


@pytest.mark.parametrize(
    ("stored", "said"), [(b"", "Not calibrated"), (b'{"version":99}', "Upgrade"), (b"[", "damaged")]
)
def test_without_one_it_gives_volts_and_says_so(virtual, connect, stored, said):
    bench = virtual(Wobble(calibration=None))
    Storage(f"{bench.machine.folder}/").save(stored)
    bench.reset()
    board = connect(bench.port)
    assert not board.is_calibrated and said in board.warnings[0]
    block = next(filter(len, board.stream()))
    np.testing.assert_allclose(block.force_n, block.counts[:, 1] * 1.2 / 2**23)


def test_a_new_one_in_mid_stream_holds_from_a_named_sample(virtual, connect):
    board = connect(virtual().port, buffer_s=0.5)
    blocks = list(board.stream(1))
    board.use_calibration(NEW)
    blocks += [*board.stream(4), *stream_to_end(board)]
    is_new = [block.calibration == NEW for block in blocks]
    assert is_new == sorted(is_new) and is_new[-1] and not is_new[0]
    np.testing.assert_allclose(blocks[-2].force_n, 2e-3 * (blocks[-2].counts[:, 1] + 7.5))
    assert check_replay(blocks).is_exact
