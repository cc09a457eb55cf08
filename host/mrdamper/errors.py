"""Errors whose message is meant for the user: it names the cause and the remedy."""

from collections.abc import Iterator
from contextlib import contextmanager

from mrdamper.messages import Message


class MrdamperError(Exception):
    """Base of every error that mrdamper raises on purpose. Its texts make up its `message`."""

    def __init__(self, *texts: str | BaseException) -> None:
        self.message = Message(*texts)
        super().__init__(self.message)


class InputError(MrdamperError, ValueError):
    """A file, argument or setting cannot be used. The command exits with 2."""


class RunError(MrdamperError, RuntimeError):
    """Something failed while running. The command exits with 1."""


@contextmanager
def concerning(subject: object) -> Iterator[None]:
    """Leads an `InputError` with the file, table or model that it is about, if it is not yet."""
    try:
        yield
    except InputError as error:
        if not str(error).startswith((f"{subject} ", f"{subject}:")):
            error.message = Message(f"{subject}: ", error.message)
            error.args = (error.message,)
        raise
