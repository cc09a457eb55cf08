"""The sensor drivers alone, in their hard interrupts, against the converters' models."""

import ast
import binascii
from dataclasses import dataclass

import numpy as np
import pytest

from mrdamper.errors import RunError
from mrdamper_board import ring as slots
from mrdamper_core import messages
from mrdamper_hil.pico.emulator import Emulator
from mrdamper_hil.pico.repl import Repl

COUNTS_PER_VOLT = 2**23 / 1.2
ADC_COUNTS_PER_VOLT = 2**16 / 3.3

SAMPLE = """
import time
from mrdamper_board.boards.detect import new_board
from mrdamper_board.ring import new_ring
sensor, ring = new_board({settings}).sensor, new_ring()
try:
    sensor.start(ring)
    {meanwhile}
    time.sleep_ms({milliseconds})
finally:
    sensor.stop()
print((sensor.rate_hz, sensor.channels, list(ring[: {first} + {words} * ring[{written}]])))
"""


@dataclass
class Sampled:
    rate_hz: float
    channels: dict
    ring: list

    @property
    def rows(self):
        return np.reshape(self.ring[slots.FIRST_SLOT :], (-1, slots.SLOT_WORDS))

    @property
    def index(self):
        return self.rows[:, slots.INDEX]

    @property
    def counts(self):
        return self.rows[:, slots.DISPLACEMENT : slots.TEMPERATURE + 1]


class Bench:
    def __init__(self, pico):
        self.pico, self.repl = pico, Repl(pico)

    def sample(self, settings, volts, milliseconds=40, faults=None, meanwhile="pass"):
        """`volts(n)` is the inputs at conversion n, and `faults` what befalls some conversions."""
        self.times_s = []

        def signal(conversion):
            number = len(self.times_s)
            self.times_s.append(conversion.time_s)
            if faults and number in faults:
                self.pico.break_converter(faults[number])
            return volts(number)

        self.pico.signal = signal
        layout = {"first": slots.FIRST_SLOT, "words": slots.SLOT_WORDS, "written": slots.WRITTEN}
        source = SAMPLE.format(
            settings=settings, milliseconds=milliseconds, meanwhile=meanwhile, **layout
        )
        try:
            return Sampled(*ast.literal_eval(self.repl.run(source)))
        finally:
            self.pico.break_converter("none")


@pytest.fixture(scope="module")
def bench(firmware_flash):
    with Emulator(firmware_flash) as pico:
        yield Bench(pico)


@pytest.fixture(params=["Pico", "WiredBoard"])
def drivers_of(request, bench):
    """The Picos' own drivers, then the portable ones that the other boards use."""
    bench.repl.run(f"""
        from mrdamper_board.boards.pico import Pico, WiredBoard
        usual, Pico.new_sensor = Pico.new_sensor, {request.param}.new_sensor
    """)
    yield
    bench.repl.run("Pico.new_sensor = usual")


both_drivers = pytest.mark.usefixtures("drivers_of")


def numbered(number):
    """A signal whose counts say which conversion they came from."""
    return [1000 * number / COUNTS_PER_VOLT, -1000 * number / COUNTS_PER_VOLT]


def test_the_model_sends_the_documented_words(bench):
    printed = bench.repl.run("""
        import machine, time
        select, reset = machine.Pin(17, 1, value=1), machine.Pin(21, 1, value=0)
        spi = machine.SPI(0, 1000000, phase=1, sck=18, mosi=19, miso=16)
        time.sleep_ms(1); reset(1)
        for command in (0xA100, 0xA180, 0):
            frame = bytearray(command.to_bytes(2, "big") + bytes(16))
            select(0); spi.write_readinto(frame, frame); select(1)
            print(frame.hex())
    """)
    frames = [bytes.fromhex(line) for line in printed.split()]
    # An ADS131M04's answer to a reset, then its MODE and CLOCK registers after one.
    assert [frame[:2].hex() for frame in frames] == ["ff24", "0510", "0f0e"]
    for frame in frames:
        assert int.from_bytes(frame[15:17]) == binascii.crc_hqx(frame[:15], 0xFFFF)


def test_the_driver_accepts_the_crc_of_a_real_chip(bench):
    """An ADS131M04's frame, as a user captured it in thread 1011774 of TI's E2E forum."""
    printed = bench.repl.run("""
        from mrdamper_board.sensors.ads131m0x_frames import crc_of
        print(crc_of(b"\\x81" + bytes(14) + b"\\xb4\\x2d", 17))
    """)
    assert int(printed) == 0


@both_drivers
def test_each_channel_has_its_input_gain_and_sign(bench):
    settings = {
        "displacement": {"input": 3, "divider": 10},
        "force": {"input": 0, "gain": 128},
        "drive": {"input": 1, "gain": 2},
        "temperature": {"input": 2},
    }
    sampled = bench.sample(settings, lambda _: [-0.006, 0.3, 2.0, -0.75])
    expected = [-0.75 * COUNTS_PER_VOLT, -0.006 * 128 * COUNTS_PER_VOLT, 2**22, 2**23 - 1]
    assert (sampled.counts == np.rint(expected)).all()
    volts_per_count = [sampled.channels[name][2] for name in messages.CHANNELS]
    assert sampled.counts[0] * volts_per_count == pytest.approx([-7.5, -0.006, 0.3, 1.2], rel=1e-5)


