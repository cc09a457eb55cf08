"""A folder of runs, described once, as one test: what to fit, and what to validate on."""
