"""All that is done with a board: talking to it, flashing, calibrating, recording and control."""