@pytest.mark.parametrize(
    ("asked_hz", "rate_hz", "averaged"),
    [(500, 500, 1), (1000, 1000, 1), (2000, 2000, 1), (100, 100, 5), (400, 400, 5), (512, 500, 1)],
)
def test_every_conversion_lands_in_its_own_sample(bench, asked_hz, rate_hz, averaged):
    sampled = bench.sample({"rate_hz": asked_hz}, numbered)
    assert sampled.rate_hz == rate_hz
    assert len(sampled.index) == pytest.approx(0.04 * rate_hz, abs=1)
    assert (sampled.index == np.arange(len(sampled.index))).all()
    middle = averaged * sampled.index + (averaged - 1) / 2
    assert (sampled.counts[:, :2] == np.outer(middle, [1000, -1000])).all()


@both_drivers
@pytest.mark.parametrize(
    ("fault", "lost", "counter", "named"),
    [
        ("one-bad-crc", [5], slots.BAD_SAMPLES, messages.SENSOR_BAD_CRC),
        ("lost-edge", [5, 6], slots.OVERRUNS, messages.NO_FAULT),
        ("false-edge", [], slots.OVERRUNS, messages.NO_FAULT),
    ],
)
def test_a_glitch_costs_counted_samples_and_shifts_none(bench, fault, lost, counter, named):
    sampled = bench.sample({}, numbered, faults={5: fault})
    assert sorted(set(range(15)) - set(sampled.index)) == lost
    assert (sampled.ring[counter], sampled.ring[slots.FAULT]) == (len(lost), named)
    assert (sampled.counts[:, 0] == 1000 * sampled.index).all()


def test_one_bad_conversion_costs_the_whole_of_an_averaged_sample(bench):
    sampled = bench.sample({"rate_hz": 100}, numbered, 62, faults={11: "one-bad-crc"})
    assert list(sampled.index) == [0, 1, 3, 4, 5]
    assert (sampled.counts[:, 0] == 1000 * (5 * sampled.index + 2)).all()


@both_drivers
@pytest.mark.parametrize("sensor", ["ads131m0x", "adc"])
def test_conversions_missed_with_interrupts_off_are_counted(bench, sensor):
    deaf = (
        "import machine; time.sleep_ms(5); "
        "was = machine.disable_irq(); [time.sleep_us(999) for _ in range(9)]; "
        "machine.enable_irq(was)"
    )
    sampled = bench.sample({"sensor": sensor}, numbered, 20, meanwhile=deaf)
    periods = 1 + round(500 * (bench.times_s[-1] - bench.times_s[0]))
    assert sampled.ring[slots.NEXT_INDEX] == periods
    assert sampled.ring[slots.OVERRUNS] == periods - len(sampled.index) >= 4
    if sensor == "ads131m0x":
        assert (sampled.counts[:, 0] == 1000 * sampled.index).all()


def test_a_converter_that_resets_itself_gives_no_more_samples(bench):
    sampled = bench.sample({"force": {"gain": 128}}, numbered, faults={5: "brown-out"})
    assert list(sampled.index) == [0, 1, 2, 3, 4]
    assert sampled.ring[slots.FAULT] == messages.SENSOR_MISCONFIGURED


@pytest.mark.parametrize(
    ("fault", "named"),
    [
        ("absent", messages.SENSOR_ABSENT),
        ("stopped", messages.SENSOR_STOPPED),
        ("bad-crc", messages.SENSOR_BAD_CRC),
    ],
)
def test_a_broken_converter_does_not_start(bench, fault, named):
    bench.pico.break_converter(fault)
    with pytest.raises(RunError, match=f"SensorError: {named}"):
        bench.sample({}, numbered)


def test_an_ads131m02_works_but_has_no_third_input(firmware_flash):
    with Emulator(firmware_flash, converter_inputs=2) as pico:
        bench = Bench(pico)
        assert list(bench.sample({}, numbered).counts[3]) == [3000, -3000, 0, 0]
        with pytest.raises(RunError, match=f"SensorError: {messages.SENSOR_MISCONFIGURED}"):
            bench.sample({"drive": {}}, numbered)


def test_the_adc_averages_its_noise_down(bench):
    noise = {}
    for oversampling in (2, 16):
        settings = {"sensor": "adc", "oversampling": oversampling, "rate_hz": 2000, "drive": {}}
        counts = bench.sample(settings, lambda _: [0.4, 1.65, 3.0], 100).counts[:, :3]
        assert counts.mean(axis=0) / ADC_COUNTS_PER_VOLT == pytest.approx([0.4, 1.65, 3], abs=1e-3)
        noise[oversampling] = counts.std(axis=0).mean()
    assert noise[2] / noise[16] == pytest.approx(8**0.5, rel=0.15)


