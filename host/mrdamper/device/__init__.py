"""Talks to a board."""
