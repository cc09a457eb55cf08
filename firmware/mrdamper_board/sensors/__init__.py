"""One driver for each converter, and what they share."""
