"""Code that did not come to a normal end, in plain words."""

from __future__ import annotations

from grader.execution.outcome import Outcome
from grader.model.plan import Limits
from grader.values.english import clip, seconds, size
from grader.values.render import scrub_volatile

_ADVICE = {
    "timeout": "Look for a loop that never ends, or for work that is done far too often.",
    "waiting": "Remove any sleep, and anything that waits for something to happen.",
    "recursion": "Check that there is a base case, and that every call moves toward it.",
    "memory": "Look for a list or a string that grows without end.",
    "output_limit": "Look for a print in a loop that never ends, and remove prints for debugging.",
    "disk": "Look for a loop that writes without end.",
    "crash": "This usually comes from ctypes or from a very high recursion limit.",
    "exit": "Return a value instead of calling exit(), quit() or sys.exit().",
    "input": "Use the parameters instead: nobody is there to type.",
    "breakpoint": "Remove the breakpoint() before you hand in.",
    "window": "Graded code has no screen.",
    "descriptors": "Use print and return, and leave the low-level file descriptors alone.",
}


def exception(outcome: Outcome) -> str:
    """Name an exception, as in "IndexError: list index out of range"."""
    if outcome.error is None:
        return "an exception"
    message = clip(scrub_volatile(outcome.error.message[:2000]).strip(), 300)
    said = f"{outcome.error.kind}: {message}" if message else outcome.error.kind
    return f"{sentence(said)} {outcome.error.advice}" if outcome.error.advice else said


def happened(end: str, outcome: Outcome, limits: Limits) -> str:
    """Say how some code ended, in words that complete "f(3) ..."."""
    detail = clip(outcome.detail, 100) or "could not be read"
    cpu = limits.cpu * outcome.stretch
    return {
        "timeout": f"ran out of time (the limit is {seconds(cpu)} of computing)",
        "waiting": f"ran out of time: it slept or waited for more than {seconds(limits.wall)}",
        "recursion": "recursed too deeply (RecursionError)",
        "memory": f"ran out of memory (the limit is {size(limits.memory)})",
        "output_limit": "kept printing until it was stopped",
        "disk": f"wrote too much to files (the limit is {size(limits.disk)})",
        "crash": "crashed the Python interpreter",
        "exit": "made the program exit",
        "input": clip(outcome.detail, 400) or "asked for input",
        "breakpoint": "stopped at a breakpoint",
        "window": "tried to open a window",
        "descriptors": "closed or wrote to a file descriptor that the grader needs",
        "unusable_value": f"returned a value that {detail}",
    }.get(end) or f"raised {exception(outcome)}"


def advice(end: str) -> str:
    return _ADVICE.get(end, "")


def sentence(text: str) -> str:
    return text if text.endswith((".", "?", "!")) else f"{text}."
