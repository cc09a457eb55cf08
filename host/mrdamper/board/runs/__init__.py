"""Runs at the rig: recorded for a time, or driven through a plan."""
