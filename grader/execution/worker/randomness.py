"""Repeatable randomness, whichever library draws it.

Generators that are made without a seed, such as `random.Random()` and NumPy's `default_rng()`, ask
the system for one. Here the system's answers are themselves drawn from the case's seed.
"""

from __future__ import annotations

import os
import random
import sys
from typing import Any

_seed_generator = random.Random.seed
_shared: random.Random = random._inst  # behind `random.randint` and the rest
_seed_with_number = super(random.Random, _shared).seed  # without the checks of its type


class _Entropy:
    """Stands in for `os.urandom`."""

    def __init__(self) -> None:
        self._system = os.urandom
        self._generator = random.Random(0)
        self.is_started = False
        self._seed: int | None = None

    def restart(self, seed: int | None) -> None:
        """Draw from this seed from now on, or from the system if it is None."""
        self._seed, self.is_started = seed, False

    def draw(self, size: int, /) -> bytes:
        if self._seed is None:
            return self._system(size)
        if not self.is_started:  # seeding takes as long as a small case, and is seldom needed
            _seed_generator(self._generator, f"entropy {self._seed}")
            self.is_started = True
        return self._generator.randbytes(size)


_entropy = _Entropy()


def _seed(self: random.Random, a: Any = None, version: int = 2) -> None:
    _seed_generator(self, int.from_bytes(_entropy.draw(16), "big") if a is None else a, version)


def install() -> None:
    """Put the stand-ins in place, before any library keeps the real ones."""
    os.urandom = random._urandom = _entropy.draw  # type: ignore[attr-defined]
    random.Random.seed = _seed  # type: ignore[method-assign]
    random.seed = _shared.seed


def reseed(number: int) -> None:
    """Make all that is drawn from now on depend on `number` alone."""
    _seed_with_number(number)
    _shared.gauss_next = None  # type: ignore[attr-defined]
    if numpy_random := sys.modules.get("numpy.random"):
        numpy_random.seed(number)
    _entropy.restart(number)


def _next_numbers() -> tuple[object, ...]:
    numpy_random = sys.modules.get("numpy.random")
    return _shared.random(), _entropy.is_started, numpy_random and numpy_random.random()


def has_drawn_since(number: int) -> bool:
    """Say whether anything has been drawn since `reseed(number)`. This draws, too."""
    now = _next_numbers()
    reseed(number)
    return now != _next_numbers()


def unseed() -> None:
    """Give `os.urandom` back to the system."""
    _entropy.restart(None)
