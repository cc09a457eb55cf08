"""Dampers, rigs, tests and structures drawn from a seed, whose truth is known."""
