"""Designs a control law for a structure."""
