"""Virtual boards: the unchanged firmware behind a port that pyserial opens."""
