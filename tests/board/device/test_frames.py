"""The board's encoder and the host's decoder, each against the `cobs` package and zlib."""

import struct
import zlib
from array import array

import numpy as np
from cobs import cobs
from hypothesis import given
from hypothesis import strategies as st

from mrdamper.board.device.wire import ChunkJoiner, FrameDecoder, wrapped_difference
from mrdamper_board.outbox import Outbox
from mrdamper_board.transfer import Transfer
from mrdamper_core import framing, messages

# Zero bytes in every place, and both ends of the range, are what an encoder gets wrong.
WORDS = st.integers(-(2**31), 2**31 - 1) | st.builds(
    lambda parts: int.from_bytes(bytes(parts), "little", signed=True),
    st.lists(st.sampled_from([0, 1, 0x7F, 0x80, 0xFF]), min_size=4, max_size=4),
)
MESSAGE = st.lists(WORDS, min_size=2, max_size=framing.MAX_FRAME_WORDS)
MESSAGES = st.lists(MESSAGE, min_size=1, max_size=6)


def peer_frame(words):
    content = struct.pack(f"<{len(words)}i", *words)
    return cobs.encode(content + struct.pack("<I", zlib.crc32(content)))


def peer_wire(sent):
    return b"".join(peer_frame(words) + b"\0" for words in sent)


def send(outbox, header, index, body):
    framing.queue_frame(outbox.encoder, outbox.bytes, header, index, body, 0, len(body))


def drain(outbox):
    outbox.complete_packet()
    ring, sent = bytes(outbox.bytes), outbox.encoder[framing.SENT]
    wire = (ring + ring)[sent : sent + outbox.backlog()]
    outbox.encoder[framing.SENT] = outbox.encoder[framing.HEAD]
    return wire


def words_of(frames):
    return [[it.extra * 256 + it.kind, it.index, *it.body.tolist()] for it in frames]


@given(MESSAGES, st.integers(1, 20))
def test_the_board_writes_what_cobs_writes_even_across_the_end_of_its_ring(sent, packets_from_end):
    outbox = Outbox()
    start = framing.RING_BYTES - 64 * packets_from_end
    outbox.encoder[framing.SENT] = start
    outbox.clear()
    for header, index, *body in sent:
        send(outbox, header, index, body)
    wire = drain(outbox)
    assert [piece for piece in wire.split(b"\0") if piece] == list(map(peer_frame, sent))
    assert wire[0] == wire[-1] == len(wire) % 64 == 0
    assert drain(outbox) == b""


@given(MESSAGES, st.integers(1, 300))
def test_the_host_reads_what_cobs_writes_in_any_portions(sent, portion):
    wire, decoder = peer_wire(sent), FrameDecoder()
    portions = [wire[at : at + portion] for at in range(0, len(wire), portion)]
    assert words_of(frame for data in portions for frame in decoder.feed(data)) == sent
    assert decoder.bad_frames == 0


@given(MESSAGES, MESSAGE, MESSAGES, st.data())
def test_after_any_damage_it_is_in_step_by_the_second_whole_frame(before, first, later, data):
    wire = bytearray(peer_wire(before))
    for _ in range(data.draw(st.integers(1, 4))):  # each is a cut, an insertion or a replacement
        start = data.draw(st.integers(0, len(wire)))
        wire[start : start + data.draw(st.integers(0, 300))] = data.draw(st.binary(max_size=300))
    got = words_of(FrameDecoder().feed(bytes(wire) + peer_wire([first, *later])))
    assert got[-len(later) :] == later
    assert all(words in (*before, first, *later) for words in got)


@given(st.lists(st.binary(max_size=600), max_size=5))
def test_noise_is_never_a_frame(portions):
    decoder = FrameDecoder()
    assert not [frame for data in (*portions, b"\0") for frame in decoder.feed(data)]


def test_no_flipped_bit_goes_unnoticed():
    wire = peer_wire([[messages.SAMPLES, 1000, 0, -1, 256, 77, 0, 2**31 - 1]])
    for bit in range(8 * len(wire)):
        damaged, decoder = bytearray(wire), FrameDecoder()
        damaged[bit // 8] ^= 1 << bit % 8
        assert not decoder.feed(bytes(damaged) + b"\0")
        assert decoder.bad_frames


def test_a_banner_between_frames_costs_none():
    outbox, decoder = Outbox(), FrameDecoder()
    send(outbox, messages.ACK, 5, [1, 2, 3])
    frames = decoder.feed(100 * b"MicroPython v1.25.0\r\n>>> " + drain(outbox))
    assert words_of(frames) == [[messages.ACK, 5, 1, 2, 3]]


def chunks_of(words, index):
    outbox, transfer = Outbox(), Transfer(messages.SNAPSHOT, array("i", words))
    transfer.begin(index)
    while transfer.is_under_way():
        transfer.send_chunk(outbox)
    return FrameDecoder().feed(drain(outbox))


@given(st.integers(1, 100), st.sets(st.integers(0, 13)))
def test_a_long_message_comes_whole_or_not_at_all(length, lost):
    sent = np.arange(2 * length).reshape(2, -1).tolist()
    chunks = [chunk for index, words in enumerate(sent) for chunk in chunks_of(words, index)]
    spoilt = {chunk.index for place, chunk in enumerate(chunks) if place in lost}
    joiner = ChunkJoiner()
    joined = [joiner.add(chunk) for place, chunk in enumerate(chunks) if place not in lost]
    whole = [words for index, words in enumerate(sent) if index not in spoilt]
    assert [words.tolist() for words in joined if words is not None] == whole


@given(st.integers(0, 2**40), st.integers(-(2**29), 2**29 - 1))
def test_indices_are_compared_across_their_wrap(earlier, step):
    assert wrapped_difference((earlier + step) % 2**30, earlier % 2**30) == step
