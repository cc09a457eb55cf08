"""Runs a structure with its damper off, on and under control."""
