"""Small pieces of English that messages share."""

from __future__ import annotations

from collections.abc import Iterable, Sequence


def count(number: float, noun: str) -> str:
    return f"{number} {noun if number == 1 else plural(noun)}"


def plural(noun: str) -> str:
    return noun + ("es" if noun.endswith(("s", "x", "ch", "sh")) else "s")


def a(noun: str) -> str:
    return f"{'an' if noun[:1].lower() in 'aeiou' else 'a'} {noun}"


def listed(items: Sequence[str], joint: str = "and") -> str:
    return f"{', '.join(items[:-1])} {joint} {items[-1]}" if len(items) > 1 else "".join(items)


def clip(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def clip_middle(text: str, limit: int) -> str:
    """For a call, whose last argument often matters most."""
    half = (limit - 1) // 2
    return text if len(text) <= limit else f"{text[:half]}…{text[-half:]}"


def seconds(amount: float) -> str:
    return f"{amount:g} second{'' if amount == 1 else 's'}"


def size(amount: int) -> str:
    return f"{amount / (1 << 20):g} MB" if amount >= 1 << 20 else f"{amount / 1024:g} KB"


def nearest(word: str, names: Iterable[str], cutoff: float = 0.7) -> str | None:
    """The name that `word` may be a slip for. Case and underscores count for nothing."""
    from difflib import get_close_matches

    def plain(name: str) -> str:
        return name[:100].lower().replace("_", "")

    by_plain = {plain(name): name for name in names}
    close = get_close_matches(plain(word), by_plain, 1, cutoff)
    return by_plain[close[0]] if close else None


def suggestion(word: str, names: Iterable[str]) -> str:
    near = nearest(word, names)
    return f'Did you mean "{near}"?' if near else ""
