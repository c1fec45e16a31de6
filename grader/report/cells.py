"""Text in a spreadsheet's cells."""

from __future__ import annotations

import re

from grader.report.escape import escape_controls

# A spreadsheet that expects another delimiter starts a new cell after a semicolon, tab or newline.
_FORMULA = re.compile(r"""(?:^|(?<=[;\t\n]))(?=(?:[^\S\t\n]|")*[-=+@－＝＋＠])|^(?=[\t\n])""")


def safe_cell(text: str) -> str:
    """The text, with an apostrophe wherever a spreadsheet could take it for a formula."""
    return _FORMULA.sub("'", escape_controls(text))
