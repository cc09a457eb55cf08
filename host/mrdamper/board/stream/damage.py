"""What a damaged recording has lost, in words and as losses in its stream."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from mrdamper.board.stream.cycle_rows import unpack_cycles
from mrdamper.board.stream.events import Loss
from mrdamper.board.stream.sql_tables import Tables
from mrdamper.warning import CodedWarning

_MOST_NAMED = 3


@dataclass(frozen=True)
class Damage:
    """Between these samples, so many `samples`, `events` and `cycles`' measures cannot be read.

    `end_sample` is None where the file does not say how much more there was.
    """

    first_sample: int
    end_sample: int | None
    samples: int = 0
    events: int = 0
    cycles: int = 0

    def in_words(self, rate_hz: float) -> str:
        start = f"{self.first_sample / rate_hz:.3f}"
        if self.end_sample is None:
            return f"anything after {start} s"
        lost = {"samples": self.samples, "events": self.events, "cycles": self.cycles}
        what = next(f"{count} {name}" for name, count in lost.items() if count)
        return f"{what} from {start} to {self.end_sample / rate_hz:.3f} s"


def damage_in(tables: Tables) -> tuple[Damage, ...]:
    """Rows are numbered without a break, so each break is damage."""
    if tables.is_sound:
        return ()
    start, end = tables.about.get("first_sample", 0), tables.about.get("end")
    # A row with no samples before the first, and one after the last, close the outer gaps.
    spans = {0: range(start, start)} | tables.spans
    events = {0: start} | {number: event.sample for number, (_, event) in tables.events.items()}
    if end:
        spans[end["blocks"] + 1] = range(end["sample"], end["sample"])
        events[end["events"] + 1] = end["sample"]
    losses = [event for _, event in tables.events.values() if isinstance(event, Loss)]
    found = []
    for (before, earlier), (after, later) in pairwise(spans.items()):
        gap = range(earlier.stop, later.start)
        never_came = sum(loss.missing for loss in losses if loss.first in gap)
        if after > before + 1 and len(gap) > never_came:
            found.append(Damage(gap.start, gap.stop, samples=len(gap) - never_came))
    for (before, first), (after, last) in pairwise(events.items()):
        if after > before + 1:
            found.append(Damage(min(first, last), max(first, last), events=after - before - 1))
    found += _lost_cycles(tables)
    if not end or end.get("cycles", 0) > max(tables.cycles, default=0):
        found.append(Damage(max(span.stop for span in spans.values()), None))
    return tuple(sorted(found, key=lambda damage: damage.first_sample))


def _lost_cycles(tables: Tables) -> Iterator[Damage]:
    last_row, last_number, last_s = 0, 0, 0.0
    for row, measures in tables.cycles.items():
        numbers, starts_s = (unpack_cycles([measures])[it].tolist() for it in ("number", "start_s"))
        if row > last_row + 1:
            first, end = (round(at_s * tables.about["rate_hz"]) for at_s in (last_s, starts_s[0]))
            yield Damage(first, end, cycles=numbers[0] - last_number - 1)
        last_row, last_number, last_s = row, numbers[-1], starts_s[-1]


def damage_warning(damage: tuple[Damage, ...], rate_hz: float, has_checksums: bool) -> str:
    named = [each.in_words(rate_hz) for each in damage[:_MOST_NAMED]]
    if len(damage) > _MOST_NAMED:
        named.append(f"{len(damage) - _MOST_NAMED} more parts, which `mrdamper diagnose` lists")
    lost = f"Left out: {'; '.join(named)}." if damage else "Nothing was lost."
    rest = "What was read passed its checksums."
    if not has_checksums:
        rest = "It is of version 1, with no checksums, so other samples may be wrong too."
    return CodedWarning(
        "recording-damaged",
        f"The file is damaged or cut short. {lost} {rest} Copy it again from the original, with "
        "any -wal file that lies beside it.",
    )
