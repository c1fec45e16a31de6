"""Memory that is kept back, so that a worker which has run out can still say so.

Code that fills its memory with small objects leaves no room even for a call of a Python function.
So `release` is a built-in method, and it must be the first thing that a handler calls.
"""

SIZE = 2 << 20

_kept = [bytes(SIZE)]  # never written to, so it takes no real memory
release = _kept.clear
