"""The page goes to people who have neither the writer's folders nor the program."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from mrdamper.analysis.campaign.campaign import Campaign
from mrdamper.files import without_folders
from mrdamper.records.drive_levels import are_distinct, drive_scale
from mrdamper.records.labels import counted, record_names
from mrdamper.records.record import Record
from mrdamper.warning import coded
from mrdamper.warning_codes import CAUSES

_MOST_WARNINGS_OF_A_KIND = 5
#: A flag, or a campaign's key or a command, as messages spell them.
_OPTION = r"(?<!\S)--[a-z][\w-]*|`[^`]+`"
_CAUSES = {code: cause for causes in CAUSES.values() for code, cause in causes.items()}


def without_advice(text: str) -> str:
    """Without the sentences that name an option. A first clause that names none is kept."""
    stated = re.sub(rf", from (?:{_OPTION})", ", as stated", text)
    kept = []
    for sentence in re.split(r"(?<=\.) (?=[A-Z])", stated):
        clause = sentence.partition("; ")[0]
        if not re.search(_OPTION, sentence):
            kept.append(sentence)
        elif not re.search(_OPTION, clause):
            kept.append(f"{clause}.")
    return " ".join(kept) or _CAUSES.get(getattr(text, "code", ""), "")


def few_of_each_kind(warnings: Iterable[str]) -> Iterator[str]:
    seen: Counter[str] = Counter()
    for warning in map(coded, warnings):
        seen[warning.code] += 1
        if seen[warning.code] <= _MOST_WARNINGS_OF_A_KIND or warning.code == "other":
            yield without_advice(warning)
    for code, count in seen.items():
        if count > _MOST_WARNINGS_OF_A_KIND and code != "other":
            more = counted(count - _MOST_WARNINGS_OF_A_KIND, "more warning")
            yield f"And {more} of this kind: {_CAUSES.get(code, code)}"


def with_bare_names(campaign: Campaign) -> Campaign:
    records = tuple(map(_renamed, campaign.records, record_names(campaign.records)))
    warnings = tuple(coded(it).reworded(without_folders(it)) for it in campaign.warnings)
    return replace(campaign, records=records, warnings=warnings)


def _renamed(record: Record, name: str) -> Record:
    """A log that was paused to change the drive needs no warning of its gaps."""
    drive, scale = record.drive, drive_scale(record)
    paused = drive is not None and all(
        are_distinct(drive[gap.index - 1], drive[gap.index], scale) for gap in record.gaps
    )
    warnings = [text for text in record.warnings if not (paused and coded(text).code == "gaps")]

    def renamed(text: str) -> str:
        return without_folders(text.replace(record.origin, name))

    return replace(
        record,
        origin=name,
        notes=tuple(map(renamed, record.notes)),
        warnings=tuple(coded(it).reworded(renamed(it)) for it in warnings),
    )
