"""Hands a damper's model to other tools: C, MATLAB, OpenSees and FMI."""
