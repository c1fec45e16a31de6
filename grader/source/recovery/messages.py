"""Python's syntax errors, in words for a student."""

from __future__ import annotations

import re

_STRING_OR_COMMENT = re.compile(r"""("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|\#.*""")
_PYTHON_2 = (
    (r"(?:^|[:;])\s*print(?:\s+[\w\"\[{]|\")", "print needs parentheses, as in print(x)"),
    (r"(?:^|[:;])\s*exec(?:\s+[\w\"]|\")", "exec needs parentheses, as in exec(code)"),
    (r"^\s*except\b\s*(?:[\w.]+|\(.*\))\s*,\s*[a-z_]\w*\s*:", "write except Error as e"),
    (r"(?:^|:)\s*raise\s+[\w.]+\s*,", 'write raise Error("message")'),
    (r"(?<!`)`[^`]+`(?!`)", "write repr(x) in place of backticks"),
    (r"<>", "write != in place of <>"),
    (r"(?<![\w.])0+[1-7][0-7]*\b(?!\.)", "drop the leading zero, or write octal as in 0o777"),
    (r"(?<![\w.])(?:\d+|0[xX][\da-fA-F]+)[lL]\b", "whole numbers have no L at the end"),
    (r"\b[uU][rR]\"", 'write r"..." in place of ur"..."'),
    (r"^\s*def\s+\w+\s*\((?:[\w\s]+,)*\s*\(\w+\s*,", "a parameter cannot be a tuple"),
)
# The first pattern that matches Python's message gives the advice that follows it.
_ADVICE = (
    (r"inconsistent use of tabs", "Tabs are mixed with spaces here. Indent with spaces only."),
    (r"unterminated triple", "The string or docstring that starts here has no closing quotes."),
    (r"unterminated (?:f-)?string", "The string that starts here has no closing quote."),
    (r"unexpected indent", "This line is indented further than its place allows."),
    (r"unindent does not match", "This line does not line up with any line above it."),
    (r"expected an indented block", "Indent the lines that belong to it, or write pass."),
    (r"'(?:return|yield)' outside", "Check this line's indentation."),
    (r"invalid character '[‘’“”„‚´]'", "That is a curly quote. Retype it as a plain ' or \"."),
    (r"invalid character '[–—−]'", "That is a typeset dash. Retype it as a plain minus sign."),
    (r"character U\+(?:00A0|202F)", "That is a no-break space. Retype it as an ordinary space."),
    (r"non-printable character", "It is invisible, and may have been pasted in. Retype the line."),
)


def describe(message: str, row: str) -> str:
    """What to tell the student, given Python's message and the line that it is about."""
    # Where Python gave up looking depends on how much of the file it was shown.
    message = re.sub(r" \(detected at line \d+\)", "", message)[:300]
    sentence = message[:1].upper() + message[1:] + ("" if message.endswith((".", "?")) else ".")
    for pattern, advice in _ADVICE:
        if re.search(pattern, message):
            return f"{sentence} {advice}"
    bare = _STRING_OR_COMMENT.sub(lambda found: '""' if found[1] else "", row[:500])
    for pattern, advice in _PYTHON_2:
        if re.search(pattern, bare):
            return f"This is Python 2: in Python 3, {advice}."
    return sentence
