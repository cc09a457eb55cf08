"""Reads and writes other people's files."""
