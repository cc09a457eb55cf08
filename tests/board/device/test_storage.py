"""A power cut leaves a file empty, cut short, or with some of its bytes unwritten."""

import zlib

import pytest

from mrdamper_board.storage import CALIBRATION_FILES, Storage, encode

TEXTS = [b'{"version":1,"note":"save %d\\n\n"}' % number for number in range(12)]


@pytest.fixture
def storage(tmp_path):
    return Storage(f"{tmp_path}/", CALIBRATION_FILES)


def contents(folder):
    return {path: path.read_bytes() for path in folder.iterdir()}


def test_the_newest_save_is_loaded(storage, tmp_path):
    assert storage.load() == b""
    for text in TEXTS:
        storage.save(text)
        assert Storage(f"{tmp_path}/", CALIBRATION_FILES).load() == text


def test_a_file_carries_zlibs_crc():
    assert b"".join(encode(3, b"text")) == b"%08x\n3\ntext" % zlib.crc32(b"3\ntext")


@pytest.mark.parametrize("earlier_saves", [0, 1, 2, 3])
def test_a_cut_at_any_byte_of_a_save_leaves_the_one_before(storage, tmp_path, earlier_saves):
    for text in TEXTS[:earlier_saves]:
        storage.save(text)
    old, before = storage.load(), contents(tmp_path)
    storage.save(b"the new calibration")
    ((path, new),) = contents(tmp_path).items() - before.items()
    for cut in range(len(new)):
        for rest in (b"", b"\xff" * (len(new) - cut), before.get(path, b"")[cut:]):
            path.write_bytes(new[:cut] + rest)
            assert storage.load() == old
            storage.save(b"another try")
            assert storage.load() == b"another try"


def test_a_save_that_cannot_be_written_says_so_and_keeps_the_old(storage, tmp_path):
    storage.save(b"old")
    (tmp_path / CALIBRATION_FILES[1]).mkdir()
    with pytest.raises(OSError, match=CALIBRATION_FILES[1]):
        storage.save(b"new")
    assert storage.load() == b"old"
