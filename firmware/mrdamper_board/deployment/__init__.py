"""Control with no host: the stored controller, its enable input, its trips and its log."""