@both_drivers
def test_the_adc_reads_all_channels_at_one_instant(bench):
    sampled = bench.sample({"sensor": "adc"}, lambda n: [1.15 + n % 2] * 2, 400)
    displacement, force = sampled.counts[1:, :2].T / ADC_COUNTS_PER_VOLT
    slope_v_s = 500 * np.sign(displacement - 1.65)
    # One reading after another would be at least 2 µs apart.
    assert abs(np.mean((force - displacement) / slope_v_s)) < 0.5e-6
    assert abs(displacement - 1.65).mean() == pytest.approx(0.5, abs=0.06)


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"version": 2}, "newer mrdamper"),
        ({"sensor": "hx711"}, "sensor must be one of"),
        ({"rate": 500}, "rate is not a setting; choose from .* rate_hz"),
        ({"rate_hz": 10}, "from 50 to 4000"),
        ({"rate_hz": "fast"}, "must be a number"),
        ({"oversampling": 3}, "even"),
        ({"force": 128}, "force must be a table"),
        ({"force": {"gain": 100}}, "gain must be one of"),
        ({"force": {"gain": True}}, "whole number"),
        ({"force": {"input": 0}}, "displacement and force both use input 0"),
        ({"force": {"input": 4}}, "0 to 3"),
        ({"sensor": "adc", "force": {"gain": 2}}, "no amplifier"),
        ({"sensor": "adc", "temperature": {}}, "0 to 2"),
        ({"sensor": "adc", "pins": {"analog": [2, 3]}}, "analog cannot be 2"),
        ({"sensor": "adc", "pins": {"coil": 6}}, "coil cannot be 6"),
        ({"pins": {"coil": 20}}, "drdy and coil both use pin 20"),
        ({"pins": {"coil": 99}}, "coil cannot be 99"),
        ({"pins": {"coil": True}}, "coil cannot be True"),
        ({"pins": {"sck": 10}}, "sck cannot be 10"),
        ({"pins": {"lamp": 25}}, "lamp is not a setting"),
        ({"clock_hz": 8_300_000, "force": {"gain": 4}}, "clock_hz may be 8200000 at most"),
        ({"pins": {"trigger": 15}}, "coil and trigger both use pin 15"),
        ({"pins": {"trigger": True}}, "trigger cannot be True"),
        ({"pins": {"encoder": 2}}, "pins of A and B"),
        ({"pins": {"encoder": [2, 2]}}, "encoder and encoder both use pin 2"),
        ({"pins": {"encoder": [2, 99]}}, "encoder cannot be 99"),
        ({"pins": {"encoder": [2, 3]}, "displacement": {}}, "leave .displacement. out"),
    ],
)
def test_settings_that_cannot_work_are_refused(bench, settings, complaint):
    with pytest.raises(RunError, match=f"ValueError: .*{complaint}"):
        bench.sample(settings, numbered)


@pytest.mark.parametrize("pins", [{"ticker": 99}, {"trigger": 22}, {"coil": 7}])
def test_the_self_tests_ticker_leaves_a_pin_that_has_another_use_alone(bench, pins):
    with pytest.raises(RunError, match=f"SensorError: {messages.SENSOR_MISCONFIGURED}"):
        bench.repl.run(f"""
            from mrdamper_board.boards.detect import new_board
            new_board({{"pins": {pins}}}).start_ticker(500, id)
        """)


def test_the_fastest_clock_is_allowed_at_low_gains(bench):
    assert len(bench.sample({"clock_hz": 8_400_000, "force": {"gain": 2}}, numbered).index)


def test_an_encoder_frees_the_converters_first_input(bench):
    sampled = bench.sample({"pins": {"encoder": [2, 3]}, "drive": {"input": 0}}, numbered)
    assert list(sampled.counts[3]) == [0, -3000, 3000, 0]


def test_version_1_of_the_stored_settings_is_read(bench):
    stored = (
        b'{"version": 1, "sensor": "ads131m0x", "rate_hz": 1000, "clock_hz": 8192000, '
        b'"oversampling": 8, "coil_pwm_hz": 5000, "force": {"input": 2, "gain": 64, "divider": 2}, '
        b'"pins": {"spi": 1, "miso": 8, "sck": 10, "mosi": 11, "cs": 9, "coil": false}}'
    )
    bench.repl.copy({"mrdamper.json": stored})
    printed = bench.repl.run("""
        from mrdamper_board.boards.detect import this_board
        board = this_board()
        print((board.has_coil, board.sensor.rate_hz, board.sensor.channels["force"][2]))
    """)
    assert ast.literal_eval(printed) == (False, 1000, pytest.approx(2 / 64 / COUNTS_PER_VOLT))


@pytest.mark.parametrize("stored", [b'{"version": 2}', b'{"sensor": ', b"[]", b"\xff\xfe"])
def test_with_unusable_stored_settings_the_board_drives_nothing(bench, stored):
    bench.repl.copy({"mrdamper.json": stored})
    with pytest.raises(RunError, match=f"(?s)False.*SensorError: {messages.SENSOR_MISCONFIGURED}"):
        bench.repl.run("""
            from mrdamper_board.boards.detect import this_board
            print(this_board().has_coil)
            this_board().sensor.start(None)
        """)
