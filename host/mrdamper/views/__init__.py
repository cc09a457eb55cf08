"""Showing results: figures, the data sheet and the live page."""
