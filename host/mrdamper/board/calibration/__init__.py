"""Finds what a board's counts stand for."""
