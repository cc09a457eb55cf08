"""The firmware: sampling, the loop, the link, settings and the coil."""
