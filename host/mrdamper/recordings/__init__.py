"""Recordings: a board's stream in an SQLite file that survives a crash at any moment."""
