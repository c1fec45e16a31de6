"""The fewest sets that between them hold everything."""

from __future__ import annotations

from collections.abc import Hashable, Sequence, Set

_STEPS = 20_000  # after which the best so far will do


def fewest(sets: Sequence[Set[Hashable]]) -> list[int]:
    """Their positions. Of equal sets, the first is used."""
    first: dict[frozenset[Hashable], int] = {}
    for position, members in enumerate(sets):
        first.setdefault(frozenset(members), position)
    useful = [one for one in first if one and not any(one < other for other in first)]
    everything: frozenset[Hashable] = frozenset().union(*useful)
    holders = {item: [one for one in useful if item in one] for item in everything}
    rarest_first = sorted(everything, key=lambda item: (len(holders[item]), repr(item)))

    best, left = [], everything
    while left:
        best.append(max(useful, key=lambda one: len(one & left)))
        left -= best[-1]

    waiting: list[tuple[list[frozenset[Hashable]], frozenset[Hashable]]] = [([], everything)]
    for _ in range(_STEPS):
        if not waiting:
            break
        chosen, left = waiting.pop()
        if not left:
            best = min(best, chosen, key=len)
        elif len(chosen) + 1 < len(best):
            item = next(item for item in rarest_first if item in left)
            options = sorted(holders[item], key=lambda one: len(one & left))
            waiting += [([*chosen, one], left - one) for one in options]
    return sorted(first[one] for one in best)
