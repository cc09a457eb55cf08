"""Turns the one readable source of the firmware into code for a board, or for this computer."""
