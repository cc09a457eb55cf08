"""Hardware in the loop: a simulated rig that drives the real firmware."""
