"""The player of the guessing game, and its check. They are published, so a kit can play too."""

import re

from grader import Observed

_TURN = re.compile(r"(\d+)\s+Too (low|high)\.")


def halving(screen: str) -> str:
    """Guess 0, which cannot be right, and then the middle of what the replies leave open."""
    low, high = 1, 100
    turns = _TURN.findall(screen)
    for guess, reply in turns:
        if reply == "low":
            low = int(guess) + 1
        else:
            high = int(guess) - 1
    assert low <= high, "no number from 1 to 100 fits all of its replies"
    assert screen.count("\n") < 50, "it does not reply to each guess as the handout says"
    return str((low + high) // 2) if turns else "0"


def was_won(seen: Observed) -> bool | str:
    """Accept a game that gave its range, replied to each guess, and ended on the right one."""
    if not re.search(r"\bfrom 1 to 100\b", seen.transcript):
        return "it does not say that the number is from 1 to 100"
    if not re.search(r"[1-9]\d*\s+Correct!\s*$", seen.transcript):
        return 'it does not end by saying "Correct!" to a guess that could be right'
    wrong_guesses = len(seen.input.split()) - 1
    return len(_TURN.findall(seen.transcript)) == wrong_guesses or "a guess got no reply"
