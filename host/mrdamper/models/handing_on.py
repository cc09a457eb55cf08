"""A model as it goes to other people, to whom the writer's folders must not be shown."""

import re
from dataclasses import replace

from mrdamper.files import without_folders
from mrdamper.models.damper import DamperModel
from mrdamper.warning import coded

# An origin may list files that another process read. A link to a paper is none of them.
_LISTED_FILE = re.compile(r"(?:^|, )((?:(?!://).)+?\.[A-Za-z]\w{1,3})(?=, |$)")


def to_hand_on(model: DamperModel) -> DamperModel:
    """The same model, whose origin and warnings name files without their folders."""
    paths = _LISTED_FILE.findall(model.origin)
    warnings = [coded(text).reworded(without_folders(text, paths)) for text in model.warnings]
    return replace(model, origin=without_folders(model.origin, paths), warnings=tuple(warnings))
