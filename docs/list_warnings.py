"""Writes warnings.md from the library's table of warning codes."""

from pathlib import Path

from mrdamper.warning_codes import CAUSES

PAGE = Path(__file__).with_name("warnings.md")
_OPENING = """# Warnings

A result that is in doubt carries warnings. Each says what was seen and what to do, and has a code
for scripts. The wording may change between releases, but the code stays. In JSON, `warning_codes`
stands beside `warnings`. A warning that makes a result misleading also sets `trusted` to false.
"""


def page_text() -> str:
    sections = (
        f"\n## {heading}\n\n| code | cause |\n|---|---|\n"
        + "".join(f"| `{code}` | {cause} |\n" for code, cause in causes.items())
        for heading, causes in CAUSES.items()
    )
    return _OPENING + "".join(sections)


if __name__ == "__main__":
    PAGE.write_text(page_text(), "utf-8")
