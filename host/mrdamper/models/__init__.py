"""Parametric damper models: one file each, behind the interface in `model.py`."""
