"""The ADS131M0x's digital filter at 8.192 MHz, from section 8.3.7.1.2 of its datasheet."""

import numpy as np

STAGE_US = 250  # 1,024 cycles of the modulator, which runs at half the clock
COUNTS_PER_VOLT = 2**23 / 1.2


def filtered(signal, conversion):
    """What the chip reads of `signal(times_s)`: a sinc³, then the mean of a period's outputs."""
    stage = np.ones(STAGE_US)
    outputs = np.arange(round(1e6 / conversion.rate_hz)) % STAGE_US == 0
    weights = np.convolve(np.convolve(np.convolve(stage, stage), stage), outputs)
    ages_s = (np.arange(len(weights)) + 1.5) * 1e-6  # each stage's points are half a step in
    return np.average(signal(conversion.time_s - ages_s), weights=weights)


def joined_counts(host):
    """Displacement, force and drive."""
    return np.concatenate([block.counts[:, :3] for block in host.blocks]).T
