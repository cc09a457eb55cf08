"""Turns Python into machine code for a board or this computer, and into C and MATLAB."""
