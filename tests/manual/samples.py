"""The code samples of a page of the manual.

Every `sh` and `python` block is run, from top to bottom, in one folder. A comment on the line
before a block changes that: `<!-- file: NAME -->` saves the block, and `<!-- needs: WHAT -->`
leaves it out.
"""

import re
from dataclasses import dataclass

from tests.needs import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
#: A clone's samples are `make` and `pip`, which cannot run inside the tests that they set up.
NEEDS = ("hardware", "a user", "a clone")

_BLOCK = re.compile(r"^(?:<!-- (file|needs): (.+) -->\n)?```(\w*)\n((?s:.*?))^```$", re.MULTILINE)


@dataclass
class Sample:
    language: str
    text: str
    file: str | None
    needs: str | None


def samples_of(page):
    return [
        Sample(language, text, *(value if mark == it else None for it in ("file", "needs")))
        for mark, value, language, text in _BLOCK.findall(page.read_text(encoding="utf-8"))
    ]
