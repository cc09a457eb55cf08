"""Errors whose message is meant for the user: it names the cause and the remedy."""


class MrdamperError(Exception):
    """Base of every error that mrdamper raises on purpose."""


class InputError(MrdamperError, ValueError):
    """A file, argument or setting cannot be used. The command exits with 2."""


class RunError(MrdamperError, RuntimeError):
    """Something failed while running. The command exits with 1."""
