"""A board's blocks, events and calibration, and the recording that keeps them."""
