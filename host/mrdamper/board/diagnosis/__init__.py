"""Looks for what would spoil a test, in a board or a recording."""
