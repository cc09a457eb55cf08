"""Regressors made of lagged channels and their products, such as `|v(t-1)|*f(t-1)`.

x is displacement in mm, f force in N and u the drive. v is the central difference in mm/s, so
v(t-1) uses x(t). The force that is being predicted, f(t), is in no term.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from mrdamper.arrays import Floats
from mrdamper.errors import InputError
from mrdamper.messages import option
from mrdamper.records.record import Record

#: Regressors are built this many rows at a time, so that a long record never has its whole matrix.
CHUNK_ROWS = 8192
LONGEST_LAG = 100

_FACTOR = re.compile(
    r"(?:(?P<abs>\|)|(?P<sign>sign\())?(?P<signal>[xvfu])\(t(?:-(?P<lag>[0-9]{1,6}))?\)"
    r"(?(abs)\|)(?(sign)\))"
)


@dataclass(frozen=True, order=True)
class Factor:
    """One channel, `lag` samples ago. `shape` is "" for the value itself, "abs" or "sign"."""

    signal: str
    lag: int
    shape: str = ""

    def __str__(self) -> str:
        plain = f"{self.signal}(t-{self.lag})" if self.lag else f"{self.signal}(t)"
        return {"": plain, "abs": f"|{plain}|", "sign": f"sign({plain})"}[self.shape]

    def values(self, record: Record, rows: slice) -> Floats:
        def lagged(channel: Floats | None, lag: int) -> Floats:
            if channel is None:
                raise InputError(
                    f"The term {self} needs a drive, and {record.origin} has none. Give "
                    f"{option('drive')} or {option('drive_level')}, or leave the term out."
                )
            return channel[rows.start - lag : rows.stop - lag]

        x = record.displacement_mm
        if self.signal == "v":
            values = (lagged(x, self.lag - 1) - lagged(x, self.lag + 1)) * (record.rate_hz / 2)
        else:
            values = lagged({"x": x, "f": record.force_n, "u": record.drive}[self.signal], self.lag)
        if self.shape:
            values = np.abs(values) if self.shape == "abs" else np.sign(values)
        return values


@dataclass(frozen=True)
class Term:
    """A product of factors. With none, it is the constant 1."""

    factors: tuple[Factor, ...] = ()

    def __str__(self) -> str:
        return "*".join(map(str, self.factors)) or "1"

    def theta_unit(self, drive_unit: str | None) -> str:
        """The unit of the coefficient that makes this term a force."""
        powers = Counter({"N": 1})
        units = {"x": {"mm": 1}, "v": {"mm": 1, "s": -1}, "f": {"N": 1}, "u": {f"{drive_unit}": 1}}
        for factor in self.factors:
            powers.subtract({} if factor.shape == "sign" else units[factor.signal])
        above = [unit + f"^{n}" * (n > 1) for unit, n in powers.items() if n > 0]
        below = [unit + f"^{-n}" * (n < -1) for unit, n in powers.items() if n < 0]
        return "/".join([" ".join(above) or "1", *below])


def parse_terms(text: str | Sequence[str]) -> tuple[Term, ...]:
    """Terms from their names, given as a list or with commas between them."""
    names = text.split(",") if isinstance(text, str) else text
    terms = tuple(_parse_term("".join(name.split())) for name in names if name.strip())
    if not terms:
        raise InputError('Give at least one term, as in "f(t-1), v(t-1)".')
    if len({tuple(sorted(term.factors)) for term in terms}) < len(terms):
        raise InputError("A term is given twice. Give each one once.")
    return terms


def _parse_term(name: str) -> Term:
    if name == "1":
        return Term()
    factors = []
    for part in name.split("*"):
        if not (found := _FACTOR.fullmatch(part)):
            raise InputError(
                f"Cannot read the term {name!r}. Write 1, or a product of lagged x, v, f and u, "
                "such as x(t-2), |v(t-1)|*f(t-1) or sign(v(t-1))*u(t-1)."
            )
        shape = "abs" if found["abs"] else "sign" if found["sign"] else ""
        factor = Factor(found["signal"], int(found["lag"] or 0), shape)
        if factor.lag == 0 and factor.signal in "fv":
            raise InputError(f"{factor} is not known when f(t) is predicted. Use t-1 or earlier.")
        if factor.lag > LONGEST_LAG:
            raise InputError(f"{factor} looks back too far. Use at most {LONGEST_LAG} samples.")
        factors.append(factor)
    return Term(tuple(factors))


#: Equation 9 of Kaul, "Recursive modeling of a magneto-rheological damper" (2011).
PAPER_TERMS = parse_terms("x(t-1), x(t-2), x(t-3), v(t-1), |v(t-1)|*f(t-1), f(t-1), f(t-2), f(t-3)")


def history_samples(terms: Iterable[Term]) -> int:
    """How many samples of a segment go by before every term has a value."""
    reaches = (factor.lag + (factor.signal == "v") for term in terms for factor in term.factors)
    return max(reaches, default=0)


def regressor_matrix(record: Record, terms: Sequence[Term], rows: slice) -> Floats:
    """One row for each sample in `rows`, whose history must lie in the same segment."""
    factors = {factor for term in terms for factor in term.factors}
    values = {factor: factor.values(record, rows) for factor in factors}
    matrix = np.ones((rows.stop - rows.start, len(terms)), order="F")
    for column, term in zip(matrix.T, terms, strict=True):
        for factor in term.factors:
            column *= values[factor]
    return matrix


def row_chunks(spans: Iterable[slice], history: int) -> Iterator[slice]:
    """The samples of each span that have `history` samples before them in it, in short runs."""
    for span in spans:
        for start in range(span.start + history, span.stop, CHUNK_ROWS):
            yield slice(start, min(start + CHUNK_ROWS, span.stop))


def regressor_chunks(
    record: Record, terms: Sequence[Term], spans: Iterable[slice] | None = None
) -> Iterator[tuple[slice, Floats]]:
    """Each run of samples with its regressor, over `spans` or else over every segment."""
    spans = record.segment_spans() if spans is None else spans
    for rows in row_chunks(spans, history_samples(terms)):
        yield rows, regressor_matrix(record, terms, rows)
