"""A long test at one drive: its cycles as they come, and what becomes of the damper."""
