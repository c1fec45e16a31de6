"""Made-up programs of which no two are alike, and disguised copies of them."""

import random
import re

NAMES = ["total", "count", "items", "best", "row", "size", "value", "seen"]


def _expression(rng, depth=2):
    if depth == 0 or rng.random() < 0.25:
        return rng.choice([*NAMES, "0", "1", "2"])
    shapes = ["{} + {}", "{} - {}", "({}) * {}", "max({}, {})", "{}[{}]", "len({}) // {}"]
    return rng.choice(shapes).format(_expression(rng, depth - 1), _expression(rng, depth - 1))


def _statement(rng):
    shapes = [
        "    {name} = {a}\n",
        "    {name}.append({a})\n",
        "    if {a} < {b}:\n        return {name}\n",
        "    for {name} in range({a}):\n        total += {b}\n",
        "    while {a} != {name}:\n        {name} -= {b}\n",
    ]
    return rng.choice(shapes).format(name=rng.choice(NAMES), a=_expression(rng), b=_expression(rng))


def program(seed, functions=5):
    """About ten lines for each function."""
    rng = random.Random(seed)
    bodies = ["".join(_statement(rng) for _ in range(5)) for _ in range(functions)]
    return "\n\n".join(f"def step{seed}_{n}(items, size):\n{body}" for n, body in enumerate(bodies))


def disguised(code, seed):
    """The same program with new names, its functions shuffled, and other comments and spacing."""
    functions = code.split("\n\n\n")
    random.Random(seed).shuffle(functions)
    code = "\n\n# My own work\n".join(functions).replace(" = ", "=").replace("    ", "  ")
    return re.sub(rf"\b({'|'.join(NAMES)})\b", lambda name: f"my_{name[0][::-1]}", code)
