"""The one type of warning that results carry."""

from collections.abc import Iterable
from typing import Self

from mrdamper.messages import Message


class CodedWarning(Message):
    """A warning's text, which also has a `code` for scripts: one of `warning_codes.CAUSES`.

    `withdraws_trust` marks one after which the result would mislead.
    """

    code: str
    withdraws_trust: bool

    def __new__(cls, code: str, *texts: str | BaseException, withdraws_trust: bool = False) -> Self:
        warning = super().__new__(cls, *texts)
        warning.code, warning.withdraws_trust = code, withdraws_trust
        return warning

    def __getnewargs__(self) -> tuple[str, str]:  # type: ignore[override]
        return self.code, str(self)

    def reworded(self, *texts: str | BaseException) -> Self:
        return type(self)(self.code, *texts, withdraws_trust=self.withdraws_trust)

    def about(self, subject: str) -> Self:
        """The same warning, led by the file, model or method that it concerns."""
        return self.reworded(f"{subject}: ", self)


def coded(warning: str) -> CodedWarning:
    """Text with no code comes from a caller, or from a file that was stored without one."""
    return warning if isinstance(warning, CodedWarning) else CodedWarning("other", warning)


def is_trusted(warnings: Iterable[str]) -> bool:
    return not any(coded(warning).withdraws_trust for warning in warnings)


def warnings_as_dict(warnings: Iterable[str]) -> dict[str, list[str]]:
    """Each warning once, and its code at the same place in a second list."""
    unique = [coded(warning) for warning in dict.fromkeys(warnings)]
    return {"warnings": list(map(str, unique)), "warning_codes": [w.code for w in unique]}


def about(subject: str, warnings: Iterable[str | None]) -> tuple[CodedWarning, ...]:
    """Each of `warnings` that is not None, led by its subject."""
    return tuple(coded(warning).about(subject) for warning in warnings if warning)
