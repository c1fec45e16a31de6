# Made-up sample: right throughout, with lambdas, an alias, tuples, map and renamed parameters.
from functools import partial
from math import isqrt


def isKingsTour(b):
    visits = sorted((v, r, c) for r, line in enumerate(b) for c, v in enumerate(line))
    return [v for v, _, _ in visits] == list(range(1, len(visits) + 1)) and all(
        max(abs(p[1] - q[1]), abs(p[2] - q[2])) == 1 for p, q in zip(visits, visits[1:])
    )


def areLegalValues(xs):
    used = [x for x in xs if x != 0]
    return (
        len(xs) > 0
        and isqrt(len(xs)) ** 2 == len(xs)
        and set(used) <= set(range(1, len(xs) + 1))
        and len(set(used)) == len(used)
    )


ok = areLegalValues
isLegalRow = lambda b, r: ok(b[r])
isLegalCol = lambda b, c: ok(list(zip(*b))[c])


def isLegalBlock(b, k, n=None):
    n = n or isqrt(len(b))
    down, across = divmod(k, n)
    return ok(xs=[b[down * n + r][across * n + c] for c in range(n) for r in range(n)])


CHECKS = (isLegalBlock, isLegalCol, isLegalRow)


def isLegalSudoku(b):
    return all(all(map(partial(check, b), range(len(b)))) for check in CHECKS)
