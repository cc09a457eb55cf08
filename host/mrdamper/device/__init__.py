"""Talking to a board: connecting, streaming, flashing and calibrating."""
